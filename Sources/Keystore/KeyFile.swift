import Cryptography
import Support

/// Reads key material as people save or paste it. No error quotes the material.
package enum KeyFile {
  package static let sizeLimit = 1 << 20

  /// `name` says where the contents came from, for errors.
  package static func parse(
    _ contents: Secret, as kind: KeyKind, name: String, diversification: KeySet.Diversification? = nil
  ) throws -> StoredKey {
    do {
      switch kind {
      case .aes, .des:
        let keys = try hexKeys(in: contents)
        guard keys.count == 1 else {
          throw SeshellError(.invalidInput, "Expected one key in hex and found \(keys.count).")
        }
        return .symmetric(try SymmetricKey(kind == .aes ? .aes : .des, keys[0]))
      case .scp:
        return .keySet(try KeySet(hexKeys(in: contents), diversification: diversification))
      case .ec, .rsa:
        let key = try PrivateKey(encoded: normalized(contents))
        guard kind == .ec ? key.publicKey.isElliptic : key.publicKey.isRSA else {
          throw SeshellError(
            .invalidInput, "The key is \(key.publicKey.algorithm), not \(kind). Correct --type.")
        }
        return .privateKey(key)
      case .cert:
        return .certificate(try normalized(contents).withBytes(Certificate.init(encoded:)))
      }
    } catch let error as SeshellError {
      throw SeshellError(.invalidFile, error.message).at(name)
    }
  }

  /// PEM as plain, unindented UTF-8, which is all that OpenSSL reads. DER is left as it is.
  private static func normalized(_ contents: Secret) -> Secret {
    contents.withBytes { bytes in
      guard let text = try? String(fileContents: bytes, name: "") else { return contents }
      return Secret(text.split(separator: "\n").map { $0.trimmed + "\n" }.joined().utf8)
    }
  }

  /// Keys in hex, one to a line or several with spaces between; `ENC`, `MAC` and `DEK` may label them.
  private static func hexKeys(in contents: Secret) throws -> [Secret] {
    let text = try contents.withBytes { try String(fileContents: $0, name: "The input") }
    var keys: [(role: Int?, material: Secret)] = []
    for (index, line) in text.split(separator: "\n", omittingEmptySubsequences: false).enumerated() {
      do { keys += try labelledKeys(in: line.prefix { $0 != "#" }) } catch {
        throw error.at("line \(index + 1)")
      }
    }
    let roles = keys.compactMap(\.role)
    guard roles.isEmpty || (roles.sorted() == [0, 1, 2] && keys.count == 3) else {
      throw SeshellError(.invalidInput, "Label all of ENC, MAC and DEK once each, or none of them.")
    }
    return roles.isEmpty ? keys.map(\.material) : keys.sorted { $0.role ?? 0 < $1.role ?? 0 }.map(\.material)
  }

  private static func labelledKeys(in line: Substring) throws(SeshellError) -> [(
    role: Int?, material: Secret
  )] {
    let roles = ["enc": 0, "mac": 1, "dek": 2, "kek": 2]
    var keys: [(role: Int?, bytes: Bytes)] = []
    for word in line.split(whereSeparator: { $0.isWhitespace || ":=,;".contains($0) }) {
      if let role = roles[word.lowercased()] {
        keys.append((role, []))
        continue
      }
      let bytes = try Bytes(hex: word)
      // A long word is a key of its own; short ones are the bytes or groups of one key.
      if let last = keys.last, last.bytes.isEmpty || bytes.count < 16 {
        keys[keys.count - 1].bytes += bytes
      } else {
        keys.append((nil, bytes))
      }
    }
    return keys.map { ($0.role, Secret($0.bytes)) }
  }
}
