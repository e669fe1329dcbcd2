import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

/// Plays the card's part in sessions that other tools recorded.
@Suite(.enabled(if: Fixtures.shouldRunVectors, "The recordings are not beside the checkout."))
struct RecordingTests {
  struct Recording: Decodable {
    struct Exchange: Decodable {
      let plainCommand: String?
      let wireCommand: String?
      let wireResponse: String?
      let plainResponse: String?
    }

    let id: String
    let scp: String
    let i: String?
    let staticKeys: [String: String?]?
    let challengeAid: String?
    let exchanges: [Exchange]?
  }

  @Test func theCardSideMatchesEveryRecording() throws {
    let all: [Recording] = try Fixtures.vectors("secure-channel.json")
    // The card offers neither 16-byte MACs nor R-MAC under SCP02.
    let usable = all.filter {
      ["02", "03"].contains($0.scp) && $0.exchanges?.isEmpty == false && $0.i != "71"
        && $0.id != "scp02-13-rmac"
    }
    #expect(usable.count >= 16)
    for recording in usable { try play(recording) }
  }

  private func play(_ recording: Recording) throws {
    let exchanges = recording.exchanges ?? []
    func key(_ name: String) throws -> SymmetricKey {
      let hex = try #require(recording.staticKeys?[name] ?? nil)
      return try SymmetricKey(recording.scp == "03" ? .aes : .des, Secret(Bytes(hex: hex)))
    }
    func command(_ hex: String?) throws -> CommandAPDU { try CommandAPDU(bytes: Bytes(hex: #require(hex))) }
    let keys = try ChannelKeys(enc: key("enc"), mac: key("mac"), dek: key("dek"))
    let host = try command(exchanges[0].wireCommand).data
    let answer = try Bytes(hex: #require(exchanges[0].wireResponse))
    let scheme: any ChannelScheme
    if recording.scp == "03" {
      scheme = try SCP03(keys, hostChallenge: host, cardChallenge: Bytes(answer[13..<21]))
      #expect(scheme.greeting.dropFirst(2) == answer[13..<29], "\(recording.id)")
    } else {
      let (counter, challenge) = (UInt16(answer[12..<14].bigEndianValue), Bytes(answer[14..<20]))
      if let aid = recording.challengeAid {
        #expect(
          try SCP02.challenge(keys, counter: counter, aid: AID(hex: aid)) == challenge, "\(recording.id)")
      }
      scheme = try SCP02(keys, counter: counter, hostChallenge: host, cardChallenge: challenge)
      #expect(scheme.greeting[...] == answer[11..<28], "\(recording.id)")
    }
    guard exchanges.count > 1 else { return }
    var channel = SecureChannel(scheme, keyVersion: 1)
    _ = try channel.authenticate(command(exchanges[1].wireCommand))
    for exchange in exchanges.dropFirst(2) {
      let (opened, plain) = try (
        channel.unwrap(command(exchange.wireCommand)), command(exchange.plainCommand)
      )
      #expect(opened.header == plain.header && opened.data == plain.data, "\(recording.id)")
      guard let clear = exchange.plainResponse else { continue }
      let response = try ResponseAPDU(bytes: Bytes(hex: clear))
      #expect(
        try channel.wrap(response).hex + response.status.description == exchange.wireResponse,
        "\(recording.id)")
    }
  }

  /// These two start from the default keys, so a whole card can take the recorded bytes.
  @Test(arguments: ["scp02-00-put-key-des", "scp03-33-put-key-aes-v01"])
  func aWholeCardTakesARecordedKeyChange(id: String) throws {
    let all: [Recording] = try Fixtures.vectors("secure-channel.json")
    let recording = try #require(all.first { $0.id == id })
    let exchanges = recording.exchanges ?? []
    let answer = try Bytes(hex: #require(exchanges[0].wireResponse))
    var profile = VirtualCard.Profile()
    profile.secureChannel = recording.scp == "02" ? .scp02 : .scp03
    let folder = try TemporaryFolder()
    let store = try CardStore(
      path: folder.path + "/card", lock: CardLock(path: folder.path + "/card", name: "", wait: 0))
    try store.create(Registry(profile, serial: []))
    let card = try store.load(randomness: Randomness { _ in Bytes(answer[13..<21]) })
    if recording.scp == "02" {
      // The recorded challenge was derived from another issuer domain's AID, so the handshake is set up here.
      let keys = try #require(card.registry.keySets[0].channelKeys)
      let host = try CommandAPDU(bytes: Bytes(hex: #require(exchanges[0].wireCommand))).data
      let scheme = try SCP02(
        keys, counter: UInt16(answer[13]), hostChallenge: host, cardChallenge: Bytes(answer[14..<20]))
      let session = Session(.wired, wiredProtocol: .t1)
      session.secureChannel = SecureChannel(scheme, keyVersion: 0xFF)
      for exchange in exchanges.dropFirst() {
        let command = try CommandAPDU(bytes: Bytes(hex: #require(exchange.wireCommand)))
        #expect(
          try IssuerDomain(card: card, session: session).process(command).bytes.hex == exchange.wireResponse)
      }
    } else {
      for (index, exchange) in exchanges.enumerated() {
        let response = try card.transmit(Bytes(hex: #require(exchange.wireCommand)), on: .wired).hex
        // The first answer starts with the card's own diversification data.
        #expect(
          response.dropFirst(index == 0 ? 20 : 0) == exchange.wireResponse?.dropFirst(index == 0 ? 20 : 0))
      }
    }
    #expect(card.registry.keySets.map(\.version) == [1])
  }
}
