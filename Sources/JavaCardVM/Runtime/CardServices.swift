import ISO7816
import Support

/// Amounts of the card's two kinds of memory, in bytes.
package struct MemorySize: Equatable, Sendable {
  package var persistent: Int
  package var transient: Int

  package init(persistent: Int, transient: Int) {
    self.persistent = persistent
    self.transient = transient
  }
}

/// One way in to the card, which has at most one applet selected.
package struct Channel {
  /// Tells this channel from the card's others.
  let identifier: Int
  /// The logical channel.
  let number: Int
  let isContactless: Bool
  let transmissionProtocol: TransmissionProtocol
  let services: any CardServices

  package init(
    identifier: Int, number: Int = 0, isContactless: Bool, transmissionProtocol: TransmissionProtocol,
    services: any CardServices
  ) {
    self.identifier = identifier
    self.number = number
    self.isContactless = isContactless
    self.transmissionProtocol = transmissionProtocol
    self.services = services
  }
}

/// What `org.globalplatform` asks of the card on one channel. A thrown `Refusal` reaches the applet as an
/// `ISOException`.
package protocol CardServices {
  var cardLifeCycle: UInt8 { get }
  func lifeCycle(of applet: AID) -> UInt8?
  /// False if the applet may not make that transition.
  func setLifeCycle(of applet: AID, to state: UInt8) -> Bool

  /// The secure channel's level, as `SecureChannel.getSecurityLevel` codes it.
  var securityLevel: UInt8 { get }
  /// Answers a command of the secure channel's handshake.
  func processSecurity(_ command: CommandAPDU) throws -> Bytes
  func unwrap(_ command: CommandAPDU) throws -> CommandAPDU
  /// The protected response data, without the status word.
  func wrap(_ response: ResponseAPDU) throws -> Bytes
  func decryptData(_ data: Bytes) throws -> Bytes
  func encryptData(_ data: Bytes) throws -> Bytes
  func resetSecurity()
}
