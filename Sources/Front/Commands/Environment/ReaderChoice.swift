import Credentials
import ISO7816
import PCSC
import Support
import Trace
import VirtualElement

/// What `--reader` names.
enum ReaderChoice: Equatable, Sendable {
  case virtual(String)
  /// By its full name.
  case physical(String)
  /// By the path of its recording.
  case replay(String)

  static func replayPath(in text: String?) -> String? { rest(of: text, after: "replay:") }

  static func hopper(in text: String?) -> String? {
    text == "hopper" ? "hopper" : rest(of: text, after: "hopper:")
  }

  static func virtualCard(in text: String?) -> String? {
    text == "virtual" ? Home.defaultVirtualCard : rest(of: text, after: "virtual:")
  }

  private static func rest(of text: String?, after prefix: String) -> String? {
    text.flatMap { $0.hasPrefix(prefix) ? String($0.dropFirst(prefix.count)) : nil }
  }

  /// With no text, the only reader that holds a card.
  init(_ text: String?, timeout: Double = PCSCTransport.defaultTimeout) throws(SeshellError) {
    if let card = Self.virtualCard(in: text) {
      self = .virtual(card)
    } else if Self.hopper(in: text) != nil {
      throw SeshellError(
        .invalidInput, "Only `batch` takes a hopper. Name one of its cards; see `virtual list`.")
    } else if let path = Self.replayPath(in: text) {
      self = .replay(path)
    } else {
      self = .physical(try Reader.choose(text, among: Reader.all(timeout: timeout)).name)
    }
  }

  /// As `--reader` takes it.
  var name: String {
    switch self {
    case .virtual(let name): name == Home.defaultVirtualCard ? "virtual" : "virtual:\(name)"
    case .physical(let name): name
    case .replay(let path): "replay:\(path)"
    }
  }

  static func traced(_ transport: any CardTransport, for user: User, isField: Bool = false)
    -> any CardTransport
  {
    TracingTransport(
      transport, prefix: isField ? "field " : "", isOn: { user.settings.traces },
      showsSecrets: { user.settings.showsSecrets },
      write: { Output.diagnostic(user.settings.traceFilter($0)) })
  }

  /// Opens the card, with each interface traced whenever the user's settings say so.
  func open(home: Home, user: User, lockWait: Double = 10) throws -> SecureElement.Interfaces {
    let settings = user.settings
    func traced(_ transport: any CardTransport, isField: Bool = false) throws -> any CardTransport {
      Self.traced(
        try (settings.recording as? Recorder)?.record(transport, in: name, isField: isField) ?? transport,
        for: user, isField: isField)
    }
    // Recorded challenges and verdicts must never meet a real card.
    if let replay = settings.recording as? Replay {
      guard name == settings.reader else {
        throw SeshellError(.invalidInput, "A replay cannot reach \(name). Run that without replay:FILE.")
      }
      return .init(
        wire: try traced(replay.transport(isField: false)),
        field: replay.hasField ? try traced(replay.transport(isField: true), isField: true) : nil)
    }
    switch self {
    case .replay:
      throw SeshellError(
        .invalidInput, "A recording is replayed only as the run's own card. Use --reader \(name).")
    case .physical(let reader):
      return .init(
        wire: try traced(
          try PCSCTransport(
            reader: reader, protocol: settings.transmissionProtocol, timeout: settings.timeout)))
    case .virtual(let card):
      let element = try user.virtualCards.open(card, in: home, lockWait: lockWait)
      if let wanted = settings.transmissionProtocol, wanted != element.wired.transmissionProtocol {
        throw SeshellError(
          .transportFailure, "\(name) does not offer \(wanted.rawValue). Leave out --protocol.")
      }
      return try .init(wire: traced(element.wired), field: traced(element.contactless, isField: true))
    }
  }
}
