import ISO7816
import Support

/// The volatile state of one logical channel of one interface.
final class Session {
  enum Selection: Equatable {
    case domain(AID)
    case registryService
    case applet(AID)

    var aid: AID {
      switch self {
      case .registryService: RegistryService.aid
      case .domain(let aid), .applet(let aid): aid
      }
    }
  }

  let interface: Interface
  let number: Int
  /// `nil` until an application has been selected. Setting it ends the application session.
  var selection: Selection? {
    get { selected }
    set {
      selected = newValue
      endSecureChannel()
      listing = nil
      chain = CommandChain()
    }
  }
  private var selected: Selection?
  var secureChannel = SecureChannel()
  var certificates = HostCertificates()
  var chain = CommandChain()
  /// What GET STATUS has still to return.
  var listing: Listing?
  var load: PendingLoad?
  var storing = PendingStore()

  init(_ interface: Interface, number: Int) {
    self.interface = interface
    self.number = number
  }

  /// Tells a channel from all others of the card.
  static func identifier(of number: Int, on interface: Interface) -> Int { Int(interface.rawValue) + number }

  var identifier: Int { Self.identifier(of: number, on: interface) }

  /// Keeps the application session with a domain whose AID changes.
  func followDomain(from old: AID, to new: AID) {
    if selected == .domain(old) { selected = .domain(new) }
  }

  /// Ends the secure channel and what was begun in it.
  func endSecureChannel() {
    secureChannel = SecureChannel()
    certificates = HostCertificates()
    load = nil
    storing = PendingStore()
  }
}

/// An answer to GET STATUS, handed out in pages of whole entries.
struct Listing {
  /// Leaves room in a short answer for padding and a MAC.
  private static let pageSize = 239

  /// The P1 and P2 that ask for the next page.
  let parameters: Bytes
  var entries: ArraySlice<Bytes>

  mutating func nextPage() -> ResponseAPDU {
    var page = Bytes()
    while let entry = entries.first, page.isEmpty || page.count + entry.count <= Self.pageSize {
      page += entry
      entries.removeFirst()
    }
    return ResponseAPDU(data: page, status: entries.isEmpty ? .success : .moreData)
  }
}
