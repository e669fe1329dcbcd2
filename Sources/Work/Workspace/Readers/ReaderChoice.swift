import PCSC
import Support

/// A reader, as a user names it.
package enum ReaderChoice: Equatable, Sendable {
  case virtual(String)
  /// By its full name.
  case physical(String)
  /// By the path of its recording.
  case replay(String)

  /// The recording that `text` names, if it names one.
  package static func replayPath(in text: String?) -> String? { rest(of: text, after: "replay:") }

  /// The hopper that `text` names, if it names one.
  static func hopper(in text: String?) -> String? {
    text == "hopper" ? "hopper" : rest(of: text, after: "hopper:")
  }

  /// The virtual card that `text` names, if it names one.
  package static func virtualCard(in text: String?) -> String? {
    text == "virtual" ? Home.defaultVirtualCard : rest(of: text, after: "virtual:")
  }

  private static func rest(of text: String?, after prefix: String) -> String? {
    guard let text, text.hasPrefix(prefix) else { return nil }
    return String(text.dropFirst(prefix.count))
  }

  /// With no text, the only reader that holds a card.
  package init(_ text: String?, timeout: Double = PCSCTransport.defaultTimeout) throws(SeshellError) {
    if let card = Self.virtualCard(in: text) {
      self = .virtual(card)
    } else if Self.hopper(in: text) != nil {
      throw SeshellError(.invalidInput, advising: WorkspaceRemedy.nameCardOfHopper)
    } else if let path = Self.replayPath(in: text) {
      self = .replay(path)
    } else {
      self = .physical(try Reader.choose(text, among: Reader.all(timeout: timeout)).name)
    }
  }

  /// The text that names it.
  package var name: String {
    switch self {
    case .virtual(Home.defaultVirtualCard): "virtual"
    case .virtual(let name): "virtual:\(name)"
    case .physical(let name): name
    case .replay(let path): "replay:\(path)"
    }
  }
}
