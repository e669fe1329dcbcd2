import CardManagement
import Credentials
import Cryptography
import GlobalPlatform
import Scripting
import Support

struct PutKeys: Command {
  static let signature = Signature(
    "gp put-keys", ["LABEL"],
    summary: "Replace the card's key set with one from the keystore, and remember it for this card",
    options: [
      .init(
        "new-version", "HEX",
        "The new set's version, 01 to 6F; by default the old one, or the lowest that is free"),
      .init("add", nil, "Keep the present set beside it; a factory set, FF, goes anyway"),
      .init("type", "aes|des", "The keys' algorithm; by default the secure channel's"),
    ], example: "gp put-keys site"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    effects.keySet = invocation.operands[0]
    if invocation.has("add") {
      effects.question = Effects.Question("gp put-keys --add", "adds a key set")
    } else {
      effects.question = Effects.Question("gp put-keys", "replaces the keys")
      effects.replacesCardKeys = !invocation.has("sd")
    }
  }

  let name: String
  let version: UInt8?
  let adds: Bool
  let algorithm: SymmetricKey.Algorithm?

  init(_ invocation: Invocation) throws {
    name = invocation[0]
    adds = invocation.has("add")
    try KeyRing.validate(name)
    version = try invocation.byte("new-version", in: KeyVersion.ofKeySets)
    algorithm = try invocation.choice("type") { ["aes": .aes, "des": .des][$0] }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    _ = try KeyRing(keystore: workspace.keystore).keySet(name)
    let settings = workspace.user.settings.access
    let (card, newVersion) = try workspace.managingCard { manager in
      let placed = try manager.putKeys(name, version: version, adding: adds, algorithm: algorithm) {
        // From here on, what --keys named may be gone, and the registry knows better.
        if settings.scp11 == nil, let named = settings.keys { workspace.retiredKeys = named }
      }
      return (manager.card.identity.text, placed)
    }
    return Report(
      ["card": .text(card), "label": .text(name), "keyVersion": .text(newVersion.hex)],
      lines: ["Card \(card) now has the key set \(name), as version \(newVersion.hex)."])
  }
}

private let placeOptions: [Signature.Option] = [
  .init(
    "id", "HEX",
    "The key's identifier: 01 for DAP, tokens and receipts; for SCP11, 10 the host's CA, 11 SCP11a, 13 SCP11b"
  ),
  .init("version", "HEX", "The key's version: 70 verifies tokens, 71 signs receipts, 73 verifies DAP"),
]

struct PutKey: Command {
  static let signature = Signature(
    "gp put-key", ["LABEL"], summary: "Put one key on the card; of an EC or RSA key, the public part",
    options: placeOptions + [
      .init("private", nil, "Put an EC key's private part, as SCP11 needs for the card's own key"),
      .init("replace", nil, "Replace the key that has this identifier and version"),
    ], example: "gp put-key dap --id 01 --version 73 --sd A000000151000001"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    if invocation.has("replace") {
      effects.question = Effects.Question("gp put-key --replace", "replaces a key")
    }
  }

  let label: String
  let id: UInt8
  let placement: KeyPlacement
  let isPrivate: Bool

  init(_ invocation: Invocation) throws {
    let version = try invocation.required(invocation.byte("version"), "version")
    label = try invocation.keyLabel()
    id = try invocation.byte("id", in: 0x00...0x7F) ?? 0x01
    isPrivate = invocation.has("private")
    placement = KeyPlacement(version: version, replacing: invocation.has("replace") ? version : nil)
    guard !CardManager.isOfKeySet(id: id, version: version) else {
      throw Self.signature.misuse(
        "That place is a secure channel's, whose keys only `gp put-keys` changes, so that they are remembered."
      )
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let key = isPrivate ? try workspace.secretKey(label) : try workspace.verificationKey(label)
    let encoded = try workspace.keystore.record(label).certificate
    let certificate = encoded.isEmpty ? nil : try Certificate(encoded: encoded)
    try workspace.managingCard {
      try $0.putKey(key, label: label, certificate: certificate, id: id, at: placement)
    }
    return Report(
      ["label": .text(label), "id": .text(id.hex), "keyVersion": .text(placement.version.hex)],
      lines: ["The card has \(label) as key \(id.hex), version \(placement.version.hex)."])
  }
}

struct PutCertificates: Command {
  static let signature = Signature(
    "gp put-certificates", ["LABEL..."],
    summary: "Store the certificates of one of the card's SCP11 keys, that key's own last",
    options: placeOptions, example: "gp put-certificates card-key --id 13 --version 01"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    effects.hexUse = .cardData
  }

  let labels: [String]
  let id: UInt8
  let version: UInt8

  init(_ invocation: Invocation) throws {
    labels = invocation.operands.map(\.text)
    id = try invocation.required(invocation.byte("id"), "id")
    version = try invocation.required(invocation.byte("version"), "version")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let certificates = try labels.map { try workspace.keystore.certificate($0).der() }
    try workspace.managingCard {
      try $0.putCertificates(certificates, keyID: id, version: version)
    }
    return Report(
      ["id": .text(id.hex), "keyVersion": .text(version.hex)],
      lines: ["Stored the certificates of key \(id.hex), version \(version.hex)."])
  }
}

struct DeleteCardKeys: Command {
  static let signature = Signature(
    "gp delete-keys", ["VERSION"], summary: "Delete all the card's keys of a version, or one of them",
    options: [.init("id", "HEX", "Only the key with this identifier")]
  ).declaring { effects, invocation in
    effects.question = Effects.Question("gp delete-keys", "deletes keys")
    effects.deletion = invocation.withTarget
  }

  let version: UInt8
  let id: UInt8?

  init(_ invocation: Invocation) throws {
    guard let version = UInt8(invocation[0], radix: 16), version != 0 else {
      throw Self.signature.misuse("A key version is 01 to FF, in hex.")
    }
    self.version = version
    id = try invocation.byte("id", in: 0x00...0x7F)
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.managingCard { try Self.delete(version: version, id: id, by: $0) }
  }

  static func delete(version: UInt8, id: UInt8?, by manager: CardManager) throws -> Report {
    let what = try manager.deleteKeys(version: version, id: id)
    return Report(["keyVersion": .text(version.hex), "id": .optional(id?.hex)], lines: ["Deleted \(what)."])
  }
}
