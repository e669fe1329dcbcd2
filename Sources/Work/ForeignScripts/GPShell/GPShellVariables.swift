import Platform
import Scripting
import Support

/// The `${NAME}` of a GPShell script: those that were given, and then the environment's.
struct GPShellVariables {
  private static let sizeLimit = 1 << 20

  let given: [String: String]

  func expand(_ text: String) throws -> String {
    var result = ""
    var rest = text[...]
    while let start = rest.firstRange(of: "${") {
      let name = String(rest[start.upperBound...].prefix { $0 != "}" })
      let closing = rest[start.upperBound...].dropFirst(name.count)
      guard Script.isName(name), !closing.isEmpty else {
        throw SeshellError(.invalidInput, "Write a variable as ${NAME}.")
      }
      result += try rest[..<start.lowerBound] + value(of: name)
      guard result.utf8.count <= Self.sizeLimit else {
        throw SeshellError(.invalidInput, "A value holds at most 1 MiB.")
      }
      rest = closing.dropFirst()
    }
    return result + rest
  }

  private func value(of name: String) throws -> String {
    guard !name.hasPrefix("SESHELL_") else {
      throw SeshellError(.invalidInput, "A script cannot read \(name), as such variables hold passphrases.")
    }
    guard let value = given[name] ?? EnvironmentVariables.nonEmptyValue(of: name) else {
      throw SeshellError(.invalidInput, "The variable \(name) is not set. Export it, or pass \(name)=VALUE.")
    }
    return value
  }
}
