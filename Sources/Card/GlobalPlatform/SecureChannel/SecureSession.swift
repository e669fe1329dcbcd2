import Cryptography
import ISO7816
import Support

/// The session keys and chaining state of one secure channel protocol.
protocol SecureSession {
  var macSize: Int { get }
  /// The key and mode for sensitive data, such as new keys.
  var dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode) { get }

  /// Where the protocol has EXTERNAL AUTHENTICATE, that is wrapped first, at `.commandMAC`.
  mutating func wrap(_ command: CommandAPDU, level: SecurityLevel) throws -> CommandAPDU
  /// The plain data of the next command, from its data field without the MAC; `nil` if the padding is wrong.
  func decryptCommand(_ data: Bytes) throws -> Bytes?
  /// `command` is the plain command that was answered. Returns `nil` if the MAC or the padding is wrong.
  mutating func unwrap(_ response: ResponseAPDU, to command: CommandAPDU, level: SecurityLevel) throws
    -> ResponseAPDU?
}

extension SecureSession {
  /// Like `unwrap`, for cards that turn `9000` into `91xx` or `9Fxx` after the R-MAC has been made.
  /// The result has the status that the R-MAC covers.
  mutating func unwrapAnySuccess(_ response: ResponseAPDU, to command: CommandAPDU, level: SecurityLevel)
    throws
    -> ResponseAPDU?
  {
    if level.contains(.responseMAC), response.status.isSuccess, response.status != .success {
      var trial = self
      let original = ResponseAPDU(data: response.data, status: .success)
      if let plain = try trial.unwrap(original, to: command, level: level) {
        self = trial
        return plain
      }
    }
    return try unwrap(response, to: command, level: level)
  }
}

extension CommandAPDU {
  /// The class as MACs cover it: on logical channel 0, with no secure messaging bit.
  var basicClass: UInt8 {
    if hasFurtherClass { return cla & (ClassByte.proprietary | ClassByte.chaining) }
    return cla & ~(ClassByte.secureMessaging | ClassByte.channelBits)
  }

  /// The header and Lc as a C-MAC covers them, for a data field of `count` bytes.
  func macHeader(dataCount count: Int) -> Bytes {
    let lc = isExtended ? [0] + count.bigEndianBytes(2) : count.bigEndianBytes(1)
    return [basicClass | ClassByte.secureMessaging, ins, p1, p2] + lc
  }

  /// The command with the secure messaging bit and a protected data field.
  /// Le, if any, becomes the maximum, to leave room for the protection of the answer.
  func protected(data: Bytes) throws(SeshellError) -> CommandAPDU {
    let largest = isExtended ? 65536 : 256
    return try CommandAPDU(
      cla: cla | secureMessagingBit, ins: ins, p1: p1, p2: p2, data: data,
      expectedLength: expectedLength == nil ? nil : largest, extended: isExtended)
  }
}
