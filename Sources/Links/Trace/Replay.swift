import ISO7816
import Masking
import Support
import Synchronization

/// Plays a trace back as a card. After the first difference it answers nothing more.
package final class Replay: Recording {
  private struct State {
    var steps: ArraySlice<TraceFile.Step>
    var values: [String: ArraySlice<String>]
    var difference: SeshellError?
  }

  private static let shortestATR: Bytes = [0x3B, 0x80, 0x01, 0x81]

  package let isReplaying = true
  /// When the recording was made, in seconds since 1970.
  package let time: Int?
  package let revision: HostRevision
  private let path: String
  private let cards: [TraceFile.Interface: [String]]
  private let state: Mutex<State>

  package init(path: String) throws(SeshellError) {
    let file = try TraceFile(path: path)
    self.path = path
    cards = file.cards
    time = file.hostValues["time"]?.first.flatMap { UInt32($0) }.map(Int.init)
    revision = try Self.revision(of: file, at: path)
    state = Mutex(State(steps: file.steps[...], values: file.hostValues.mapValues { $0[...] }))
  }

  private static func revision(of file: TraceFile, at path: String) throws(SeshellError) -> HostRevision {
    guard let written = file.hostValues["revision"]?.first else {
      // Every recording has its time. Any other trace does not tell what made it.
      return file.hostValues["time"] == nil ? .current : .first
    }
    guard let revision = Int(written).flatMap(HostRevision.init) else {
      throw SeshellError(.invalidFile, "\(path) was recorded by a later release. Upgrade seshell.")
    }
    return revision
  }

  package var difference: SeshellError? { state.withLock { $0.difference } }
  /// The line of the first step that has not been played.
  package var nextLine: Int? { state.withLock { $0.steps.first?.line } }

  package var hasField: Bool {
    cards[.field] != nil || state.withLock { $0.steps.contains(where: \.isField) }
  }

  /// A trace that does not describe its card is taken as T=1 with the shortest ATR for that.
  package func transport(isField: Bool) -> any CardTransport {
    let words = cards[TraceFile.Interface(isField: isField)] ?? []
    let recordedATR = words.dropFirst().first.flatMap { try? Bytes(hex: $0) }
    return ReplayTransport(
      replay: self, name: "replay:\(path)", isField: isField,
      transmissionProtocol: words.first.flatMap(TransmissionProtocol.init) ?? .t1,
      atr: ATR(recordedATR ?? Self.shortestATR))
  }

  /// Empty if the recording has no more of the kind.
  package func value(_ kind: String, isSecret: Bool, live: () throws -> String) -> String {
    state.withLock { $0.values[kind]?.popFirst() } ?? ""
  }

  package func text(of error: any Error) -> String { SeshellError(error).message }

  package func randomBytes(_ count: Int, live: () throws -> Bytes) throws -> Bytes {
    if let bytes = try? Bytes(hex: value("random", isSecret: false) { "" }), bytes.count == count {
      return bytes
    }
    // Other traces keep no random bytes, but INITIALIZE UPDATE shows the host's challenge.
    if case .exchange(let next) = state.withLock({ $0.steps.first?.event }),
      let command = try? CommandAPDU(bytes: next.command), command.ins == InstructionCode.initializeUpdate,
      command.data.count == count
    {
      return command.data
    }
    // Fresh bytes show up as a difference in the command that carries them.
    return try live()
  }

  package func differs(_ reason: String) -> SeshellError {
    state.withLock { state in
      if let first = state.difference { return first }
      var place = "the end of \(path)"
      if let next = state.steps.first { place = "\(path):\(next.line)" }
      let difference = SeshellError(
        .replayMismatch,
        "The replay differs at \(place): \(reason). "
          + "Give the same commands, options, keys and bundles as when it was recorded.")
      state.difference = difference
      return difference
    }
  }

  /// Takes the next step if it is this command, or with `nil` a reset.
  fileprivate func play(_ command: Bytes?, isField: Bool) throws -> TraceFile.Step.Event {
    if let difference { throw difference }
    func text(_ command: Bytes?, _ isField: Bool) -> String {
      let place = isField ? " in the field" : ""
      guard let command else { return "a reset" + place }
      return Redaction.text(ofCommand: command) + place
    }
    guard let step = state.withLock({ $0.steps.first }) else {
      throw differs("expected nothing more, actual \(text(command, isField))")
    }
    var expected: Bytes?
    var compared = command
    if case .exchange(let exchange) = step.event {
      expected = exchange.command
      if exchange.isMasked {
        compared = command.map { Bytes($0.prefix(4)) }
      } else if let command, command.count > exchange.command.count {
        compared = Self.withoutProtectedLe(command)
      }
    }
    guard expected == compared || expected == compared.map(Redaction.maskingCardNumbers),
      step.isField == isField
    else {
      throw differs("expected \(text(expected, step.isField)), actual \(text(command, isField))")
    }
    state.withLock { _ = $0.steps.popFirst() }
    return step.event
  }

  /// Hosts differ in whether a protected command has an Le for its R-MAC, and no MAC covers that.
  private static func withoutProtectedLe(_ bytes: Bytes) -> Bytes {
    guard let command = try? CommandAPDU(bytes: bytes), command.expectedLength != nil, command.isProtected
    else { return bytes }
    return bytes.dropLast(command.isExtended ? 2 : 1)
  }
}

private final class ReplayTransport: CardTransport {
  let name: String
  let transmissionProtocol: TransmissionProtocol
  private(set) var atr: ATR
  let isPresent = true
  private let replay: Replay
  private let isField: Bool

  init(replay: Replay, name: String, isField: Bool, transmissionProtocol: TransmissionProtocol, atr: ATR) {
    self.replay = replay
    self.name = name
    self.isField = isField
    self.transmissionProtocol = transmissionProtocol
    self.atr = atr
  }

  func transmit(_ command: Bytes) throws -> Bytes {
    var cause = "Nothing was recorded for it."
    if case .exchange(let exchange) = try replay.play(command, isField: isField) {
      if let response = exchange.response { return response }
      if let failure = exchange.failure { cause = failure }
    }
    throw SeshellError(
      .transportFailure, "The card in \(name) did not answer \(command.prefix(4).hex). \(cause)")
  }

  func reset() throws {
    if case .reset(let bytes?) = try replay.play(nil, isField: isField) { atr = ATR(bytes) }
  }

  func beginExclusive() {}
  func endExclusive() {}
}
