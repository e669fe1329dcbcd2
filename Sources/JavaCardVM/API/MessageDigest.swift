import Cryptography
import Support

/// The volatile state of a digest, signature or cipher between `update` and its last call.
enum CryptoOperation {
  case digest(CardDigest)
  case cipher(chain: Bytes, pending: Bytes)
}

extension API {
  static let digestClasses = [messageDigest, digestObject]

  /// By their `MessageDigest.ALG_` constants.
  private static let digests: [UInt8: Digest] = [1: .sha1, 4: .sha256, 5: .sha384, 6: .sha512, 7: .sha224]

  private static let messageDigest: JavaClass = Package.security.declareClass(
    11, "MessageDigest",
    statics: [
      .function(0, "getInstance", cells: 2) { try $0.newAlgorithm(digestObject, supported: digests.keys) },
      .constructor(1),
    ],
    virtuals: digestMethods.map(\.abstract))

  /// One cell: the algorithm.
  private static let digestObject = Package.security.declareClass(
    259, "MessageDigest", extends: messageDigest, cells: 1, virtuals: digestMethods)

  private static let digestMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) {
      try $0.put($0.finishDigest($0.algorithm(in: digests), with: $0.bytes(1)), 4)
    },
    getAlgorithm(2),
    .function(3, "getLength", cells: 1) { .short(try $0.algorithm(in: digests).hash([]).count) },
    .procedure(4, "reset", cells: 1) { $0.machine.operations[try $0.this] = nil },
    .procedure(5, "update", cells: 4) { try $0.updateDigest($0.algorithm(in: digests), with: $0.bytes(1)) },
  ]

  /// For a class whose first cell holds its algorithm.
  static func getAlgorithm(_ token: UInt8) -> NativeMethod {
    .function(token, "getAlgorithm", cells: 1) { .short(Int(try $0.cell(0))) }
  }
}

extension Call {
  /// The table's entry for the algorithm in the receiver's first cell.
  func algorithm<Entry>(in table: [UInt8: Entry]) throws -> Entry {
    guard let entry = table[UInt8(try cell(0) & 0xFF)] else { throw JavaException.crypto(.noSuchAlgorithm) }
    return entry
  }

  /// Adds to the receiver's running hash, starting one if need be.
  @discardableResult
  func updateDigest(_ algorithm: Digest, with data: Bytes) throws -> CardDigest {
    try machine.charge(100)
    let digest: CardDigest
    if case .digest(let running) = machine.operations[try this] {
      digest = running
    } else {
      digest = try CardDigest(algorithm)
      machine.operations[try this] = .digest(digest)
    }
    try digest.update(data)
    return digest
  }

  func finishDigest(_ algorithm: Digest, with data: Bytes) throws -> Bytes {
    let digest = try updateDigest(algorithm, with: data)
    machine.operations[try this] = nil
    return try digest.finish()
  }
}
