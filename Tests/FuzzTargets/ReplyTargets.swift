import Cryptography
import GlobalPlatform
import ISO7816
import Support
import TestSupport

/// What the host does with a selected issuer domain.
struct HostOperation {
  let run: @Sendable (SecurityDomain) throws -> Void

  static let all: [HostOperation] =
    [RegistryEntry.Kind.issuerDomain, .application, .loadFileWithModules].map { kind in
      HostOperation { _ = try $0.status(of: kind).entries.map { [$0.lifeCycleName] + $0.privileges.names } }
    } + [
      HostOperation { _ = try $0.identity().cplc?.hardware },
      HostOperation { _ = try $0.data(0x66).flatMap(RecognitionData.init(in:)) },
      HostOperation { _ = try $0.data(0x67).map(CardCapabilities.init) },
      HostOperation { _ = try $0.data(0xFF21).map(CardResources.init) },
      HostOperation { _ = try KeyInformation.all(in: $0.data(0xE0) ?? []).map(\.algorithm) },
      HostOperation { try $0.channel.closeLogicalChannel($0.channel.openLogicalChannel()) },
      HostOperation { domain in
        let library = try Material.package("Library")
        try domain.add(library)
        _ = try Receipt(answer: domain.perform(.delete(library.packageAID)))
      },
      HostOperation { _ = try ContactlessRegistry(on: $0.channel)?.entries() },
      HostOperation { _ = try SecurityDomain(on: $0.channel) },
    ]

  /// Each operation's exchanges with a virtual card.
  static func recordings() throws -> [[(command: Bytes, answer: Bytes)]] {
    let card = try TappedCard()
    try card.authenticated().add(Material.package("Echo"))
    return try all.map {
      try $0.run(card.authenticated())
      return card.exchanges
    }
  }
}

extension FuzzTarget {
  /// The first byte picks an operation, and with its top bit T=0. The card's answers follow.
  static let replies = FuzzTarget("replies") {
    try HostOperation.recordings().enumerated().map { [UInt8($0)] + Bytes(frames: $1.map(\.answer)) }
  } body: { input in
    let card = ScriptedTransport(["9000"] + Bytes(input.dropFirst()).frames.map(\.hex))
    let choice = input.first ?? 0
    card.transmissionProtocol = choice & 0x80 == 0 ? .t1 : .t0
    let domain = try SecurityDomain(on: CardChannel(card, randomness: .fixed), aid: SecurityDomain.usualAID)
    let failure = try refusal { try HostOperation.all.picked(by: [choice & 0x7F]).run(domain) }
    try require(!card.isExclusive, "the card is given back")
    for command in card.sent {
      _ = try surely("the host sends only well-formed commands") {
        try CommandAPDU(bytes: Bytes(hex: command))
      }
    }
    if let failure { throw failure }
  }
}
