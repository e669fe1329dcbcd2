import ISO7816
import Scripting
import Support
import Trace

extension Program {
  /// Whether a typed line may hold a key, a PIN or a secret field, and must stay out of the history.
  package func mayHoldSecret(_ line: String) -> Bool {
    let secretFields = workspace.catalog.bundles.flatMap(\.manifest.fields).filter(\.isSecret)
    if secretFields.contains(where: { line.contains($0.name + "=") }) { return true }
    let commands = (try? Script(line).commands) ?? []
    let invocations = commands.compactMap { try? interpreter.table.resolve($0).invocation }
    var isAllCardData = !commands.isEmpty && invocations.count == commands.count
    for invocation in invocations {
      switch invocation.signature.name {
      case "store" where invocation.has("encrypt"), "gp store-data" where invocation.has("encrypted"):
        return true
      case "apdu":
        // A byte is added so that a header whose data comes from --data or a variable counts as having some.
        guard let bytes = try? invocation.hex(), !Redaction.carriesSecret(bytes + [0]) else { return true }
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
