import COpenSSL
import Support

/// A named elliptic curve. The raw value is its NIST name, which OpenSSL knows too.
package enum Curve: String, CaseIterable, Sendable {
  case p256 = "P-256"
  case p384 = "P-384"
  case p521 = "P-521"

  /// The length of a coordinate or a scalar.
  package var size: Int {
    switch self {
    case .p256: 32
    case .p384: 48
    case .p521: 66
    }
  }

  /// The length of an uncompressed point.
  var pointSize: Int { 1 + 2 * size }

  var identifier: Int32 { EC_curve_nist2nid(rawValue) }

  /// The curve's object identifier in DER.
  package func encodedIdentifier() throws(SeshellError) -> Bytes {
    try OpenSSL.encoded { i2d_ASN1_OBJECT(OBJ_nid2obj(identifier), $0) }
  }

  /// The public point of a private scalar, or `nil` unless the scalar lies between zero and the order.
  func point(of scalar: Bytes) -> Bytes? {
    let group = EC_GROUP_new_by_curve_name(identifier)
    let number = BN_bin2bn(scalar, Int32(scalar.count), nil)
    let product = EC_POINT_new(group)
    defer {
      EC_POINT_free(product)
      BN_clear_free(number)
      EC_GROUP_free(group)
      ERR_clear_error()
    }
    var point = Bytes(repeating: 0, count: pointSize)
    guard product != nil, number != nil, BN_is_zero(number) == 0,
      BN_cmp(number, EC_GROUP_get0_order(group)) < 0,
      EC_POINT_mul(group, product, number, nil, nil, nil) == 1,
      EC_POINT_point2oct(group, product, POINT_CONVERSION_UNCOMPRESSED, &point, pointSize, nil) == pointSize
    else { return nil }
    return point
  }
}
