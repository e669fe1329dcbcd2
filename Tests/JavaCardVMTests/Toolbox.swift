import ISO7816
import Support
import Testing

@testable import JavaCardVM

/// Drives the applet in Tests/Applets/Toolbox, which calls the cryptographic API method by method.
struct Toolbox {
  enum Method: UInt8 {
    case buildKey, buildKeyInMemory, buildSharingKey, newPair, joinPair, half, cipher, cipherOfParts,
      signature
    case signatureOfParts, digest, initializedDigest, agreement, checksum, random, forget
    case start, startWith, update, finish, verify, algorithm, length, resume, signHash, verifyHash, reset
    case startAuthenticated, associate, tag, beginVerify
    case describe = 0x20
    case clear, clearAndAbort, copyDomain, keyCipher
    case set = 0x30
    case get = 0x40
    case digestOnce = 0x71
    case resumeOnce, cipherOnce, signOnce, randomOnce, misuseOnce
  }

  /// An argument: bytes as hex, or a number.
  protocol Field { var bytes: Bytes { get throws } }

  /// What the applet answers for each `CryptoException`.
  static let (illegalValue, uninitializedKey, noSuchAlgorithm) = ("6F41", "6F42", "6F43")
  static let (invalidInit, illegalUse) = ("6F44", "6F45")

  let bench: Bench

  init(_ platform: Platform = .generic) throws {
    bench = try Bench("Toolbox")
    (bench.machine.platform, bench.machine.stepLimit) = (platform, 100_000_000)
  }

  /// The result in hex, or else the status word. `slot` has the receiver, and `other` an object argument.
  @discardableResult
  func callAsFunction(
    _ method: Method, _ fields: any Field..., part: Int = 0, on slot: UInt8 = 0, with other: UInt8 = 1
  ) throws -> String {
    let data = try fields.flatMap { try $0.bytes.count.bigEndianBytes(2) + $0.bytes }
    let command = try CommandAPDU(
      cla: 0x80, ins: method.rawValue + UInt8(part), p1: slot, p2: other, data: data.isEmpty ? [0, 0] : data,
      expectedLength: 1400)
    let response = try bench.machine.process(command, on: bench.wired)
    return response.status == .success ? response.data.hex : response.bytes.hex
  }

  /// Builds a key and sets its parts.
  func key(_ type: Int, bits: Int, _ parts: [String], in slot: UInt8 = 1) throws {
    #expect(try self(.buildKey, type, bits, on: slot) == "")
    for (part, value) in parts.enumerated() { #expect(try self(.set, value, part: part, on: slot) == "") }
  }
}

extension String: Toolbox.Field {
  var bytes: Bytes { get throws { try Bytes(hex: self) } }
}

extension Int: Toolbox.Field {
  var bytes: Bytes { (self & 0xFFFF).bigEndianBytes(2) }
}
