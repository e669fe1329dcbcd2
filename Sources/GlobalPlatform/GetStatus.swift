import ISO7816
import Support

extension SecurityDomain {
  /// Reads one part of the registry (GlobalPlatform 2.3.1, 11.4). It needs a secure channel.
  ///
  /// It falls back to the legacy format, and to load files without modules, on cards that offer no more.
  package func status(of kind: RegistryEntry.Kind) throws -> RegistryListing {
    var refusal = StatusWord.wrongParameters
    for asked in kind == .loadFileWithModules ? [kind, .loadFile] : [kind] {
      for format: UInt8 in [0x02, 0x00] {
        let response = try channel.statusPages(p1: asked.rawValue, p2: format, data: [0x4F, 0x00])
        switch response.status {
        case .success, .referencedDataNotFound:
          let listing = RegistryListing(response.data, kind: asked)
          channel.seenAIDs.formUnion(listing.entries.flatMap { [$0.aid] + $0.modules })
          return listing
        case .wrongParameters, .functionNotSupported: refusal = response.status
        default: throw response.status.refusal(of: "GET STATUS")
        }
      }
    }
    throw refusal.refusal(of: "GET STATUS")
  }
}

extension CardChannel {
  /// More pages than any card's registry fills; it ends a card's endless `6310`.
  private static let pageLimit = 1024

  /// GET STATUS with all its pages joined, since an entry can straddle two, and the last page's status.
  func statusPages(p1: UInt8, p2: UInt8, data query: Bytes) throws -> ResponseAPDU {
    var data = Bytes()
    for page in 0..<Self.pageLimit {
      let response = try transmit(
        CommandAPDU(
          cla: 0x80, ins: 0xF2, p1: p1, p2: p2 | (page == 0 ? 0 : 1), data: query, expectedLength: 256))
      data += response.data
      if response.status != .moreData { return ResponseAPDU(data: data, status: response.status) }
    }
    throw SeshellError(.invalidResponse, "The card's registry does not end. Reset the card and try again.")
  }
}
