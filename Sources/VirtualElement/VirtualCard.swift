import Cryptography
import ISO7816
import JavaCardVM
import Support
import Synchronization

/// A GlobalPlatform Java Card that lives in one file, with a wired and a contactless interface.
///
/// A command's effects are stored, all or none, before its answer is returned. If they cannot be, the error is
/// thrown and the card goes back to what the file holds, as after a power cut. The two interfaces may be used
/// from different threads.
package final class VirtualCard: @unchecked Sendable {
  private let name: String
  private let wiredProtocol: TransmissionProtocol
  private let randomness: Randomness
  private let store: CardStore
  /// Guards `store` and `card`.
  private let mutex = Mutex(())
  /// `nil` after a failure, until the next command reads the file again.
  private var card: Card?
  /// What an applet had chosen for the wired ATR when the card was last reset.
  private var historicalBytes: Bytes?

  /// Opens the file, creating it from `profile` if it is missing, and powers the card up.
  ///
  /// The card is this object's alone until it is released. If another holds it for more than `lockWait`
  /// seconds, this throws `resourceUnavailable`.
  package init(
    path: String, name: String, profile: Profile = Profile(), randomness: Randomness = .system,
    lockWait: Double = 10
  ) throws {
    self.name = name
    self.randomness = randomness
    try profile.check()
    store = try CardStore(path: path, lock: CardLock(path: path, name: name, wait: lockWait))
    if try store.isBlank() { try store.create(Registry(profile, serial: randomness.bytes(6))) }
    let card = try store.load(randomness: randomness)
    wiredProtocol = card.registry.hardware.transmissionProtocol
    (self.card, historicalBytes) = (card, card.registry[.historicalBytes])
  }

  /// The contact interface. Its `reset()` resets the whole element.
  package var wired: any CardTransport { Transport(card: self, interface: .wired) }

  /// The contactless interface. Its `reset()` is only the field going and coming: it deselects what is
  /// selected there, and `CLEAR_ON_RESET` memory stays.
  package var contactless: any CardTransport { Transport(card: self, interface: .contactless) }

  /// Why the last command failed, where the status word cannot tell: the name of a missing package, say, or
  /// an uncaught exception. It never holds a secret.
  package var diagnostic: String? { mutex.withLock { _ in card?.machine.diagnostic } }

  private func perform(_ body: (Card) throws -> Bytes) throws -> Bytes {
    try mutex.withLock { _ in
      let card = try self.card ?? store.load(randomness: randomness)
      self.card = nil
      let answer = try body(card)
      try store.save(card)
      self.card = card
      return answer
    }
  }

  private final class Transport: CardTransport {
    let card: VirtualCard
    let interface: Interface

    init(card: VirtualCard, interface: Interface) {
      self.card = card
      self.interface = interface
    }

    var name: String { interface == .wired ? card.name : card.name + " (contactless)" }
    var transmissionProtocol: TransmissionProtocol { interface == .wired ? card.wiredProtocol : .t1 }
    var isPresent: Bool { true }

    /// The contactless one has the form that PC/SC part 3 gives an ISO/IEC 14443-4 card.
    var atr: ATR {
      let chosen = card.mutex.withLock { _ in interface == .wired ? card.historicalBytes : nil }
      let historical = chosen ?? [0x80, 0x57] + Bytes("seshell".utf8)
      let count = UInt8(historical.count)
      if transmissionProtocol == .t0 { return ATR([0x3B, count] + historical) }
      let body = [0x80 | count] + (interface == .wired ? [0x01] : [0x80, 0x01]) + historical
      return ATR([0x3B] + body + [body.reduce(0, ^)])
    }

    func transmit(_ command: Bytes) throws -> Bytes {
      try card.perform { try $0.transmit(command, on: interface) }
    }

    func reset() throws {
      _ = try card.perform { card in
        try card.reset(interface)
        if interface == .wired { self.card.historicalBytes = card.registry[.historicalBytes] }
        return []
      }
    }

    // The card's lock already keeps other programs away.
    func beginExclusive() {}
    func endExclusive() {}
  }
}
