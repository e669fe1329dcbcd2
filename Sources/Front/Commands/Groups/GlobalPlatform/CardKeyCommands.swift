import CardManagement
import Cryptography
import GlobalPlatform
import Keystore
import Scripting
import Support
import Workspace

struct PutKeys: Command {
  static let newVersion = Option.byte(
    "new-version", in: KeyVersion.ofKeySets,
    "The new set's version, 01 to 6F; by default the old one, or the lowest that is free")
  static let add = Option.flag("add", "Keep the present set beside it; a factory set, FF, goes anyway")
  static let algorithm = Option<SymmetricKey.Algorithm>.choice(
    "type", among: [("aes", .aes), ("des", .des)], "The keys' algorithm; by default the secure channel's")
  static let signature = Signature(
    "gp put-keys", ["LABEL"],
    summary: "Replace the card's key set with one from the keystore, and remember it for this card",
    options: [newVersion, add, algorithm], example: "gp put-keys site"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    effects.keySet = invocation.operands[0]
    if invocation.has(add) {
      effects.question = Effects.Question("gp put-keys --add", "adds a key set")
    } else {
      effects.question = Effects.Question("gp put-keys", "replaces the keys")
      effects.replacesCardKeys = !invocation.has(CommandOptions.domain)
    }
  }

  let name: String
  let version: UInt8?
  let adds: Bool
  let algorithm: SymmetricKey.Algorithm?

  init(_ invocation: Invocation) throws {
    name = invocation[0]
    adds = invocation.has(Self.add)
    try KeyRing.validate(name)
    version = try invocation[Self.newVersion]
    algorithm = try invocation[Self.algorithm]
  }

  func run(in context: Context) throws -> Report {
    // A missing key stops the command before the card is touched.
    _ = try KeyRing(keystore: context.keystore).keySet(name)
    return try context.workspace.managingCard { manager in
      let placed = try manager.putKeys(name, version: version, adding: adds, algorithm: algorithm) {
        context.workspace.retireNamedKeys()
      }
      let card = manager.card.identity.text
      return Report(
        ["card": .text(card), "label": .text(name), "keyVersion": .text(placed.hex)],
        lines: ["Card \(card) now has the key set \(name), as version \(placed.hex)."])
    }
  }
}

/// The options that say where on the card a key is.
private enum KeyPlace {
  /// That of the one key of a version for DAP, tokens or receipts.
  static let firstID: UInt8 = 0x01
  static let anyID: ClosedRange<UInt8> = 0x00...0x7F
  static let version = Option.byte(
    "version", in: 0x01...0x7F, "The key's version: 70 verifies tokens, 71 signs receipts, 73 verifies DAP")

  static func id(in range: ClosedRange<UInt8>) -> Option<UInt8> {
    Option.byte(
      "id", in: range,
      "The key's identifier: 01 for DAP, tokens and receipts; for SCP11, 10 the host's CA, 11 SCP11a, 13 SCP11b"
    )
  }
}

struct PutKey: Command {
  static let id = KeyPlace.id(in: KeyPlace.anyID)
  static let privatePart = Option.flag(
    "private", "Put an EC key's private part, as SCP11 needs for the card's own key")
  static let replace = Option.flag("replace", "Replace the key that has this identifier and version")
  static let signature = Signature(
    "gp put-key", ["LABEL"], summary: "Put one key on the card; of an EC or RSA key, the public part",
    options: [id, KeyPlace.version, privatePart, replace],
    example: "gp put-key dap --id 01 --version 73 --sd A000000151000001"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    if invocation.has(replace) {
      effects.question = Effects.Question("gp put-key --replace", "replaces a key")
    }
  }

  let label: String
  let id: UInt8
  let placement: KeyPlacement
  let isPrivate: Bool

  init(_ invocation: Invocation) throws {
    let version = try invocation.required(KeyPlace.version)
    label = try invocation.keyLabel()
    id = try invocation[Self.id] ?? KeyPlace.firstID
    isPrivate = invocation.has(Self.privatePart)
    placement = KeyPlacement(version: version, replacing: invocation.has(Self.replace) ? version : nil)
    guard !CardManager.isOfKeySet(id: id, version: version) else {
      throw Self.signature.misuse(
        "That place is a secure channel's, whose keys only `gp put-keys` changes, so that they are remembered."
      )
    }
  }

  func run(in context: Context) throws -> Report {
    let keystore = context.keystore
    let key = try isPrivate ? keystore.secretKey(label) : keystore.verificationKey(label)
    let encoded = try keystore.record(label).certificate
    let certificate = encoded.isEmpty ? nil : try Certificate(encoded: encoded)
    try context.workspace.managingCard { manager in
      try manager.putKey(key, label: label, certificate: certificate, id: id, at: placement)
    }
    return Report(
      ["label": .text(label), "id": .text(id.hex), "keyVersion": .text(placement.version.hex)],
      lines: ["The card has \(label) as key \(id.hex), version \(placement.version.hex)."])
  }
}

struct PutCertificates: Command {
  static let id = KeyPlace.id(in: 0x01...0x7F)
  static let signature = Signature(
    "gp put-certificates", ["LABEL..."],
    summary: "Store the certificates of one of the card's SCP11 keys, that key's own last",
    options: [id, KeyPlace.version], example: "gp put-certificates card-key --id 13 --version 01"
  ).declaring { effects, invocation in
    effects.keysPutOnCard = invocation.operands
    effects.hexUse = .cardData
  }

  let labels: [String]
  let id: UInt8
  let version: UInt8

  init(_ invocation: Invocation) throws {
    labels = invocation.operands.map(\.text)
    id = try invocation.required(Self.id)
    version = try invocation.required(KeyPlace.version)
  }

  func run(in context: Context) throws -> Report {
    let certificates = try labels.map { label in try context.keystore.certificate(label).der() }
    try context.workspace.managingCard { manager in
      try manager.putCertificates(certificates, keyID: id, version: version)
    }
    return Report(
      ["id": .text(id.hex), "keyVersion": .text(version.hex)],
      lines: ["Stored the certificates of key \(id.hex), version \(version.hex)."])
  }
}

struct DeleteCardKeys: Command {
  static let id = Option.byte("id", in: KeyPlace.anyID, "Only the key with this identifier")
  static let signature = Signature(
    "gp delete-keys", ["VERSION"], summary: "Delete all the card's keys of a version, or one of them",
    options: [id]
  ).declaring { effects, invocation in
    effects.question = Effects.Question("gp delete-keys", "deletes keys")
    effects.deletion = invocation.withTarget(narrowedBy: id)
  }

  let version: UInt8
  let id: UInt8?

  init(_ invocation: Invocation) throws {
    guard let version = UInt8(invocation[0], radix: 16), version != 0 else {
      throw Self.signature.misuse("A key version is 01 to FF, in hex.")
    }
    self.version = version
    id = try invocation[Self.id]
  }

  func run(in context: Context) throws -> Report {
    let what = try context.workspace.managingCard { manager in
      try manager.deleteKeys(version: version, id: id)
    }
    return Report(["keyVersion": .text(version.hex), "id": .optional(id?.hex)], lines: ["Deleted \(what)."])
  }
}
