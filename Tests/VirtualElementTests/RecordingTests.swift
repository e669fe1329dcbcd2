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
    let sessionKeys: [String: String?]?
    let challengeAid: String?
    let diversification: [String: String]?
    let exchanges: [Exchange]?
  }

  @Test func theCardSideMatchesEveryRecording() throws {
    let all: [Recording] = try Fixtures.vectors("secure-channel.json")
    let usable = all.filter { $0.scp != "11" && $0.exchanges?.isEmpty == false }
    #expect(usable.count >= 22)
    for recording in usable { try play(recording) }
  }

  @Test func diversificationMatchesEveryRecording() throws {
    let all: [Recording] = try Fixtures.vectors("secure-channel.json")
    let diversified = all.filter { $0.diversification != nil }
    #expect(diversified.count >= 5)
    for recording in diversified {
      let fields = recording.diversification ?? [:]
      let method = try #require(VirtualCard.Profile.Diversification(rawValue: fields["method"] ?? ""))
      let master = try Secret(Bytes(hex: #require(fields["masterKey"] ?? fields["master_key"])))
      for (identifier, name) in zip(1...UInt8(3), ["enc", "mac", "dek"]) {
        let key = try method.cardKey(
          master: master, identifier: identifier, data: Bytes(hex: fields["kdd"] ?? ""))
        #expect(key.withBytes(\.hex) == recording.staticKeys?[name], "\(recording.id)")
      }
    }
  }

  /// The recording lacks the card's private keys, so it pins only the secure messaging that follows.
  @Test func scp11ChainsItsMACsFromTheReceipt() throws {
    let all: [Recording] = try Fixtures.vectors("secure-channel.json")
    let recording = try #require(all.first { $0.id == "scp11a-p256-aes128" })
    let exchanges = try #require(recording.exchanges)
    let keys = try ["enc", "mac", "dek", "rmac"].map {
      try SymmetricKey(.aes, Secret(Bytes(hex: #require(recording.sessionKeys?[$0] ?? nil))))
    }
    let scheme = SCP03(
      session: ChannelKeys(enc: keys[0], mac: keys[1], dek: keys[2]), responseMAC: keys[3],
      chainingValue: try Bytes(hex: #require(exchanges[0].wireResponse)).dropLast(2).suffix(16), macLength: 8)
    var channel = SecureChannel(scheme, level: SecurityLevel(rawValue: 0xB3))
    #expect(
      try channel.unwrap(CommandAPDU(bytes: Bytes(hex: #require(exchanges[1].wireCommand)))).data.hex
        == "4F00")
    let response = try ResponseAPDU(bytes: Bytes(hex: #require(exchanges[1].plainResponse)))
    #expect(try channel.wrap(response).hex + "9000" == exchanges[1].wireResponse)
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
      let (challenge, end) = (Bytes(answer[13..<13 + host.count]), 13 + 2 * host.count)
      var options: ChannelOptions = host.count == 16 ? .s16 : []
      if recording.i?.first == "7" { options.insert(.pseudoRandom) }
      if let aid = recording.challengeAid {
        let counter = Int(answer[end..<end + 3].bigEndianValue)
        #expect(
          try SCP03.challenge(keys, counter: counter, aid: AID(hex: aid), length: host.count) == challenge,
          "\(recording.id)")
      }
      scheme = try SCP03(keys, hostChallenge: host, cardChallenge: challenge, options: options)
      #expect(scheme.greeting[...] == answer[11..<end], "\(recording.id)")
    } else if recording.scp == "01" {
      scheme = try SCP01(keys, hostChallenge: host, cardChallenge: Bytes(answer[12..<20]))
      #expect(scheme.greeting[...] == answer[11..<28], "\(recording.id)")
    } else {
      let (counter, challenge) = (UInt16(answer[12..<14].bigEndianValue), Bytes(answer[14..<20]))
      if let aid = recording.challengeAid {
        #expect(
          try SCP02.challenge(keys, counter: counter, aid: AID(hex: aid)) == challenge, "\(recording.id)")
      }
      scheme = try SCP02(
        keys, counter: counter, hostChallenge: host, cardChallenge: challenge, options: .responseMAC)
      #expect(scheme.greeting[...] == answer[11..<28], "\(recording.id)")
    }
    guard exchanges.count > 1 else { return }
    var channel = SecureChannel(scheme, keyVersion: 1)
    _ = try channel.authenticate(command(exchanges[1].wireCommand))
    for exchange in exchanges.dropFirst(2) {
      let plain = try command(exchange.plainCommand)
      guard exchange.wireCommand != nil else {
        // Only the clear command was logged, and it is all that SCP02's R-MAC needs.
        var scheme = scheme
        _ = try scheme.open(command(exchanges[1].wireCommand), number: 0, isEncrypted: false)
        let response = try ResponseAPDU(bytes: Bytes(hex: #require(exchange.plainResponse)))
        let sealed = try scheme.seal(response, to: plain, number: 1, level: .responseMAC)
        #expect(sealed.hex + "9000" == exchange.wireResponse, "\(recording.id)")
        continue
      }
      let opened = try channel.unwrap(command(exchange.wireCommand))
      #expect(opened.header == plain.header && opened.data == plain.data, "\(recording.id)")
      guard let clear = exchange.plainResponse else { continue }
      let response = try ResponseAPDU(bytes: Bytes(hex: clear))
      let (sealed, recorded) = try (channel.wrap(response), Bytes(hex: #require(exchange.wireResponse)))
      if recording.i == "71", response.data.count < 16 {
        // These mocks pad a short answer to two blocks, where GlobalPlatform 2.3.1, B.2.3, stops at one.
        #expect(sealed.count == 32 && recorded.starts(with: sealed.prefix(16)), "\(recording.id)")
      } else {
        #expect(sealed + response.bytes.suffix(2) == recorded, "\(recording.id)")
      }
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
      path: folder.path + "/card")
    try store.create(CardRegistry(profile, serial: []))
    let card = try store.load(randomness: Randomness { _ in Bytes(answer[13..<21]) })
    if recording.scp == "02" {
      // The recorded challenge was derived from another issuer domain's AID, so the handshake is set up here.
      let keys = try #require(card.registry[domain: card.registry.issuer].keySets[0].channelKeys)
      let host = try CommandAPDU(bytes: Bytes(hex: #require(exchanges[0].wireCommand))).data
      let scheme = try SCP02(
        keys, counter: UInt16(answer[13]), hostChallenge: host, cardChallenge: Bytes(answer[14..<20]),
        options: [])
      let session = Session(.wired, number: 0)
      session.secureChannel = SecureChannel(scheme, keyVersion: 0xFF)
      for exchange in exchanges.dropFirst() {
        let command = try CommandAPDU(bytes: Bytes(hex: #require(exchange.wireCommand)))
        #expect(
          try SecurityDomain(card: card, session: session, entry: card.registry.builtIn[0]).process(command)
            .bytes.hex == exchange.wireResponse)
      }
    } else {
      for (index, exchange) in exchanges.enumerated() {
        let response = try card.transmit(Bytes(hex: #require(exchange.wireCommand)), on: .wired).hex
        // The first answer starts with the card's own diversification data.
        #expect(
          response.dropFirst(index == 0 ? 20 : 0) == exchange.wireResponse?.dropFirst(index == 0 ? 20 : 0))
      }
    }
    #expect(card.registry[domain: card.registry.issuer].keySets.map(\.version) == [1])
  }
}
