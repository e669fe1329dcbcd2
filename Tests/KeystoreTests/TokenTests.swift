import Cryptography
import Foundation
import Keystore
import Support
import TestSupport
import Testing

/// What no command reaches. Each test has a process of its own, since SoftHSM is set up through the environment.
@Suite struct TokenTests {
  private static func keystoreWithToken(in folder: TemporaryFolder) throws -> Keystore {
    let configuration = folder.path + "/softhsm2.conf"
    try FileManager.default.createDirectory(
      atPath: folder.path + "/tokens", withIntermediateDirectories: false)
    try "directories.tokendir = \(folder.path)/tokens\n".write(
      toFile: configuration, atomically: false, encoding: .utf8)
    setenv("SOFTHSM2_CONF", configuration, 1)
    let arguments = "--init-token --free --label Site --pin 1234 --so-pin 5678".split(separator: " ").map(
      String.init)
    try Process.run(URL(fileURLWithPath: "/usr/bin/softhsm2-util"), arguments: arguments).waitUntilExit()
    return Keystore(path: folder.path + "/keystore.db", cost: ScryptCost(n: 16, r: 1, p: 1)) {
      Secret(($0 == .tokenPIN("Site") ? "1234" : "passphrase").utf8)
    }
  }

  private static func generate(
    _ kind: KeyKind, bits: Int? = nil, diversification: KeySet.Diversification? = nil, in keystore: Keystore
  ) throws -> StoredKey {
    let place = try TokenReference(
      module: "/usr/lib/softhsm/libsofthsm2.so", token: "Site", objects: [kind.rawValue])
    return try keystore.key(
      keystore.generate(
        in: place, kind: kind, bits: bits, diversification: diversification, label: kind.rawValue
      ).label)
  }

  @Test func openSSLAcceptsTheTokensSignaturesInEveryScheme() async {
    await #expect(processExitsWith: .success) {
      let folder = try TemporaryFolder()
      defer { withExtendedLifetime(folder) {} }
      let keystore = try TokenTests.keystoreWithToken(in: folder)
      for (kind, bits) in [(KeyKind.ec, 256), (.rsa, 2048)] {
        guard case .privateKey(let key) = try TokenTests.generate(kind, bits: bits, in: keystore) else {
          throw SeshellError(.internalError, "Not a private key.")
        }
        for digest in [Digest.sha1, .sha224, .sha256, .sha384, .sha512] {
          for scheme: SignatureScheme in [
            .standard(digest), kind == .ec ? .plainECDSA(digest) : .pss(digest),
          ] {
            #expect(try key.publicKey.verify(key.sign([1], scheme: scheme), of: [1], scheme: scheme))
          }
        }
        #expect(failure { try key.scalar() }?.message.contains("never leaves") == true)
        #expect(failure { try key.encoded() }?.message.contains("never leaves") == true)
      }
    }
  }

  @Test func aMasterSetTellsItsSizeAndChangesMethodWithinItsAlgorithm() async {
    await #expect(processExitsWith: .success) {
      let folder = try TemporaryFolder()
      defer { withExtendedLifetime(folder) {} }
      let keystore = try TokenTests.keystoreWithToken(in: folder)
      _ = try TokenTests.generate(.scp, diversification: .emv, in: keystore)
      let set = try keystore.keySet("scp").diversifying(.visa2)
      #expect(set.keySize == 16 && set.diversification == .visa2)
      #expect(try set.keys(.des).map { try $0.checkValue().hex } == keystore.record("scp").checkValues)
      #expect(errorCode { try set.keys(.aes)[0].cmac([]) } == .invalidInput)
    }
  }
}
