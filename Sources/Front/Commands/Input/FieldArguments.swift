import Masking
import Scripting
import Support

/// `NAME=VALUE` arguments, whose values may stand in files.
struct FieldArguments {
  private static let sizeLimit = 1 << 20

  private let pairs: [(name: String, value: Argument)]

  init(_ invocation: Invocation, from index: Int = 0) throws {
    pairs = try invocation.assignments(from: index)
  }

  /// The values. One from a file or standard input loses the line endings that an editor or `echo` adds.
  func read(from input: Input) throws -> [String: String] {
    var values: [String: String] = [:]
    for (name, value) in pairs {
      guard let path = value.fileReference else {
        values[name] = value.literal
        continue
      }
      var text = try input.text(referredToAs: path, prompt: "\(name): ", limit: Self.sizeLimit)
      while text.last == "\n" { text.removeLast() }
      values[name] = text
    }
    return values
  }
}

extension Input {
  /// The text that `@FILE` or `@-` stands for.
  func text(referredToAs path: String, prompt: String, limit: Int) throws -> String {
    if path == "-" {
      return try secretFromStandardInput(prompt: prompt, limit: limit).withBytes { bytes in
        try String(fileContents: bytes, name: "Standard input")
      }
    }
    // The error about a missing file would repeat it.
    guard Files.exists(path) || !Redaction.holdsCardNumber(typed: path) else {
      throw SeshellError(
        .invalidFile, "What follows @ is no file, and holds a card number. Name a file, or leave out the @.")
    }
    return try String(textFile: path, limit: limit)
  }
}
