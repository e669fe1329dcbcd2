import ISO7816
import Platform
import Support

/// A card in a PC/SC reader.
///
/// After any failure the connection is dropped. The next `beginExclusive()` connects afresh, possibly to
/// another card, so callers identify the card each time they take it. Nothing is ever resent.
package final class PCSCTransport: CardTransport {
  /// Long enough for a card to generate an RSA key.
  package static let defaultTimeout: Double = 300
  /// How long another program's transaction is waited for.
  static let busyWait: Double = 5
  private static let settlingTries = 10
  private static let settlingTime = Duration.milliseconds(100)

  package let name: String
  package private(set) var atr = ATR([])
  package private(set) var transmissionProtocol = TransmissionProtocol.t1
  private let wantedProtocol: TransmissionProtocol?
  private let timeout: Double
  private var connection: Connection?
  private var lastFailure: PCSCStatus?

  /// Connects to the card. `timeout` is the longest wait for one answer, in seconds.
  package init(reader: String, protocol wanted: TransmissionProtocol? = nil, timeout: Double = defaultTimeout)
    throws
  {
    name = reader
    wantedProtocol = wanted
    self.timeout = timeout
    try settling(connect)
  }

  package var isPresent: Bool { Reader.holdsCard(name) }

  package func transmit(_ command: Bytes) throws -> Bytes {
    let answer = try call(within: timeout, directly: true, orThrow: silence) { $0.transmit(command) }
    if answer.count >= 2 { return answer }
    connection = nil
    // pcscd reports a card that was pulled during the command as success with no bytes.
    if answer.isEmpty { throw PCSCStatus.removedCard.error(reader: name) }
    throw SeshellError(
      .transportFailure,
      "The card in \(name) answered with the one byte \(answer.hex), which is no status word."
    )
    .advising(ReaderRemedy.tryOtherProtocol)
  }

  package func reset() throws {
    try call(within: timeout, orThrow: silence) { [wantedProtocol] connection in
      (connection.reset(protocol: wantedProtocol), ())
    }
    try readCard()
  }

  package func beginExclusive() throws {
    if connection != nil {
      do {
        return try waitForTurn { $0.beginTransaction() }
      } catch let error as SeshellError where ![.resourceUnavailable, .abandoned].contains(error.code) {
        // The card was reset or swapped while nothing depended on its state.
      }
    }
    try settling {
      try connect()
      try waitForTurn { $0.beginTransaction() }
    }
  }

  package func endExclusive() {
    // A failure drops the connection, which ends the transaction just as well.
    try? waitForTurn { $0.endTransaction() }
  }

  /// pcscd resets a card whose last user vanished inside a transaction, as an abandoned connection does, and fails
  /// a connection that overlaps the reset. No APDU has been sent at this point, so trying again is safe.
  private func settling(_ attempt: () throws -> Void) throws {
    for _ in 0..<Self.settlingTries {
      lastFailure = nil
      do {
        return try attempt()
      } catch  where [.protocolMismatch, .resetCard].contains(lastFailure) {
        CurrentThread.sleep(for: Self.settlingTime)
      }
    }
    try attempt()
  }

  private func connect() throws {
    do {
      try connect(protocol: wantedProtocol)
    } catch  where lastFailure == .protocolMismatch && wantedProtocol != nil {
      // pcscd keeps the protocol that it negotiated first, until the card is reset.
      try connect(protocol: nil)
      let offered = (try? atr.contents().protocols) ?? [0, 1]
      guard offered.contains(wantedProtocol == .t0 ? 0 : 1) else {
        connection = nil
        lastFailure = nil
        throw error
      }
      if transmissionProtocol != wantedProtocol { try reset() }
    }
  }

  private func connect(protocol wanted: TransmissionProtocol?) throws {
    connection = Connection()
    try waitForTurn { [name] in $0.connect(to: name, protocol: wanted) }
    try readCard()
  }

  private func readCard() throws {
    let card = try call(within: Self.busyWait, orThrow: busy) { $0.card() }
    atr = card.atr
    transmissionProtocol = card.transmissionProtocol
  }

  /// For calls that pcscd holds up while another program has a transaction.
  private func waitForTurn(_ body: @escaping @Sendable (Connection) -> PCSCStatus) throws {
    try call(within: min(Self.busyWait, timeout), orThrow: busy) { (body($0), ()) }
  }

  private func call<Value: Sendable>(
    within seconds: Double, directly: Bool = false, orThrow late: () -> SeshellError,
    _ body: @escaping @Sendable (Connection) -> (status: PCSCStatus, value: Value)
  ) throws -> Value {
    guard let current = connection else {
      throw SeshellError(.acquiredResourceRelinquished, "The connection to \(name) was lost. Try again.")
    }
    let result =
      directly ? current.performDirectly(within: seconds, body) : current.perform(within: seconds, body)
    guard let (status, value) = result, status == .success else {
      connection = nil
      lastFailure = result?.status
      if let status = lastFailure { throw status.error(reader: name) }
      guard Interrupt.acknowledge() else { throw late() }
      throw SeshellError(
        .abandoned,
        "Cancelled while waiting for \(name). If the card stays silent, take it out and put it back.")
    }
    return value
  }

  /// pcscd holds a call up in the same way while it is itself waiting for the card.
  private func busy() -> SeshellError {
    SeshellError(
      .resourceUnavailable,
      "Another program is using the card in \(name), or the card does not answer. "
        + "Close that program (often scdaemon or a browser), or reinsert the card.")
  }

  private func silence() -> SeshellError {
    SeshellError(.transportFailure, "The card in \(name) gave no answer in \(timeout) seconds.")
      .advising(ReaderRemedy.reinsertSilentCard)
  }
}
