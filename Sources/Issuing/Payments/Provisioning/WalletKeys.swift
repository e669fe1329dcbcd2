import Cryptography
import FoundationEssentials
import Keystore
import Support

/// The keys of the rehearsal wallet's server, under a test CA in the shape of Apple's. Each is made on first use.
struct WalletKeys {
  static let root = "wallet-root"
  /// The intermediate, which certifies the server and the devices. The Device bundle's script names it too.
  static let authority = "wallet-ca"
  static let server = "wallet-server"
  static let accounts = "wallet-accounts"
  private static let day: TimeInterval = 86400

  let keystore: Keystore
  let now: Date
  let notice: (String) -> Void

  /// The server's certificate, the intermediate and the root.
  func chain() throws -> [Certificate] {
    let signing = "critical,keyCertSign,cRLSign"
    let root = try provide(
      Self.root, under: nil, ["basicConstraints": "critical,CA:TRUE", "keyUsage": signing])
    let authority = try provide(
      Self.authority, under: Self.root,
      [
        "basicConstraints": "critical,CA:TRUE,pathlen:0", "keyUsage": signing, "subjectKeyIdentifier": "hash",
        WalletChain.intermediateMarker: "DER:0500",
      ])
    let server = try provide(
      Self.server, under: Self.authority,
      [
        "basicConstraints": "critical,CA:FALSE", "keyUsage": "critical,keyEncipherment,keyAgreement",
        WalletChain.leafMarker: "critical,DER:0500",
      ])
    guard try authority.objection(trusting: root, at: now) == nil, !server.isSelfIssued else {
      throw SeshellError(
        .untrustedChain,
        "The keys \(Self.root), \(Self.authority) and \(Self.server) do not make a valid chain now. "
          + "Delete all three, and they are made anew."
      )
    }
    return [server, authority, root]
  }

  func privateKey(_ label: String) throws -> PrivateKey {
    guard try has(label), case .privateKey(let key) = try keystore.key(label) else {
      throw SeshellError(
        .keyNotFound,
        "This keystore has no private key \(label)."
      ).advising(PaymentRemedy.useChallengeHome)
    }
    return key
  }

  /// A keyed digest. A plain hash of a card number or a code could be reversed by trying them all.
  func digest(_ text: String) throws -> String {
    try add(Self.accounts) { (try StoredKey(generating: .aes, bits: 256, randomness: .system), nil) }
    guard case .symmetric(let key) = try keystore.key(Self.accounts) else {
      throw SeshellError(
        .keyNotFound, "The key \(Self.accounts) is not an AES key. Delete it, and it is made anew.")
    }
    return try key.cmac(Bytes(text.utf8)).hex
  }

  func has(_ label: String) throws -> Bool {
    do {
      _ = try keystore.record(label)
      return true
    } catch ErrorCode.keyNotFound {
      return false
    }
  }

  private func provide(_ label: String, under issuer: String?, _ extensions: KeyValuePairs<String, String>)
    throws
    -> Certificate
  {
    try add(label) {
      let key = try PrivateKey(generating: .p256)
      let signingKey = try issuer.map(privateKey) ?? key
      let certificate = try Certificate(
        certifying: key.publicKey, commonName: "seshell test \(label) \(key.publicKey.fingerprint().hex)",
        validity: (now - Self.day)..<(now + 30 * 365 * Self.day), issuer: issuer.map(keystore.certificate),
        signingKey: signingKey, extensions: extensions, randomness: .system)
      if issuer == nil { notice("Generated the wallet's test CA, \(label) and the keys below it.") }
      return (.privateKey(key), certificate)
    }
    return try keystore.certificate(label)
  }

  private func add(_ label: String, _ make: () throws -> (StoredKey, Certificate?)) throws {
    guard try !has(label) else { return }
    let (key, certificate) = try make()
    do {
      try keystore.add(key, label: label, certificate: certificate)
    } catch {
      // If another process was faster, its key is the one.
      guard try has(label) else { throw error }
    }
  }
}
