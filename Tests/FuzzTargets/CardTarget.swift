import Cryptography
import GlobalPlatform
import ISO7816
import Support
import TestSupport
import VirtualElement

private func openCard(in folder: TemporaryFolder) throws -> VirtualCard {
  try VirtualCard(path: folder.path + "/card.db", name: "virtual", randomness: .fixed, lockWait: 0)
}

private func authenticate(to card: VirtualCard) throws -> SecurityDomain {
  let domain = try SecurityDomain(on: CardChannel(card.wired, randomness: .fixed))
  try domain.channel.openWithTestKeys(level: 0)
  return domain
}

/// The file of a card with one applet.
private let template = Result {
  let folder = try TemporaryFolder()
  try authenticate(to: openCard(in: folder)).add(Material.package("Echo"))
  return try withExtendedLifetime(folder) { try Files.read(folder.path + "/card.db", limit: 1 << 24) }
}

/// Commands that change a card, each run as the host sends it.
private func changes() throws -> [[Bytes]] {
  let (card, echo) = (try TappedCard(), try Material.package("Echo"))
  try card.authenticated().add(echo)
  let (applet, second) = (echo.appletAIDs[0], AID(rid: 0xF0_0000_0001, pix: [1]))
  let runs: [(SecurityDomain) throws -> Void] = [
    { domain in
      _ = try domain.perform(
        .install(
          second, module: applet, loadFile: echo.packageAID,
          parameters: InstallParameters(system: ContactlessRegistry.installParameters(head: applet))))
      _ = try domain.perform(.update(second, privileges: [], parameters: []))
      _ = try domain.perform(.extradite(second, from: domain.aid, to: domain.aid))
      _ = try domain.perform(.delete(second))
    },
    { try $0.set(applet, locked: true, withAssociated: false) },
    { try $0.set(applet, locked: false, withAssociated: false) },
    { try ContactlessRegistry(on: $0.channel)?.set([applet], activated: true) },
    { _ = try $0.channel.storeData(TLV(0x45, [1, 2]).bytes, format: .tlv, name: "data") },
    { _ = try $0.channel.select(applet.bytes) },
    { _ = try $0.perform(.personalize(applet)) },
    { try $0.putKeySet(KeySet.test().keys(.aes), at: KeyPlacement(version: 1, replacing: nil)) },
    { try $0.deleteKeys(version: 2, id: nil) },
  ]
  return try runs.map { run in
    // A command that this card refuses is a seed all the same.
    try refusal { try run(card.authenticated()) }
    return card.exchanges.map(\.command)
  }
}

extension FuzzTarget {
  /// Commands to a virtual card whose owner has authenticated. An empty frame changes the interface.
  static let card = FuzzTarget("card") {
    try (HostOperation.recordings().map { $0.map(\.command) } + changes()).map { Bytes(frames: $0) }
  } body: { input in
    try surely("the card answers every command, and opens afterwards") {
      let folder = try TemporaryFolder()
      try folder.write(template.get(), as: "card.db")
      do {
        let card = try openCard(in: folder)
        _ = try authenticate(to: card)
        var (near, far) = (card.wired, card.contactless)
        for frame in input.frames.prefix(32) {
          if frame.isEmpty { swap(&near, &far) }
          _ = try ResponseAPDU(bytes: near.transmit(frame))
        }
      }
      try withExtendedLifetime(folder) { _ = try openCard(in: folder) }
    }
  }
}
