import Masking
import Support

extension Invocation {
  /// The command as errors and reports name it. Arguments are left out wherever they could be a secret.
  var outline: String {
    guard ["apdu", "select"].contains(signature.name), let bytes = try? hex() else {
      return signature.name + (operands.isEmpty ? "" : " …")
    }
    if signature.name == "select" { return "select \(bytes.prefix(16).hex)" }
    return "apdu " + Self.outline(ofCommand: bytes, isComputed: operands.contains(where: \.hasExpansion))
  }

  /// An APDU with no more than its header if its data may be a key, a PIN or a holder's details.
  package static func outline(ofCommand bytes: Bytes, isComputed: Bool = false) -> String {
    // STORE DATA, PUT DATA, UPDATE BINARY, UPDATE RECORD and INSTALL.
    let writes: Bytes = [0xE2, 0xDA, 0xDB, 0xD6, 0xDC, 0xE6]
    guard bytes.count > 5, isComputed || bytes.count > 32 || writes.contains(bytes[1]) else {
      return Redaction.text(ofCommand: bytes)
    }
    return "\(bytes.prefix(4).hex) …"
  }
}

extension Expression {
  /// The expression as errors and reports name it, without literals that are long enough to be a key.
  var outline: String {
    switch self {
    case .literal(.bytes(let bytes)): bytes.count <= 3 ? "0x\(bytes.hex)" : "0x…"
    case .literal(.number(let number)): number < 100_000 ? String(number) : "…"
    case .literal(let value): (try? value.expansion()) ?? "…"
    case .variable(let name): name
    case .text: "\"…\""
    case .call(let name, let arguments): "\(name)(\(arguments.map(\.outline).joined(separator: ", ")))"
    case .not(let operand): "not \(operand.operandOutline)"
    case .chain(let first, let rest):
      first.operandOutline + rest.map { " \($0.rawValue) \($1.operandOutline)" }.joined()
    }
  }

  private var operandOutline: String { if case .chain = self { "(\(outline))" } else { outline } }
}

extension Expression.Operator {
  /// What stands between "Expected" and the right side, if this is a comparison.
  var relation: String? {
    switch self {
    case .equal: ""
    case .notEqual: "anything but "
    case .less: "less than "
    case .greater: "more than "
    case .lessOrEqual: "at most "
    case .greaterOrEqual: "at least "
    case .or, .and, .plus, .minus: nil
    }
  }
}
