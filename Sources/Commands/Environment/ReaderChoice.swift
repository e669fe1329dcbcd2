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

  /// With no text, the only reader that holds a card.
  init(_ text: String?) throws(SeshellError) {
    if let text, text == "virtual" || text.hasPrefix("virtual:") {
      self = .virtual(text == "virtual" ? Home.defaultVirtualCard : String(text.dropFirst("virtual:".count)))
    } else {
      self = .physical(try Reader.choose(text, among: Reader.all()).name)
    }
  }

  /// As `--reader` takes it.
  var name: String {
    switch self {
    case .virtual(let name): name == Home.defaultVirtualCard ? "virtual" : "virtual:\(name)"
    case .physical(let name): name
    }
  }

  /// Opens the card, with each interface traced whenever the user's settings say so.
  func open(home: Home, user: User) throws -> SecureElement.Interfaces {
    func traced(_ transport: any CardTransport, prefix: String = "") -> any CardTransport {
      TracingTransport(transport, prefix: prefix, isOn: { user.settings.traces }, write: Output.diagnostic)
    }
    let settings = user.settings
    switch self {
    case .physical(let reader):
      return .init(
        wire: traced(
          try PCSCTransport(
            reader: reader, protocol: settings.transmissionProtocol, timeout: settings.timeout)))
    case .virtual(let card):
      let element = try VirtualCard(path: home.virtualCard(card), name: name)
      if let wanted = settings.transmissionProtocol, wanted != element.wired.transmissionProtocol {
        throw SeshellError(
          .transportFailure, "\(name) does not offer \(wanted.rawValue). Leave out --protocol.")
      }
      return .init(wire: traced(element.wired), field: traced(element.contactless, prefix: "field "))
    }
  }
}
