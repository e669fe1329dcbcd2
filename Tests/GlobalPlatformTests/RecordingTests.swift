import Cryptography
import GlobalPlatform
import ISO7816
import Support
import TestSupport
import Testing

/// A secure channel that someone else recorded.
struct Recording: Decodable {
  struct Keys: Decodable {
    let enc: String
    let mac: String
    let dek: String
  }

  struct Exchange: Decodable {
    let plainCommand: String?
    let wireCommand: String?
    let wireResponse: String?
    let plainResponse: String?
  }

  struct Diversification: Decodable {
    let method: String
    let masterKey: String
    let kdd: String
  }

  struct PutKey: Decodable {
    let exchange: Int
    let newKeys: [String]
  }

  struct SCP11Keys: Decodable {
    let oceStaticPrivate: String
    let oceEphemeralPrivate: String
    let sdStaticPublic: String
  }

  let id: String
  let challengeAid: String?
  let scp11: SCP11Keys?
  let scp: String
  let securityLevel: String?
  let staticKeys: Keys?
  let diversification: Diversification?
  let hostChallenge: String?
  let putKey: PutKey?
  let exchanges: [Exchange]

  static func all() throws -> [Recording] { try Fixtures.vectors("secure-channel.json") }

  static func named(_ id: String) throws -> Recording { try #require(all().first { $0.id == id }) }

  func keySet() throws -> KeySet {
    let keys = try #require(staticKeys)
    return try KeySet([keys.enc, keys.mac, keys.dek].map { Secret(try Bytes(hex: $0)) })
  }

  /// Opens a channel against the recorded answers, which then go on in `card.answers`.
  func open(keys: KeySet? = nil) throws -> (CardChannel, ScriptedTransport) {
    let challenge = try Bytes(hex: #require(hostChallenge))
    // A card in S16 mode first refuses the usual 8-byte challenge.
    let refusals = challenge.count == 16 ? ["6700"] : []
    let card = ScriptedTransport(refusals + [try #require(exchanges[0].wireResponse), "9000"])
    let channel = CardChannel(card, randomness: Randomness { Bytes(challenge.prefix($0)) })
    channel.options.keyVersion = try Bytes(hex: #require(exchanges[0].wireCommand))[2]
    channel.options.level = try securityLevel.map(SecurityLevel.init(parsing:))
    try channel.openSecureChannel([CandidateKeys(name: "recorded", keys: keys ?? keySet())])
    return (channel, card)
  }
}

@Suite(.enabled(if: Fixtures.shouldRunVectors, "The recordings in ../shared/vectors are absent."))
struct RecordingTests {
  @Test func everySCP01ToSCP03RecordingPassesByteForByte() throws {
    let recordings = try Recording.all().filter { $0.scp != "11" && $0.exchanges.count > 1 }
    #expect(recordings.count == 21)
    for recording in recordings {
      let (channel, card) = try recording.open()
      // Tools differ on sending Le with INITIALIZE UPDATE.
      let initialize = try #require(recording.exchanges[0].wireCommand)
      #expect([initialize, initialize + "00"].contains(card.sent.dropLast().last), "\(recording.id)")
      #expect(card.sent.last == recording.exchanges[1].wireCommand, "\(recording.id)")
      for exchange in recording.exchanges.dropFirst(2) {
        // Where only the command was recorded, an error, which has no R-MAC, stands in for the answer.
        card.answers = [exchange.wireResponse ?? "6A88"]
        let command = try CommandAPDU(bytes: Bytes(hex: #require(exchange.plainCommand)))
        let response = try #require(try? channel.transmit(command), "\(recording.id)")
        // Some recorded hosts leave out the Le that an R-MAC calls for.
        let isDueMAC = channel.secureChannel?.level.contains(.responseMAC) == true
        let addedLe = isDueMAC && command.expectedLength == nil ? "00" : ""
        if let wire = exchange.wireCommand { #expect(card.sent.last == wire + addedLe, "\(recording.id)") }
        if let plain = exchange.plainResponse { #expect(response.bytes.hex == plain, "\(recording.id)") }
      }
    }
  }

  @Test func theSCP11aRecordingPassesByteForByte() throws {
    let recording = try Recording.named("scp11a-p256-aes128")
    let keys = try #require(recording.scp11)
    func open(cardKey: PublicKey) throws -> (CardChannel, ScriptedTransport) {
      let card = ScriptedTransport(recording.exchanges.compactMap(\.wireResponse))
      let own = try [keys.oceStaticPrivate, keys.oceEphemeralPrivate].map {
        try PrivateKey(curve: .p256, scalar: Secret(Bytes(hex: $0)))
      }
      let channel = CardChannel(card)
      try channel.openSecureChannel(
        SCP11(cardKey: cardKey, host: (own[0], []), keyVersion: 3, ephemeral: own[1]))
      return (channel, card)
    }
    let (channel, card) = try open(cardKey: PublicKey(point: Bytes(hex: keys.sdStaticPublic)))
    let response = try channel.transmit(
      CommandAPDU(bytes: Bytes(hex: #require(recording.exchanges[1].plainCommand))))
    let recorded = recording.exchanges.compactMap(\.wireCommand)
    // The recorded host left out the Le that an R-MAC calls for.
    #expect(card.sent == [recorded[0], recorded[1] + "00"])
    #expect(response.bytes.hex == recording.exchanges[1].plainResponse)
    #expect(errorCode { try open(cardKey: PrivateKey(generating: .p256).publicKey) } == .wrongKey)
  }

  @Test func pseudoRandomChallengesAreRecomputed() throws {
    let recordings = try Recording.all().filter { $0.challengeAid != nil }
    #expect(recordings.count == 12)
    for recording in recordings {
      let handshake = try #require(recording.open().0.secureChannel?.symmetric?.handshake)
      let aid = try Bytes(hex: #require(recording.challengeAid))
      #expect(try handshake.isPseudoRandom(keys: recording.keySet(), aid: aid), "\(recording.id)")
      #expect(try !handshake.isPseudoRandom(keys: recording.keySet(), aid: aid + [1]), "\(recording.id)")
    }
  }

  @Test func aRecordedCardOpensFromItsMasterKey() throws {
    let recording = try Recording.named("scp02-emv-handshake")
    #expect(errorCode { try recording.open(keys: .test()) } == .wrongKey)
    #expect(try recording.open(keys: KeySet.test().diversifying(.emv)).1.sent.count == 2)
  }

  @Test func masterKeysDiversifyAsOtherToolsDo() throws {
    let recordings = try Recording.all().filter { $0.diversification != nil }
    #expect(recordings.count == 5)
    for recording in recordings {
      let rule = try #require(recording.diversification)
      let master = try KeySet(
        [Secret(Bytes(hex: rule.masterKey))], diversification: .init(rawValue: rule.method))
      #expect(try master.diversified(with: Bytes(hex: rule.kdd)) == recording.keySet(), "\(recording.id)")
    }
  }

  @Test(arguments: ["scp02-03-install", "scp03-aes128-33-random"])
  func aWrongKeyIsNeverTriedOnTheCard(id: String) throws {
    let recording = try Recording.named(id)
    let card = ScriptedTransport([try #require(recording.exchanges[0].wireResponse), "9000"])
    let challenge = try Bytes(hex: #require(recording.hostChallenge))
    let channel = CardChannel(card, randomness: Randomness { _ in challenge })
    #expect(
      errorCode { try channel.openSecureChannel([CandidateKeys(name: "k", keys: KeySet([Secret(0..<16)]))]) }
        == .wrongKey)
    #expect(card.sent.count == 1)
    #expect(!card.isExclusive)
  }

  @Test(arguments: ["scp02-13-rmac", "scp03-aes128-33-random", "scp03-aes128-11-euicc"])
  func aChangedAnswerEndsTheChannelAndNothingGoesOutInTheClear(id: String) throws {
    let recording = try Recording.named(id)
    let (channel, card) = try recording.open()
    #expect(card.isExclusive)
    var answer = try Bytes(hex: #require(recording.exchanges[2].wireResponse))
    answer[0] ^= 1
    card.answers = [answer.hex, "9000"]
    let command = try CommandAPDU(bytes: Bytes(hex: #require(recording.exchanges[2].plainCommand)))
    #expect(errorCode { try channel.transmit(command) } == .invalidResponse)
    #expect(errorCode { try channel.transmit(command) } == .invalidSessionState)
    #expect(card.answers == ["9000"])
    #expect(!card.isExclusive)
  }

  /// Replays up to the recorded PUT KEY, and returns the one that `replaceKeys` sends in its place.
  private func putKey(_ recording: Recording) throws -> String? {
    let put = try #require(recording.putKey)
    let challenge = try Bytes(hex: #require(recording.hostChallenge))
    let card = ScriptedTransport([
      "6F0A8408A0000000030000009000", try #require(recording.exchanges[0].wireResponse), "9000",
    ])
    let domain = try SecurityDomain(on: CardChannel(card, randomness: Randomness { _ in challenge }))
    domain.channel.options.level = []
    let secure = try domain.channel.openSecureChannel([CandidateKeys(name: "k", keys: recording.keySet())])
    card.answers = [try #require(recording.exchanges[put.exchange].plainResponse)]
    let keys = try KeySet(put.newKeys.map { Secret(try Bytes(hex: $0)) }).keys(secure.algorithm)
    try domain.putKeySet(keys, at: KeyPlacement(version: 1, replacing: secure.keyVersion))
    return card.sent.last
  }

  @Test func putKeyForDESMatchesTheRecording() throws {
    let recording = try Recording.named("scp02-00-put-key-des")
    #expect(try putKey(recording) == recording.exchanges[3].plainCommand)
  }

  @Test func putKeyForAESHasTheRecordedCryptogramsBehindTheirClearLength() throws {
    let recording = try Recording.named("scp03-33-put-key-aes-v01")
    let recorded = try CommandAPDU(bytes: Bytes(hex: #require(recording.exchanges[2].plainCommand))).data
    let blocks = (0..<3).map { "881110" + recorded.dropFirst(3 + 22 * $0).prefix(20).hex }
    #expect(try putKey(recording) == "80D800814601" + blocks.joined() + "00")
  }
}
