import Cryptography
import Support

extension API {
  static let digestClasses: [JavaClass] = [
    messageDigest, digestObject, initializedDigest, initializedDigestObject, OneShot.digest.type,
    OneShot.initializedDigest.type,
  ]

  /// By their `MessageDigest.ALG_` constants.
  static let hashes: [UInt8: CardHash] = [
    1: .sha1, 2: .md5, 3: .ripemd160, 4: .sha256, 5: .sha384, 6: .sha512, 7: .sha224, 8: .sha3x224,
    9: .sha3x256,
    10: .sha3x384, 11: .sha3x512,
  ]

  private static let messageDigest: JavaClass = Package.security.declareClass(
    11, "MessageDigest",
    statics: [
      .function(0, "getInstance", cells: 2) { call in
        try call.newAlgorithm(digestObject, code: chosenHash(call))
      },
      .constructor(1),
      .function(2, "getInitializedMessageDigestInstance", cells: 2) { call in
        try call.newAlgorithm(initializedDigestObject, code: chosenHash(call, toResume: true))
      },
    ],
    virtuals: digestMethods.map(\.abstract))

  private static let initializedDigest = Package.security.declareClass(
    26, "InitializedMessageDigest", extends: messageDigest, statics: [.constructor(0)],
    virtuals: [setInitialDigest.abstract])

  /// One cell: the algorithm.
  static let digestObject = Package.security.declareClass(
    259, "MessageDigest", extends: messageDigest, cells: 1, virtuals: digestMethods)

  static let initializedDigestObject = Package.security.declareClass(
    271, "InitializedMessageDigest", extends: initializedDigest, cells: 1,
    virtuals: digestMethods + [setInitialDigest])

  static let oneShotDigest: JavaClass = OneShot.digest.declare(
    30, in: .security, extends: messageDigest, methods: digestMethods, argumentCells: 1
  ) { call in UInt16(try chosenHash(call)) }

  static let oneShotInitializedDigest: JavaClass = OneShot.initializedDigest.declare(
    31, in: .security, extends: initializedDigest, methods: digestMethods + [setInitialDigest],
    argumentCells: 1
  ) { call in UInt16(try chosenHash(call, toResume: true)) }

  private static let digestMethods: [NativeMethod] = [
    .function(1, "doFinal", cells: 6) { call in
      let input = try call.message()
      let digest = try runningDigest(call)
      call.operation = nil
      return try call.put(digest.finish(input), 4)
    },
    getAlgorithm(2),
    .function(3, "getLength", cells: 1) { call in .short(try call.algorithm(in: hashes).size) },
    .procedure(4, "reset", cells: 1) { call in call.operation = nil },
    .procedure(5, "update", cells: 4) { call in try runningDigest(call).update(call.message()) },
  ]

  private static let setInitialDigest = NativeMethod.procedure(6, "setInitialDigest", cells: 7) { call in
    call.operation = .digest(try call.resumedDigest(call.algorithm(in: hashes)))
  }

  private static func chosenHash(_ call: Call, toResume: Bool = false) throws -> UInt8 {
    _ = try offered(hashes[call.byte(0)]) { hash in
      call.machine.platform.offers(hash) && (!toResume || hash.isResumable)
    }
    return try call.byte(0)
  }

  private static func runningDigest(_ call: Call) throws -> CardDigest {
    try call.machine.charge(100)
    if case .digest(let running, _) = call.operation { return running }
    let digest = try CardDigest(call.algorithm(in: hashes))
    call.operation = .digest(digest)
    return digest
  }
}

extension Call {
  /// The hash in the state that the arguments of `setInitialDigest` describe.
  func resumedDigest(_ hash: CardHash) throws -> CardDigest {
    let state = try bytes(1)
    let count = try Bytes(bytes(4).drop { $0 == 0 })
    guard count.count <= 8, let digest = CardDigest(hash, state: state, after: count.bigEndianValue) else {
      throw JavaException.crypto(.illegalValue)
    }
    return digest
  }
}
