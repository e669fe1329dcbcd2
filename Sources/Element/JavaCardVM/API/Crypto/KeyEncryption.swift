import Support

extension API {
  static let keyEncryption = Package.crypto.declareInterface(0, "KeyEncryption")

  /// For a key whose fifth cell holds a cipher. The tokens are beyond those of any key's own methods.
  static let keyEncryptionMethods: [NativeMethod] = [
    .function(30, "getKeyCipher", cells: 1) { call in .reference(try call.cell(KeyObject.cellCount)) },
    .procedure(31, "setKeyCipher", cells: 2) { call in
      try call.setCell(KeyObject.cellCount, to: call.machine.storable(call.reference(1)))
    },
  ]
}

extension Call {
  /// The data that a key's setter is given, decrypted if the key has a cipher.
  ///
  /// A setter with no length among its arguments gives the `size` of the clear data. It then reads what the cipher
  /// makes of that many bytes.
  func keyData(size: Int? = nil) throws -> Bytes {
    let hasCipherCell = try heap[this].length > KeyObject.cellCount
    let held = try hasCipherCell ? cell(KeyObject.cellCount) : 0
    guard held != 0 else { return try bytes(1, count: size ?? short(3)) }
    try machine.checkAccess(to: held)
    guard heap[held].dispatchClass === API.cipherObject else { throw JavaException.crypto(.illegalValue) }
    let cipher = try CipherObject(held, in: machine)
    do {
      guard try !cipher.isEncrypting else { throw JavaException.crypto(.illegalValue) }
      let count = try size.map(cipher.sealedSize) ?? short(3)
      let data = try cipher.process(bytes(1, count: count), isFinal: true)
      guard let size else { return data }
      guard data.count >= size else { throw JavaException.crypto(.illegalValue) }
      // A raw RSA block is a number, and so has the key at its end.
      return Bytes(cipher.algorithm.primitive == .rsa ? data.suffix(size) : data.prefix(size))
    } catch let exception as JavaException where exception.type === API.cryptoException {
      throw JavaException.crypto(.illegalValue)
    }
  }
}

extension CipherObject {
  fileprivate func sealedSize(of count: Int) throws -> Int {
    if algorithm.primitive == .rsa { return try key().size }
    if algorithm.primitive == .aesCTR { return count }
    let size = algorithm.blockSize
    let alwaysPads = algorithm.padding == .marker || algorithm.padding == .pkcs5
    return (count + size - (alwaysPads ? 0 : 1)) / size * size
  }
}
