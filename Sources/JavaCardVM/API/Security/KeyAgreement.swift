import Cryptography
import Support

extension API {
  static let agreementClasses: [JavaClass] = [keyAgreement, ecdhObject]

  private enum Agreement {
    case hashedX, x, point, mapping
  }

  /// By their `KeyAgreement.ALG_` constants. Those with the cofactor are in compatibility mode, and so the same.
  private static let agreements: [UInt8: Agreement] = [
    1: .hashedX, 2: .hashedX, 3: .x, 4: .x, 5: .mapping, 6: .point,
  ]

  private static let keyAgreement: JavaClass = Package.security.declareClass(
    22, "KeyAgreement",
    statics: [
      .function(0, "getInstance", cells: 2) {
        try $0.newAlgorithm(ecdhObject, code: offered($0.byte(0), if: agreements.keys.contains))
      },
      .constructor(1),
    ],
    virtuals: agreementMethods.map(\.abstract))

  /// Two cells: the algorithm and the key.
  private static let ecdhObject = Package.security.declareClass(
    262, "KeyAgreement", extends: keyAgreement, cells: 2, references: 1..<2, virtuals: agreementMethods)

  private static let agreementMethods: [NativeMethod] = [
    .procedure(1, "init", cells: 2) { call in
      let key = try KeyObject(call.reference(1), in: call.machine)
      if key.kind == .ecPrivate, [2, 4].contains(try call.cell(0)),
        try key.compartment(.cofactor).value().isEmpty
      {
        throw JavaException.crypto(.uninitializedKey)
      }
      try call.adopt(key.handle) { $0 == .ecPrivate }
    },
    getAlgorithm(2),
    .function(3, "generateSecret", cells: 6) { call in
      let (key, agreement) = try (call.key(), call.algorithm(in: agreements))
      let (curve, peer, secret) = try (key.chargedCurve(), key.uncompressed(call.bytes(1)), key.value())
      guard
        let point = agreement == .mapping ? curve.map(peer, with: secret) : curve.multiply(peer, by: secret)
      else {
        throw JavaException.crypto(.illegalValue)
      }
      let x = Bytes(point[1...point.count / 2])
      return try call.put(agreement == .hashedX ? Digest.sha1.hash(x) : agreement == .x ? x : point, 4)
    },
  ]
}
