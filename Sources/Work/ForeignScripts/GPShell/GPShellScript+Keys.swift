import Cryptography
import GlobalPlatform
import Scripting
import Support

/// GPShell's statements that take keys.
extension GPShellScript {
  /// What `-keyind` is for all the keys of a version.
  private static let everyKey: UInt8 = 0xFF

  mutating func keys(_ line: inout GPShellLine) throws -> Action? {
    switch line.name {
    case "open_sc":
      let keys = try keySet(&line, needsDEK: false)
      let level = try SecurityLevel(parsing: (line.byte("security") ?? 0).hex)
      let version = try line.byte("keyver") ?? 0
      let scp = try line.byte("scp", in: 1...3)
      // Both mean the set's first key.
      _ = try line.byte("keyind", in: 0...1)
      let given = try line.byte("scpimpl")
      // An SCP03 card announces its own.
      let implementation = scp == 3 ? nil : given
      if let implementation, !ChannelOptions.supports(implementation: implementation) {
        throw line.problem("supports -scpimpl 0x05, 0x15 and so on up to 0x75, or any with -scp 3.")
      }
      hasSecureChannel = true
      return {
        try $0.openSecureChannel(keys: keys, level: level, version: version, implementation: implementation)
      }
    case "put_sc_key":
      let keys = try line.required(keySet(&line, needsDEK: true), "key, or -enc_key, -mac_key and -kek_key")
      let old = try line.byte("keyver") ?? 0
      let new = try line.required(line.byte("newkeyver", in: KeyVersion.ofKeySets), "newkeyver")
      let algorithm = try line.choice("keyType", ["80": SymmetricKey.Algorithm.des, "88": .aes])
      return { try $0.putKeys(keys, replacing: old == 0 ? nil : old, version: new, algorithm: algorithm) }
    case "delete_key":
      let version = try line.required(line.byte("keyver", in: 1...255), "keyver")
      let index = try line.byte("keyind")
      let id = index == Self.everyKey ? nil : index
      return { try $0.deleteKeys(version: version, id: id) }
    default: return nil
    }
  }

  /// `nil` if the line has no keys.
  private func keySet(_ line: inout GPShellLine, needsDEK: Bool) throws -> KeySet? {
    let methods: [String: KeySet.Diversification?] = ["none": nil, "visa2": .visa2, "emvcps11": .emv]
    let named = try line.choice("keyDerivation", methods)
    let method = named ?? derivation
    let single = try line.key("key")
    let enc = try line.key("enc_key")
    let mac = try line.key("mac_key")
    let dek = try line.key("kek_key")
    let hasSeparateKeys = enc != nil || mac != nil || dek != nil
    let keys: KeySet
    if let single, method != nil || !hasSeparateKeys {
      keys = try KeySet([single], diversification: method)
    } else if let enc, let mac, single == nil, dek != nil || !needsDEK {
      if case .some(.some) = named {
        throw line.problem("needs the master key in -key for -keyDerivation.")
      }
      // Only PUT KEY uses the third key, and the card's check values then show whether this guess was right.
      keys = try KeySet([enc, mac, dek ?? enc])
    } else if single == nil, !hasSeparateKeys, method == nil {
      return nil
    } else {
      throw line.problem("needs either -key, or -enc_key, -mac_key and -kek_key.")
    }
    try keys.diversification?.validate(keySize: keys.keySize)
    return keys
  }
}
