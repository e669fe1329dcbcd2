import Credentials
import Database
import ISO7816
import Scripting
import Support
import Trace

extension Program {
  /// Whether a typed line must stay out of the history.
  package func mayHoldSecret(_ line: String) -> Bool {
    SecretFilter(catalog: workspace.catalog, table: interpreter.table).mayHoldSecret(line)
  }
}

/// Judges whether a command may hold a key, a PIN or a secret field.
struct SecretFilter {
  let catalog: Catalog
  let table: StatementTable

  /// The same, where a value that is only a variable gives nothing away.
  func mayHoldSecret(inScriptLine line: String) -> Bool {
    mayHoldSecret(
      line.split(separator: " ").filter { !($0.contains("=${") && $0.hasSuffix("}")) }.joined(separator: " "))
  }

  func mayHoldSecret(_ line: String) -> Bool {
    if line.split(separator: " ").contains(where: {
      $0.contains("postgres") && Postgres.holdsPassword(String($0))
    }) {
      return true
    }
    let secretFields = catalog.bundles.flatMap(\.manifest.fields).filter(\.isSecret)
    if secretFields.contains(where: { line.contains($0.name + "=") }) { return true }
    // A variable's name is all that says what its value is.
    let hints = ["pin", "puk", "pan", "pass", "secret", "key"]
    let words = line.lowercased().split { $0.isWhitespace || $0 == ";" }
    let names =
      zip(words, words.dropFirst()).filter { $0.0 == "let" }.map(\.1)
      + words.filter { $0.contains("=") && !$0.hasPrefix("--") }
    if names.contains(where: { name in
      name.prefix { $0 != "=" }.split(separator: "_").contains { part in hints.contains { part.hasPrefix($0) }
      }
    }) {
      return true
    }
    if Redaction.holdsCardNumber(typed: line) { return true }
    let commands = (try? Script(line).commands) ?? []
    let invocations = commands.compactMap { try? table.resolve($0).invocation }
    var isAllCardData = !commands.isEmpty && invocations.count == commands.count
    for invocation in invocations {
      switch invocation.signature.name {
      case "store", "gp store-data": return true
      case "apdu", "decode apdu":
        // A byte is added so that a header whose data comes from --data or a variable counts as having some.
        guard let bytes = try? invocation.hex(), !Redaction.mayCarrySecret(bytes + [0]) else { return true }
        // A key pasted at the prompt is hex, but hardly ever a well-formed APDU.
        isAllCardData = isAllCardData && (try? CommandAPDU(bytes: bytes)) != nil
      case "select": break
      case let name where name.hasPrefix("gp ") && !name.contains("key"): break
      default: isAllCardData = false
      }
    }
    return !isAllCardData && Self.hasKeySizedHex(line)
  }

  /// Whether there are 32 hex digits in a row, or with only spaces and colons between them.
  private static func hasKeySizedHex(_ line: String) -> Bool {
    line.split { !$0.isHexDigit && $0 != " " && $0 != ":" }.contains { $0.count(where: \.isHexDigit) >= 32 }
  }
}
