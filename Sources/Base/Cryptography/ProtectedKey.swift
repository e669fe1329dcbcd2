import COpenSSL
import Support

/// Loads OpenSSL's legacy provider, for the RC2 and DES in old files; false if it is not installed.
private let hasLegacyProvider: Bool = {
  defer { ERR_clear_error() }
  return OSSL_PROVIDER_try_load(nil, "legacy", 1) != nil
}()

private var missingCipherAdvice: String {
  hasLegacyProvider
    ? "" : " If the file is old, its cipher may need OpenSSL's legacy provider, which is not installed."
}

/// Answers OpenSSL's request for a password, and notes that there was one.
private final class PasswordRequest {
  var password: Secret?
  var wasMade = false

  static let callback:
    @convention(c) (UnsafeMutablePointer<CChar>?, Int32, Int32, UnsafeMutableRawPointer?) -> Int32 = {
      buffer, size, _, context in
      guard let buffer, let context else { return -1 }
      let request = Unmanaged<PasswordRequest>.fromOpaque(context).takeUnretainedValue()
      request.wasMade = true
      guard let password = request.password, password.count <= size else { return -1 }
      password.withBytes { UnsafeMutableRawPointer(buffer).copyMemory(from: $0, byteCount: $0.count) }
      return Int32(password.count)
    }

  func read(_ encoded: Secret) -> KeyPointer? {
    let context = Unmanaged.passUnretained(self).toOpaque()
    defer { ERR_clear_error() }
    return encoded.withBytes { bytes in
      KeyPointer(
        bytes.decoded { d2i_AutoPrivateKey(nil, $0, $1) }
          ?? bytes.readAsFile { d2i_PKCS8PrivateKey_bio($0, nil, Self.callback, context) }
          ?? bytes.readAsFile { PEM_read_bio_PrivateKey($0, nil, Self.callback, context) })
    }
  }
}

extension PrivateKey {
  /// Reads PEM or DER, as PKCS #8 or in the algorithm's traditional form.
  /// `password` is called only if the key is encrypted.
  package init(encoded: Secret, password: () throws -> Secret = { Secret([]) }) throws {
    let request = PasswordRequest()
    var key = request.read(encoded)
    if key == nil, request.wasMade {
      request.password = try password()
      key = request.read(encoded)
      // Asking for the provider loads it, so the second try may succeed.
      if key == nil, hasLegacyProvider { key = request.read(encoded) }
      guard key != nil else {
        throw SeshellError(
          .wrongPassphrase,
          "The password does not open the key. Check it and try again." + missingCipherAdvice)
      }
    }
    guard let key else {
      throw SeshellError(
        .invalidFile, "That is not a private key in PEM, DER or PKCS #12. Check that the file is whole.")
    }
    self.init(key)
  }
}

/// The contents of a PKCS #12 file.
package struct PKCS12Archive {
  package let key: PrivateKey?
  /// The key's own certificate comes first.
  package let certificates: [Certificate]

  /// `nil` if `encoded` is not PKCS #12. `password` is called unless the file opens without one.
  package init?(encoded: Secret, password: () throws -> Secret) throws {
    defer { ERR_clear_error() }
    let archive = encoded.withBytes { bytes in bytes.decoded { d2i_PKCS12(nil, $0, $1) } }
    guard let archive else { return nil }
    defer { PKCS12_free(archive) }
    if let unprotected = Self(archive, password: nil) {
      self = unprotected
      return
    }
    let terminated = try password().withBytes { Secret(wiping: $0 + [0]) }
    guard let opened = Self(archive, password: terminated) else {
      let fits = Self.withText(terminated) { PKCS12_verify_mac(archive, $0, -1) == 1 }
      guard fits || PKCS12_mac_present(archive) == 0 else {
        throw SeshellError(
          .wrongPassphrase, "The password does not open the PKCS #12 file. Check it and try again.")
      }
      throw SeshellError(
        .invalidFile,
        "OpenSSL cannot read this PKCS #12 file. Export it again with `openssl pkcs12 -export`."
          + missingCipherAdvice)
    }
    self = opened
  }

  private init?(_ archive: OpaquePointer, password: Secret?) {
    var key: OpaquePointer?
    var own: OpaquePointer?
    var others: OpaquePointer?
    func parse() -> Bool { Self.withText(password) { PKCS12_parse(archive, $0, &key, &own, &others) == 1 } }
    defer { shim_free_certificates(others) }
    guard parse() || (hasLegacyProvider && parse()) else { return nil }
    self.key = KeyPointer(key).map(PrivateKey.init)
    var all: [Certificate] = []
    if let own { all.append(Certificate(owning: own)) }
    while let next = shim_shift_certificate(others) { all.append(Certificate(owning: next)) }
    certificates = all
  }

  private static func withText(_ terminated: Secret?, _ body: (UnsafePointer<CChar>?) -> Bool) -> Bool {
    guard let terminated else { return body(nil) }
    return terminated.withBytes { bytes in
      bytes.withUnsafeBytes { body($0.bindMemory(to: CChar.self).baseAddress) }
    }
  }
}
