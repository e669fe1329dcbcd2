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
    ], example: "gp put-keys site")

  let name: String
  let version: UInt8?
  let adds: Bool
  let algorithm: SymmetricKey.Algorithm?

  init(_ invocation: Invocation) throws {
    (name, adds) = (invocation[0], invocation.has("add"))
    try KeyRing.validate(name)
    version = try invocation.byte("new-version", in: 0x01...0x6F)
    algorithm = try invocation.choice("type") { ["aes": .aes, "des": .des][$0] }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    _ = try KeyRing(keystore: workspace.keystore).keySet(name)
    let (card, newVersion) = try workspace.asOwner { owner in
      let card = owner.card.identity.text
      if let secure = owner.access.channel.secureChannel, algorithm ?? secure.algorithm != secure.algorithm,
        !adds || secure.keyVersion > 0x7F
      {
        try owner.requireIdentity(
          because:
            "The \(secure.protocolName) keys would go. If the card cannot use the new kind, nobody can manage it again."
        )
      }
      try owner.user.requireConsent(
        to: adds ? "add the key set \(name) to card \(card)" : "replace the keys of card \(card) with \(name)"
      )
      // From here on, what --keys named may be gone, and the registry knows better.
      if owner.user.settings.access.scp11 == nil {
        workspace.retiredKeys = owner.user.settings.access.keys ?? workspace.retiredKeys
      }
      return (
        card,
        try owner.access.putKeys(name, on: owner.card, version: version, adding: adds, algorithm: algorithm)
      )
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
    ], example: "gp put-key dap --id 01 --version 73 --sd A000000151000001")

  let label: String
  let id: UInt8
  let placement: KeyPlacement
  let isPrivate: Bool

  init(_ invocation: Invocation) throws {
    let version = try invocation.required(invocation.byte("version"), "version")
    (label, id, isPrivate) = (
      try invocation.keyLabel(), try invocation.byte("id", in: 0x00...0x7F) ?? 0x01, invocation.has("private")
    )
    placement = KeyPlacement(version: version, replacing: invocation.has("replace") ? version : nil)
    guard id > 3 || version >= 0x70 else {
      throw Self.signature.misuse(
        "That place is a secure channel's, whose keys only `gp put-keys` changes, so that they are remembered."
      )
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let key = isPrivate ? try workspace.secretKey(label) : try workspace.verificationKey(label)
    let certificate = try workspace.keystore.record(label).certificate
    try workspace.asOwner { owner in
      let secure = owner.access.channel.secureChannel
      guard secure?.keyVersion != 0xFF || owner.user.settings.access.isForced else {
        throw SeshellError(
          .conditionsNotSatisfied,
          "Some cards drop their factory keys when any key is added. Run `gp put-keys` first, or add --force."
        )
      }
      if placement.replaced != nil {
        try owner.user.requireConsent(to: "replace key \(id.hex), version \(placement.version.hex)")
      }
      try owner.access.noteUse(of: label, version: placement.version, on: owner.card)
      try owner.domain.putKey(key, id: id, at: placement)
      guard id == SCP11.authorityKeyID, !certificate.isEmpty,
        let identifier = try Certificate(encoded: certificate).subjectKeyIdentifier
      else { return }
      try owner.access.channel.storeAuthorityIdentifier(identifier, version: placement.version)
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
    options: placeOptions, example: "gp put-certificates card-key --id 13 --version 01")

  let labels: [String]
  let id: UInt8
  let version: UInt8

  init(_ invocation: Invocation) throws {
    labels = invocation.operands.map(\.text)
    (id, version) = (
      try invocation.required(invocation.byte("id"), "id"),
      try invocation.required(invocation.byte("version"), "version")
    )
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let certificates = try labels.map { try workspace.keystore.certificate($0).der() }
    try workspace.asOwner {
      try $0.access.channel.storeCertificates(certificates, keyID: id, version: version)
    }
    return Report(
      ["id": .text(id.hex), "keyVersion": .text(version.hex)],
      lines: ["Stored the certificates of key \(id.hex), version \(version.hex)."])
  }
}

struct DeleteCardKeys: Command {
  static let signature = Signature(
    "gp delete-keys", ["VERSION"], summary: "Delete all the card's keys of a version, or one of them",
    options: [.init("id", "HEX", "Only the key with this identifier")])

  let version: UInt8
  let id: UInt8?

  init(_ invocation: Invocation) throws {
    guard let version = UInt8(invocation[0], radix: 16), version != 0 else {
      throw Self.signature.misuse("A key version is 01 to FF, in hex.")
    }
    (self.version, id) = (version, try invocation.byte("id", in: 0x00...0x7F))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.asOwner { try Self.delete(version: version, id: id, as: $0) }
  }

  static func delete(version: UInt8, id: UInt8?, as owner: Owner) throws -> Report {
    let what = (id.map { "key \($0.hex) of " } ?? "") + "key version \(version.hex)"
    // SCP11's keys may share a version with a key set, whose keys are 01 to 03.
    let spares = id.map { ($0 > 3) == (owner.access.channel.secureChannel?.symmetric != nil) } ?? false
    if version == 0x73,
      (try? owner.domain.status(of: .application))?.entries.first(where: { $0.aid == owner.domain.aid })?
        .privileges.contains(.mandatedDAP) != false
    {
      try owner.requireIdentity(
        because: "If this domain has Mandated DAP, nothing can be loaded on the card without its key.")
    } else if !spares, try !owner.access.provesAnotherWayIn(than: version, on: owner.card) {
      try owner.requireIdentity(
        because:
          "No other key set is known to reach \(owner.domain.aid), so without \(what) nobody can manage it again."
      )
    } else {
      try owner.user.requireConsent(to: "delete \(what) from the card")
    }
    try owner.access.deleteKeys(version: version, id: id, on: owner.card)
    return Report(["keyVersion": .text(version.hex), "id": .optional(id?.hex)], lines: ["Deleted \(what)."])
  }
}
