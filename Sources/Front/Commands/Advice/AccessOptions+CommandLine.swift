import CardManagement
import Support

extension AccessOptions {
  /// No overrides, and the remedies in notices as the command line words them.
  static var forCommandLine: AccessOptions {
    var options = AccessOptions()
    options.wording = { remedy in (remedy as? any CommandLineRemedy)?.commandLineAdvice ?? remedy.advice }
    return options
  }
}
