import Cryptography
import ISO7816
import Support

/// The basic logical channel to a card: what is selected on it, and its secure channel if one is open.
package final class CardChannel {
  private enum Protection {
    case none
    case open(SecureChannel)
    /// It ended by a failure. Commands are refused, rather than sent in the clear, until that is acknowledged.
    case lost
  }

  package let link: CardLink
  package let randomness: Randomness
  /// The name that the selected application answers to, if this channel saw it being selected.
  package private(set) var selectedName: Bytes?
  /// The largest data field that the selected application takes.
  private var fieldLimit = 255
  private var protection = Protection.none
  /// The number of the next STORE DATA block.
  var storeBlock = 0

  package init(_ transport: any CardTransport, randomness: Randomness = .system) {
    link = CardLink(transport)
    self.randomness = randomness
  }

  package var secureChannel: SecureChannel? {
    if case .open(let channel) = protection { channel } else { nil }
  }

  /// The most data that one short command can carry now.
  package var capacity: Int { secureChannel?.capacity(within: fieldLimit) ?? fieldLimit }

  /// Sends a command, protected if a secure channel is open. SELECT by name ends the secure channel.
  package func transmit(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard command.logicalChannel == 0 else { return try link.transmit(command) }
    if command.selectsApplication { return try sendSelect(command) }
    switch protection {
    case .none: return try link.transmit(command)
    case .lost:
      throw SeshellError(
        .invalidSessionState, "The secure channel was lost. Use `secure open` or `secure close`.")
    case .open(var channel):
      let room = channel.capacity(within: command.isExtended ? 65535 : 255)
      guard command.data.count <= room else {
        throw SeshellError(
          .commandNotSupported,
          "This secure channel leaves room for \(room) bytes of data, not \(command.data.count). Send it in parts."
        )
      }
      do {
        let response = try channel.unwrap(link.transmit(channel.wrap(command)), to: command)
        protection = .open(channel)
        return response
      } catch {
        dropSecureChannel()
        protection = .lost
        throw error
      }
    }
  }

  package func select(_ name: Bytes, next: Bool = false) throws -> ResponseAPDU {
    try transmit(.select(name, next: next))
  }

  /// Opens a secure channel to the selected application, and keeps the card to itself until that ends.
  ///
  /// Key version 0 lets the card choose; `nil` for `level` takes the best that the card offers.
  @discardableResult
  package func openSecureChannel(
    _ candidates: [CandidateKeys], keyVersion: UInt8 = 0, level: SecurityLevel? = nil
  ) throws -> SecureChannel {
    try link.exclusively {
      dropSecureChannel()
      let channel = try SecureChannel(
        over: link, candidates: candidates, keyVersion: keyVersion, level: level, randomness: randomness)
      try link.acquire()
      protection = .open(channel)
      return channel
    }
  }

  /// Ends the secure channel on the card too, by selecting the application again.
  package func closeSecureChannel() throws {
    if case .none = protection { return }
    _ = try select(selectedName ?? [])
  }

  /// Forgets the session keys without a word to the card.
  package func dropSecureChannel() {
    if case .open = protection { link.release() }
    protection = .none
    storeBlock = 0
  }

  package func reset() throws {
    dropSecureChannel()
    (selectedName, fieldLimit) = (nil, 255)
    try link.transport.reset()
  }

  private func sendSelect(_ command: CommandAPDU) throws -> ResponseAPDU {
    defer { dropSecureChannel() }
    let response = try link.transmit(command)
    if response.status.isCompleted {
      selectedName = TLV.find(0x84, in: response.data) ?? command.data
      // Some cards announce more than a short APDU can hold; a tiny figure is no limit but a mistake.
      let announced = TLV.find(0x9F65, in: response.data)?.bigEndianValue ?? 255
      fieldLimit = (64..<255).contains(announced) ? Int(announced) : 255
    }
    return response
  }
}
