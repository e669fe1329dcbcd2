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
  func read(from user: User) throws -> [String: String] {
    var values: [String: String] = [:]
    for (name, value) in pairs {
      guard let path = value.fileReference else {
        values[name] = value.literal
        continue
      }
      var text =
        path == "-"
        ? try user.secretInput(prompt: "\(name): ", limit: Self.sizeLimit).withBytes {
          try String(fileContents: $0, name: "Standard input")
        }
        : try String(textFile: path, limit: Self.sizeLimit)
      while text.last == "\n" { text.removeLast() }
      values[name] = text
    }
    return values
  }
}
