import ISO7816
import Support

/// The volatile state of one interface.
final class Session {
  enum Selection: Equatable {
    case issuerDomain
    case registryService
    case applet(AID)

    var aid: AID {
      switch self {
      case .issuerDomain: IssuerDomain.aid
      case .registryService: RegistryService.aid
      case .applet(let aid): aid
      }
    }
  }

  let interface: Interface
  var link: LinkLayer
  /// `nil` until the default application has been selected. Setting it ends the application session.
  var selection: Selection? {
    didSet {
      endSecureChannel()
      listing = nil
    }
  }
  var secureChannel = SecureChannel()
  /// What GET STATUS has still to return.
  var listing: Listing?
  var load: PendingLoad?
  /// The applet to which STORE DATA is forwarded.
  var personalizing: AID?
  var nextStoreBlock: UInt8 = 0

  init(_ interface: Interface, wiredProtocol: TransmissionProtocol) {
    self.interface = interface
    link = LinkLayer(transmissionProtocol: interface == .wired ? wiredProtocol : .t1)
  }

  /// Ends the secure channel and what was begun in it.
  func endSecureChannel() {
    secureChannel = SecureChannel()
    (load, personalizing, nextStoreBlock) = (nil, nil, 0)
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
