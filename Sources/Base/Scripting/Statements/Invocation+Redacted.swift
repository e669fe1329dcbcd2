import Masking
import Support

extension Invocation {
  /// The instructions that put data on a card.
  private enum Write: UInt8 {
    case updateBinary = 0xD6
    case putData = 0xDA
    case putDataInTLV = 0xDB
    case updateRecord = 0xDC
    case storeData = 0xE2
    case install = 0xE6
  }

  /// The header and one length byte.
  private static let longestCommandWithoutData = 5
  private static let longestShownCommand = 32

  /// The command as errors and reports name it. Arguments are left out wherever they could be a secret.
  var redactedText: String {
    if let shown = signature.showOperands?(self) { return "\(signature.name) \(shown)" }
    return operands.isEmpty ? signature.name : "\(signature.name) …"
  }

  /// An APDU with no more than its header if its data may be a key, a PIN or a holder's details.
  package static func redactedText(ofCommand bytes: Bytes, isComputed: Bool = false) -> String {
    guard bytes.count > longestCommandWithoutData else { return Redaction.text(ofCommand: bytes) }
    let isWrite = Write(rawValue: bytes[1]) != nil
    if isWrite || isComputed || bytes.count > longestShownCommand { return "\(bytes.prefix(4).hex) …" }
    return Redaction.text(ofCommand: bytes)
  }
}
