/// How an option is written, whatever the type of its value. Parsing, help and completion read this.
package struct OptionSyntax: AnyOption {
  /// What a front offers where the option's value belongs.
  package enum Completion: Sendable {
    case nothing
    case words([String])
    /// Files and folders.
    case paths
    /// The AIDs that the front knows of.
    case aids
    case source(any CompletionSource)
  }

  /// Sets the effects that a command has through this option, given the text of its value.
  package typealias Declaration = @Sendable (inout Effects, String) -> Void

  /// Without its dashes.
  package let name: String
  package let summary: String
  /// Whether it may be given more than once.
  package internal(set) var repeats: Bool = false
  var declaration: Declaration?
  var fixedCompletion: Completion = .nothing
  /// The words that it takes, if it takes one of a set. Every start of the program builds all options, and
  /// listing their words then would cost a tenth of that start.
  var choices: (@Sendable () -> [String])?
  private let fixedPlaceholder: String?

  init(name: String, placeholder: String?, summary: String) {
    self.name = name
    self.summary = summary
    fixedPlaceholder = placeholder
  }

  package var syntax: OptionSyntax { self }

  package var takesValue: Bool { fixedPlaceholder != nil || choices != nil }

  /// What stands for the value in help, or `nil` for a flag.
  package var placeholder: String? { fixedPlaceholder ?? choices?().joined(separator: "|") }

  package var completion: Completion {
    guard let choices else { return fixedCompletion }
    return .words(choices())
  }

  /// As help shows it: `--force`, `--days N` or `--reader R...`.
  package var usage: String {
    guard let valueUsage else { return "--\(name)" }
    return "--\(name) \(valueUsage)"
  }

  /// The placeholder, with dots after it if the option repeats.
  var valueUsage: String? {
    guard let placeholder else { return nil }
    return repeats ? placeholder + "..." : placeholder
  }
}

/// An option of any type, so that several can stand in one list.
package protocol AnyOption: Sendable {
  var syntax: OptionSyntax { get }
}

/// A set of names that only a front can list, such as the labels in its keystore.
package protocol CompletionSource: Sendable {}
