import Cryptography
import Support

extension SecurityDomain {
  /// Replaces the key set that the open secure channel uses (GlobalPlatform 2.3.1, 11.8), and returns its version.
  ///
  /// A master set is diversified for this card first. Without `version`, the version stays as it is,
  /// except that a factory set, FF, is superseded by version 01.
  /// - Parameter willSend: Called once everything is checked, just before the command goes out.
  package func replaceKeys(with set: KeySet, version: UInt8? = nil, willSend: () throws -> Void = {}) throws
    -> UInt8
  {
    guard let secure = channel.secureChannel else {
      throw SeshellError(.invalidSessionState, "PUT KEY needs a secure channel. Use `secure open` first.")
    }
    let handshake = secure.handshake
    guard handshake.variant != .scp02 || set.enc.count == 16 else {
      throw SeshellError(
        .invalidInput, "SCP02 takes 16-byte keys, and these have \(set.enc.count). Choose another set.")
    }
    // A factory set cannot be named in P1: it goes when the first real set is added.
    let replaced = handshake.keyVersion > 0x7F ? 0 : handshake.keyVersion
    let newVersion = version ?? max(replaced, 1)
    var (data, confirmation) = ([newVersion], [newVersion])
    for key in try set.diversified(with: handshake.diversificationData).keys(handshake.algorithm) {
      let (encrypted, checkValue) = (try secure.encrypt(key), try key.checkValue())
      // An AES key's block starts with its clear length (11.8.2.3.2).
      data +=
        key.algorithm == .aes
        ? [0x88] + ([UInt8(key.material.count)] + encrypted).lengthPrefixed
        : [0x80] + encrypted.lengthPrefixed
      data += checkValue.lengthPrefixed
      confirmation += checkValue
    }
    try willSend()
    let answer: Bytes
    do {
      answer = try send("PUT KEY", ins: 0xD8, p1: replaced, p2: 0x81, data: data)
    } catch let error as SeshellError where error.code == .cardRefused {
      throw error.adding(
        "It keeps its old keys. Check the DEK, and that the new keys are as long as those they replace.")
    }
    guard answer.isEmpty || answer == confirmation else {
      throw SeshellError(
        .invalidResponse,
        "The card took the keys but confirmed \(answer.hex), not \(confirmation.hex). "
          + "Keep both key sets, and run `gp list` to see which one it holds."
      ).withUnknownOutcome
    }
    return newVersion
  }
}
