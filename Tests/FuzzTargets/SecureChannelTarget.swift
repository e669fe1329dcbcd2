import Cryptography
import GlobalPlatform
import ISO7816
import Support
import TestSupport
import VirtualElement

/// A genuine session with a virtual card, against which changed answers are judged.
private struct Genuine {
  let level: UInt8
  let answers: [Bytes]
  let plain: [ResponseAPDU]

  static let all = Result {
    try [
      Genuine(.scp03, level: 0x33), Genuine(.scp03, level: 0x11), Genuine(.scp03, level: 0x33, s16: true),
      Genuine(.scp02, level: 0x13), Genuine(.scp02, level: 0x03), Genuine(.scp01, level: 0x03),
    ]
  }

  init(_ scp: VirtualCard.Profile.SecureChannel, level: UInt8, s16: Bool = false) throws {
    var profile = VirtualCard.Profile()
    (profile.secureChannel, profile.usesS16) = (scp, s16)
    profile.offersResponseMAC = scp == .scp02
    let card = try TappedCard(profile)
    var plain: [ResponseAPDU] = []
    try Self.converse(with: card, level: level) { plain.append($0) }
    (self.level, answers, self.plain) = (level, card.exchanges.map(\.answer), plain)
  }

  static func converse(with card: any CardTransport, level: UInt8, each: (ResponseAPDU) throws -> Void) throws
  {
    let channel = CardChannel(card, randomness: .fixed)
    try channel.openWithTestKeys(level: level)
    _ = try channel.secureChannel?.symmetric?.handshake.isPseudoRandom(keys: .test(), aid: [])
    for tag: UInt8 in [0x66, 0x01, 0xE0] {
      try each(channel.transmit(CommandAPDU(cla: 0x80, ins: 0xCA, p2: tag, expectedLength: 256)))
    }
  }

  func judge(_ changed: [Bytes]) throws {
    // The host's challenge is fixed, so another session's answers are as genuine as this one's.
    var expected = try Self.all.get().map { $0.plain[...] }
    try Self.converse(with: ScriptedTransport(changed.map(\.hex)), level: level) { response in
      let genuine = expected.indices.map { expected[$0].popFirst() }
      // An error has no R-MAC, so anyone can forge a bare one.
      let isBareError = response.data.isEmpty && !response.status.isCompleted
      try require(
        level & 0x10 == 0 || genuine.contains(response) || isBareError, "R-MAC lets no forgery through")
    }
  }

  /// Gives `body` the right R-MAC, which no mutation would find, so that it reaches SCP03's decryption.
  func judge(authentic body: Bytes) throws {
    let card = ScriptedTransport(answers.map(\.hex))
    try Self.converse(with: card, level: level) { _ in }
    let commands = try card.sent.prefix(3).map { try CommandAPDU(bytes: Bytes(hex: $0)) }
    func sessionKey(_ constant: UInt8) throws -> SymmetricKey {
      let secret = try SymmetricKey(.aes, KeySet.test().mac).deriveInCounterMode(
        prefix: Bytes(repeating: 0, count: 11) + [constant, 0, 0, 128],
        suffix: commands[0].data + answers[0][13..<21], count: 16)
      return try SymmetricKey(.aes, secret)
    }
    let chain = try commands.dropFirst().reduce(Bytes(repeating: 0, count: 16)) {
      try sessionKey(6).cmac($0 + $1.header + [UInt8($1.data.count)] + $1.data.dropLast(8))
    }
    let mac = try sessionKey(7).cmac(chain + body + [0x90, 0x00]).prefix(8)
    try judgeDecryption(of: body, in: answers.prefix(2) + [body + mac + [0x90, 0x00]] + answers.dropFirst(3))
  }

  private func judgeDecryption(of body: Bytes, in answers: [Bytes]) throws {
    var first: ResponseAPDU?
    try Self.converse(with: ScriptedTransport(answers.map(\.hex)), level: level) { first = first ?? $0 }
    try require(
      body.isEmpty || (body.count.isMultiple(of: 16) && first?.data.count ?? .max < body.count),
      "only whole, padded blocks are decrypted")
  }
}

private func scp11Key(_ scalar: UInt8) throws -> PrivateKey {
  try PrivateKey(curve: .p256, scalar: Secret(Bytes(repeating: scalar, count: 32)))
}

private func judgeSCP11(_ answers: [Bytes]) throws {
  let channel = CardChannel(ScriptedTransport(answers.map(\.hex)))
  let scp11 = try SCP11(cardKey: scp11Key(1).publicKey, host: nil, keyVersion: 1, ephemeral: scp11Key(2))
  try require(try refusal { try channel.openSecureChannel(scp11) } != nil, "SCP11 needs the right receipt")
  try refusal { _ = try channel.certificates(keyID: 0x13, version: 1) }
}

extension FuzzTarget {
  /// The first byte picks a genuine session, the authentic answer or SCP11. The card's answers follow.
  static let secureChannel = FuzzTarget("secure-channel") {
    let sessions = try Genuine.all.get()
    let agreement = try TLV(0x5F49, scp11Key(3).publicKey.point()).bytes + TLV(0x86, Bytes(1...16)).bytes
    let store = TLV(0xBF21, TLV(0x30, []).bytes).bytes
    let inputs =
      sessions.map { Bytes(frames: $0.answers) }
      + [sessions[0].answers[2].dropLast(10), Bytes(frames: [agreement, store].map { $0 + [0x90, 0x00] })]
    return inputs.enumerated().map { [UInt8($0)] + $1 }
  } body: { input in
    let (sessions, rest) = (try surely("genuine sessions open", Genuine.all.get), Bytes(input.dropFirst()))
    switch Int(input.first ?? 0) % (sessions.count + 2) {
    case sessions.count: try sessions[0].judge(authentic: rest)
    case sessions.count + 1: try judgeSCP11(rest.frames)
    case let index: try sessions[index].judge(rest.frames)
    }
  }
}
