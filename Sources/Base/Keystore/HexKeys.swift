import Cryptography
import Support

/// Keys in hex, one to a line or several with spaces between. `ENC`, `MAC` and `DEK` may label them,
/// and `KCV` a check value.
struct HexKeys {
  private enum Role {
    case enc, mac, dek, checkValue
  }

  private static let roles: [String: Role] = [
    "enc": .enc, "mac": .mac, "dek": .dek, "kek": .dek, "kcv": .checkValue,
  ]

  /// In the order ENC, MAC, DEK if they are labelled.
  let keys: [Secret]
  /// The check value of the whole; empty if there is none.
  let checkValue: Bytes
  /// The check value that follows each of several keys; empty where there is none.
  let ownCheckValues: [Bytes]

  init(_ contents: Secret) throws {
    let text = try contents.withBytes { try String(fileContents: $0, name: "The input") }
    var found: [(role: Role?, material: Secret, checkValue: Bytes)] = []
    var leading = Bytes()
    for (index, line) in text.split(separator: "\n", omittingEmptySubsequences: false).enumerated() {
      do throws(SeshellError) {
        for (role, bytes) in try Self.values(in: line.prefix { $0 != "#" }) {
          if role != .checkValue {
            found.append((role, Secret(bytes), []))
          } else if bytes.isEmpty {
            throw SeshellError(.invalidInput, "KCV needs its value on the same line.")
          } else if found.isEmpty {
            leading += bytes
          } else {
            found[found.count - 1].checkValue += bytes
          }
        }
      } catch { throw error.at("line \(index + 1)") }
    }
    let labelled = found.compactMap(\.role)
    guard labelled.isEmpty || (Set(labelled) == [.enc, .mac, .dek] && found.count == 3) else {
      throw SeshellError(.invalidInput, "Label all of ENC, MAC and DEK once each, or none of them.")
    }
    if !labelled.isEmpty {
      found = [Role.enc, .mac, .dek].compactMap { role in found.first { $0.role == role } }
    }
    keys = found.map(\.material)
    let values = found.map(\.checkValue)
    // Three values of three bytes in a row belong to the set, wherever they stand.
    let givenSizes = values.filter { !$0.isEmpty }.map(\.count)
    if found.count == 1 || givenSizes == [9] {
      checkValue = leading + values.joined()
      ownCheckValues = []
    } else {
      checkValue = leading
      ownCheckValues = values
    }
  }

  private static func values(in line: Substring) throws(SeshellError) -> [(role: Role?, bytes: Bytes)] {
    var values: [(role: Role?, bytes: Bytes)] = []
    for word in line.split(whereSeparator: { $0.isWhitespace || ":=,;-\"'".contains($0) }) {
      if let role = roles[word.lowercased()] {
        values.append((role, []))
        continue
      }
      let bytes = try Bytes(hex: word)
      // A long word is a key of its own; short ones are the bytes or groups of one key.
      if let last = values.last, last.bytes.isEmpty || bytes.count < 16 {
        values[values.count - 1].bytes += bytes
      } else {
        values.append((nil, bytes))
      }
    }
    return values
  }
}
