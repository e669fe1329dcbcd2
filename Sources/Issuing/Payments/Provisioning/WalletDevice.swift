import Credentials
import Cryptography
import FoundationEssentials
import ISO7816
import Scripting
import Support

/// The Device bundle's applet on one element, which proves that a request came from there.
struct WalletDevice {
  private static let configuration = UUID(
    uuid: (0x7C, 0x1F, 0x4E, 0x52, 0x93, 0xAB, 0x4D, 0x6E, 0xB0, 0xC8, 0x5A, 0x2E, 0x6F, 0x1D, 0x9B, 0x37))
  private static let context = Bytes("wallet nonce".utf8)
  /// The applet gives its certificate in at most this many parts of this size.
  private static let chunkLimit = 4
  private static let chunkSize = 224

  private let core: SessionCore
  private let credential: Credential

  /// `nil` if the element has none among its `credentials`.
  init?(on core: SessionCore, among credentials: [Credential]) {
    let installed = credentials.filter { !$0.instances.isEmpty }
    guard let found = installed.first(where: { $0.configuration == Self.configuration }) else { return nil }
    self.core = core
    credential = found
  }

  init(installingOn core: SessionCore) throws {
    self.core = core
    credential = try core.credentials.provision(Self.configuration, name: nil)
  }

  /// Has the applet make its key first, if it has none, and checks the result as the server will.
  func sign(_ nonce: Bytes, authority: Certificate, at date: Date) throws -> Bytes {
    try core.wired.visit(credential) {
      if try certificate() == nil { _ = try core.wired.run(.exchangeKeys, fields: [:]) }
      _ = try certifiedKey(by: authority, at: date)
      let command = try CommandAPDU(
        cla: ClassByte.proprietary, ins: InstructionCode.internalAuthenticate, data: nonce,
        expectedLength: 256)
      return try core.wired.scriptCard().transmit(command).accepted("to sign the nonce")
    }
  }

  func hasSigned(_ nonce: Bytes, with signature: Bytes, authority: Certificate, at date: Date) throws -> Bool
  {
    let key = try core.wired.visit(credential) { try certifiedKey(by: authority, at: date) }
    return try key.verify(signature, of: Self.context + nonce)
  }

  /// The name in the certificate derives from the card's identity, so one copied from another card does not fit.
  private func certifiedKey(by authority: Certificate, at date: Date) throws -> PublicKey {
    func refusal(_ objection: String) -> SeshellError {
      SeshellError(
        .untrustedChain,
        "This wallet's CA does not vouch for the certificate of \(credential.name): \(objection)."
      )
      .advising(PaymentRemedy.certifyDevice(credential: credential.name))
    }
    guard let certificate = try certificate() else { throw refusal("it has none") }
    if let objection = try certificate.objection(trusting: authority, at: date) { throw refusal(objection) }
    guard try certificate.subject() == "CN=\(credential.identifier.text)" else {
      throw refusal("it is another's")
    }
    return try certificate.publicKey()
  }

  private func certificate() throws -> Certificate? {
    var der = Bytes()
    for _ in 0..<Self.chunkLimit {
      let offset = der.count.bigEndianBytes(2)
      let answer = try core.wired.scriptCard().transmit(
        CommandAPDU(
          cla: ClassByte.interindustry, ins: InstructionCode.readBinary, p1: offset[0], p2: offset[1],
          expectedLength: 256))
      if answer.status == .conditionsNotSatisfied { return nil }
      der += try answer.accepted("to read the device's certificate")
      if answer.data.count < Self.chunkSize { break }
    }
    return try? Certificate(encoded: der)
  }
}
