import COpenSSL
import Support

/// A prime curve given by its parameters, as Java Card applets give it. Numbers are big-endian and points
/// uncompressed.
///
/// An operation fails, with `nil` or `false`, unless the parameters are those of a curve that OpenSSL knows by
/// name. Arbitrary numbers from an applet therefore never reach its arithmetic.
package struct CardCurve: Sendable {
  package let prime: Bytes
  package let a: Bytes
  package let b: Bytes
  package let generator: Bytes
  package let order: Bytes
  /// May be empty.
  package let cofactor: Bytes

  package init(prime: Bytes, a: Bytes, b: Bytes, generator: Bytes, order: Bytes, cofactor: Bytes) {
    (self.prime, self.a, self.b) = (prime, a, b)
    (self.generator, self.order, self.cofactor) = (generator, order, cofactor)
  }

  /// The parameters of a curve such as "P-256".
  package init(named name: String) throws(SeshellError) {
    let key = CurveKey(try OpenSSL.require(shim_generate_ec(name), "find the curve \(name)"))
    let size = (Int(EVP_PKEY_get_bits(key.pointer)) + 7) / 8
    guard let prime = key.number("p", size), let a = key.number("a", size), let b = key.number("b", size),
      let generator = key.octets("generator"), let order = key.number("order", size),
      let cofactor = key.number("cofactor", 2)
    else { throw OpenSSL.failure("describe the curve \(name)") }
    self.init(prime: prime, a: a, b: b, generator: generator, order: order, cofactor: cofactor)
  }

  package func generateKeyPair() -> (secret: Bytes, point: Bytes)? {
    let pair = key()?.withContext { context -> CurveKey? in
      var generated: OpaquePointer?
      guard EVP_PKEY_keygen_init(context) > 0, EVP_PKEY_generate(context, &generated) > 0 else { return nil }
      return generated.map(CurveKey.init)
    }
    guard let secret = pair?.number("priv", order.count), let point = pair?.octets("encoded-pub-key") else {
      return nil
    }
    return (secret, point)
  }

  /// An ECDSA signature in DER.
  package func sign(_ hash: Bytes, secret: Bytes) -> Bytes? {
    key(secret: secret)?.withContext { context in
      guard EVP_PKEY_sign_init(context) > 0 else { return nil }
      return CurveKey.output { EVP_PKEY_sign(context, $0, $1, hash, hash.count) }
    }
  }

  package func verify(_ signature: Bytes, of hash: Bytes, point: Bytes) -> Bool {
    key(point: point)?.withContext { context in
      EVP_PKEY_verify_init(context) > 0
        && EVP_PKEY_verify(context, signature, signature.count, hash, hash.count) == 1
    } ?? false
  }

  /// The x coordinate of the ECDH result; `nil` if `peer` is not a point of the curve.
  package func agree(secret: Bytes, peer: Bytes) -> Bytes? {
    guard let peer = key(point: peer) else { return nil }
    return key(secret: secret)?.withContext { context in
      guard EVP_PKEY_derive_init(context) > 0, EVP_PKEY_derive_set_peer(context, peer.pointer) > 0 else {
        return nil
      }
      return withExtendedLifetime(peer) { CurveKey.output { EVP_PKEY_derive(context, $0, $1) } }
    }
  }

  private func key(secret: Bytes? = nil, point: Bytes? = nil) -> CurveKey? {
    defer { ERR_clear_error() }
    let parameters = CurveParameters()
    for (name, value) in [("p", prime), ("a", a), ("b", b), ("order", order)] {
      parameters.add(name, number: value)
    }
    if !cofactor.isEmpty { parameters.add("cofactor", number: cofactor) }
    parameters.add("generator", octets: generator)
    if let secret { parameters.add("priv", number: secret) }
    if let point { parameters.add("pub", octets: point) }
    guard generator.first == 4, point?.first ?? 4 == 4, let key = parameters.key(),
      EVP_PKEY_get_group_name(key.pointer, nil, 0, nil) > 0
    else { return nil }
    return secret == nil || key.withContext({ EVP_PKEY_private_check($0) > 0 }) == true ? key : nil
  }
}

/// Owns an OpenSSL key.
private final class CurveKey {
  let pointer: OpaquePointer

  init(_ pointer: OpaquePointer) { self.pointer = pointer }

  deinit { EVP_PKEY_free(pointer) }

  func withContext<Result>(_ body: (OpaquePointer) -> Result?) -> Result? {
    guard let context = EVP_PKEY_CTX_new_from_pkey(nil, pointer, nil) else { return nil }
    defer {
      EVP_PKEY_CTX_free(context)
      ERR_clear_error()
    }
    return body(context)
  }

  func number(_ name: String, _ size: Int) -> Bytes? {
    var number: OpaquePointer?
    guard EVP_PKEY_get_bn_param(pointer, name, &number) > 0 else { return nil }
    defer { BN_clear_free(number) }
    var bytes = Bytes(repeating: 0, count: size)
    return BN_bn2binpad(number, &bytes, Int32(size)) > 0 ? bytes : nil
  }

  func octets(_ name: String) -> Bytes? {
    Self.output { EVP_PKEY_get_octet_string_param(pointer, name, $0, $1.pointee, $1) }
  }

  /// What a call writes to a buffer that is large enough for a point or a signature on any curve.
  static func output(_ write: (UnsafeMutablePointer<UInt8>, UnsafeMutablePointer<Int>) -> Int32) -> Bytes? {
    var (bytes, count) = (Bytes(repeating: 0, count: 256), 256)
    guard write(&bytes, &count) > 0 else { return nil }
    bytes.removeLast(bytes.count - count)
    return bytes
  }
}

/// Gathers a key's parameters. OpenSSL's builder borrows names and values, so copies are kept until the end.
private final class CurveParameters {
  private let builder = OSSL_PARAM_BLD_new()
  private var numbers: [OpaquePointer?] = []
  private var buffers: [UnsafeMutableBufferPointer<UInt8>] = []
  private var isComplete = true

  deinit {
    OSSL_PARAM_BLD_free(builder)
    for number in numbers { BN_clear_free(number) }
    for buffer in buffers { buffer.deallocate() }
  }

  func add(_ name: String, number bytes: Bytes) {
    let number = BN_bin2bn(bytes, Int32(bytes.count), nil)
    numbers.append(number)
    push(name) { number == nil ? 0 : OSSL_PARAM_BLD_push_BN(builder, $0, number) }
  }

  func add(_ name: String, octets: Bytes) {
    push(name) { OSSL_PARAM_BLD_push_octet_string(builder, $0, keep(octets), octets.count) }
  }

  func key() -> CurveKey? {
    push("field-type") { OSSL_PARAM_BLD_push_utf8_string(builder, $0, keep("prime-field"), 0) }
    guard isComplete, let list = OSSL_PARAM_BLD_to_param(builder) else { return nil }
    defer { OSSL_PARAM_free(list) }
    guard let context = EVP_PKEY_CTX_new_from_name(nil, "EC", nil) else { return nil }
    defer { EVP_PKEY_CTX_free(context) }
    var key: OpaquePointer?
    guard EVP_PKEY_fromdata_init(context) > 0, EVP_PKEY_fromdata(context, &key, shim_key_pair(), list) > 0
    else {
      return nil
    }
    return key.map(CurveKey.init)
  }

  private func push(_ name: String, _ body: (UnsafePointer<CChar>?) -> Int32) {
    isComplete = isComplete && builder != nil && body(keep(name)) > 0
  }

  private func keep(_ text: String) -> UnsafePointer<CChar>? {
    keep(Bytes(text.utf8) + [0])?.assumingMemoryBound(to: CChar.self)
  }

  private func keep(_ bytes: Bytes) -> UnsafeRawPointer? {
    let buffer = UnsafeMutableBufferPointer<UInt8>.allocate(capacity: bytes.count)
    _ = buffer.initialize(fromContentsOf: bytes)
    buffers.append(buffer)
    return UnsafeRawPointer(buffer.baseAddress)
  }
}
