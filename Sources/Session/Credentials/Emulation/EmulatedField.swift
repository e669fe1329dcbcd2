import Bundles
import FoundationEssentials
import ISO7816
import Presentment
import Support

/// The card that a terminal meets during emulation: the presented credential and nothing else.
///
/// Without this filter a terminal would reach other credentials, and over a relayed wire the issuer domain.
final class EmulatedField: CardTransport {
  let name = "the field"
  let atr = ATR.contactless
  let transmissionProtocol = TransmissionProtocol.t1
  /// False once the emulation has ended.
  var isPresent = true
  /// Whether a command that the bundle counts as a transaction has succeeded.
  private(set) var hasTransacted = false

  private let instances: [AID]
  private let transactions: [PresentmentSettings.Event]
  private let send: (CommandAPDU) throws -> ResponseAPDU
  private let deselect: () throws -> Void
  private let emit: (CredentialSession.Event) -> Void
  /// The index of the selected instance.
  private var selected: Int?
  private var isPowered = false

  init(
    instances: [AID], transactions: [PresentmentSettings.Event],
    send: @escaping (CommandAPDU) throws -> ResponseAPDU,
    deselect: @escaping () throws -> Void, emit: @escaping (CredentialSession.Event) -> Void
  ) {
    self.instances = instances
    self.transactions = transactions
    self.send = send
    self.deselect = deselect
    self.emit = emit
  }

  func powerUp() {
    if !isPowered { emit(.fieldStateChanged(info: .fieldPresent)) }
    isPowered = true
  }

  func transmit(_ command: Bytes) throws -> Bytes {
    guard isPresent else {
      throw SeshellError(.invalidSessionState, "Card emulation has ended.").advising(
        CredentialRemedy.emulateAgain)
    }
    powerUp()
    switch Routing(command, isAnySelected: selected != nil) {
    case .refused(let status): return ResponseAPDU(status: status).bytes
    case .selection(let command): return try select(command).bytes
    case .application(let command):
      let response = try send(command)
      if response.status.isSuccess(of: command) { report(command, answeredWith: response.data) }
      return response.bytes
    }
  }

  /// The field going away, which is not a reset of the element.
  func reset() throws {
    guard isPowered else { return }
    isPowered = false
    selected = nil
    emit(.fieldStateChanged(info: .fieldAbsent))
    try deselect()
  }

  // The session has the card to itself for as long as it emulates.
  func beginExclusive() {}
  func endExclusive() {}

  /// The card is only ever asked for an instance by its whole AID, so a prefix cannot lead it elsewhere.
  private func select(_ command: CommandAPDU) throws -> ResponseAPDU {
    var start = 0
    if command.occurrence == .next, let selected { start = selected + 1 }
    let match = instances.indices.dropFirst(start).first { index in
      instances[index].bytes.starts(with: command.data)
    }
    guard let match else { return ResponseAPDU(status: .notFound) }
    let response = try send(.select(instances[match].bytes))
    selected = response.status.isCompleted ? match : nil
    return response
  }

  /// A card in a reader has no line on which to send events, so they are taken from its answers.
  private func report(_ command: CommandAPDU, answeredWith data: Bytes) {
    guard let selected, let rule = transactions.first(where: { command.header.starts(with: $0.after) })
    else { return }
    hasTransacted = true
    var objects = Bytes()
    for tag in rule.tags {
      if let value = TLV.find(tag, in: data) { objects += TLV(tag, value).bytes }
    }
    let event = CredentialSession.ConnectivityEvent(
      instanceApplicationIdentifier: Data(instances[selected].bytes), data: Data(objects))
    emit(.connectivityEvent(event))
  }
}
