import CAPFile
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// The arguments of making an instance.
struct InstanceArguments {
  static let application = Option.installParameters("The applet's install parameters, without the C9 tag")
  static let system = Option.hex(
    "system-params", "System parameters, such as contactless ones, without the EF tag")
  static let uicc = Option.hex("uicc-params", "A UICC's toolkit and access parameters, without the EA tag")
  static let whole = Option.hex(
    "install-params", "In place of those three, the whole parameters field as it is")
  static let privileges = Option.privileges("Names with commas, as `gp list` shows them, or hex")
  static let options: [any AnyOption] = [application, system, uicc, whole, privileges]

  private let parameters: InstallParameters
  private let privileges: Privileges
  /// Whether `--params` has the form of a whole field, as GlobalPlatformPro takes it.
  private let isWrappedTwice: Bool

  init(_ invocation: Invocation) throws {
    let application = try invocation[Self.application]
    let system = try invocation[Self.system]
    let uicc = try invocation[Self.uicc]
    if let whole = try invocation[Self.whole] {
      guard application == nil, system == nil, uicc == nil else {
        throw invocation.signature.misuse(
          "--install-params is the whole field, so it does not go with --params, --system-params or --uicc-params."
        )
      }
      parameters = InstallParameters(whole: whole)
    } else {
      parameters = InstallParameters(application: application ?? [], system: system ?? [], uicc: uicc ?? [])
    }
    isWrappedTwice = InstallParameters.isWholeField(application ?? [])
    privileges = try invocation[Self.privileges] ?? []
    guard !privileges.contains(.securityDomain) else {
      throw invocation.signature.misuse("A domain is made with `gp create-domain`.")
    }
  }

  func warnOfLikelyMistake(on output: Output) {
    guard isWrappedTwice else { return }
    output.notice(
      "--params is itself a C9 object, and goes inside another. "
        + "To send a whole field as it is, use --install-params.")
  }

  func request(_ instance: AID, module: AID, loadFile: AID, from cap: CAPFile? = nil) -> ContentRequest {
    .install(
      instance, module: module, loadFile: loadFile, from: cap, privileges: privileges, parameters: parameters)
  }
}
