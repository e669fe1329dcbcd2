import Support

/// The networks whose activation data has a public shape.
package enum CardNetwork: String {
  case visa = "Visa"
  case mastercard = "Mastercard"

  init?(named name: String) {
    guard
      let found = [Self.visa, .mastercard].first(where: { $0.rawValue.lowercased() == name.lowercased() })
    else { return nil }
    self = found
  }

  init?(numberStartingWith digits: String) {
    switch Int(digits.prefix(4)) ?? 0 {
    case 4000...4999: self = .visa
    case 2221...2720, 5100...5599: self = .mastercard
    default: return nil
    }
  }
}

/// An issuer's word to the network that it has verified the holder.
///
/// Only its shape is checked: the networks do not publish what is encrypted or signed in it.
package struct ActivationData {
  package let bytes: Bytes
  /// The network whose shape it has; `nil` if it is opaque.
  package let network: CardNetwork?

  /// Text in a known shape loses what an editor put around it. Anything else passes byte for byte.
  /// - Parameter expected: The card's network, whose shape it must then have.
  package init(_ contents: Bytes, for expected: CardNetwork?, source: String) throws {
    func refusal(_ complaint: String) -> SeshellError {
      SeshellError(.invalidFile, "\(source) \(complaint).")
    }
    var text = ""
    if let decoded = try? String(fileContents: contents, name: source) {
      text = decoded.trimmed
      if text.isEmpty { throw refusal("is empty. Put the activation data in it, or leave it out") }
    }
    if let inner = Bytes(base64: text), Self.shape(of: String(decoding: inner, as: UTF8.self)) != nil {
      throw refusal("is in base64, and would be encoded twice. Give the decoded activation data")
    }
    let shape = Self.shape(of: text)
    if let expected, let shape, expected != shape {
      throw refusal(
        "is \(shape.rawValue) activation data, and the card is a \(expected.rawValue) card. Check both files")
    }
    network = expected ?? shape
    bytes = network == nil ? contents : Bytes(text.utf8)
    switch network {
    case .visa where !Self.isVisa(text):
      throw refusal(
        "is not Visa activation data, which is MBPAC-1-FK-KEYSET--TDEA- or the same with MBPAD, and then hex")
    case .mastercard:
      try Self.checkMastercard(JSONMembers(bytes, source: "\(source) (Mastercard activation data)"))
    default: break
    }
  }

  private static func shape(of text: String) -> CardNetwork? {
    if text.hasPrefix("MBPA") { return .visa }
    if text.hasPrefix("{"), text.contains("\"signature") { return .mastercard }
    return nil
  }

  /// The type, version, key scheme, key set, an optional key, the algorithm and the ciphertext, between dashes.
  private static func isVisa(_ text: String) -> Bool {
    let parts = text.split(separator: "-", omittingEmptySubsequences: false)
    guard parts.count >= 7, let cipher = parts.last, !text.hasControlCharacters else { return false }
    let hasTypeAndVersion = ["MBPAC", "MBPAD"].contains(parts[0]) && parts[1].isDecimal
    let namesKeys = !parts[2].isEmpty && !parts[3].isEmpty
    let algorithm = parts[parts.count - 2]
    let isHex = cipher.count.isMultiple(of: 2) && cipher.allSatisfy { $0.isASCII && $0.isHexDigit }
    return hasTypeAndVersion && namesKeys && algorithm == "TDEA" && !cipher.isEmpty && isHex
  }

  /// A token authentication value. Version 2 has flags, which are text; later ones list the signed fields.
  private static func checkMastercard(_ value: JSONMembers) throws {
    switch try value.text("version") {
    case "2":
      for flag in ["expirationDateIncluded", "tokenUniqueReferenceIncluded"]
      where try !["true", "false"].contains(value.text(flag)) {
        throw value.problem(flag, "must be \"true\" or \"false\", in quotes")
      }
    case let version where version == "3" || version == "4":
      if version == "4" { _ = try value.text("keyAlias") }
      _ = try value.text("dataValidUntilTimestamp")
      guard try value.text("includedFieldsInOrder").split(separator: "|").contains("dataValidUntilTimestamp")
      else {
        throw value.problem(
          "includedFieldsInOrder",
          "must list dataValidUntilTimestamp and the other signed fields, with | between")
      }
    default: throw value.problem("version", "must be \"2\", \"3\" or \"4\"")
    }
    guard try value.text("signatureAlgorithm") == "RSA-SHA256" else {
      throw value.problem("signatureAlgorithm", "must be RSA-SHA256")
    }
    _ = try value.base64("signature")
  }
}
