import Cryptography
import Keystore
import Support

/// A cell or a line of the script, as the ledger keeps it.
struct Recorded: Codable, Equatable, Sendable {
  /// With whatever is secret masked.
  let text: String
  /// For masked text: the check value of the key, a colon, and the MAC of the real text under it.
  var tag: String?
}

/// Lets the ledger notice a changed secret without holding it.
///
/// A plain hash of a PIN gives the PIN away, so the fingerprints are made with a key that stays in the keystore.
package struct Concealment: Sendable {
  package static let keyLabel = "batch-ledger"

  private let job: Job
  private let secretLines: Set<Int>
  private let key: (key: SymmetricKey, name: String)?

  /// The key is generated if it is needed and missing. `holdsSecret` judges one line of the script.
  package init(for job: Job, keystore: Keystore, holdsSecret: (String) -> Bool) throws {
    self.job = job
    secretLines = Set(job.script.lines.indices.filter { holdsSecret(job.script.lines[$0]) })
    let isNeeded =
      !secretLines.isEmpty
      || (1...job.count).contains { job.scrubber(for: $0).shownCells != job.cells(of: $0) }
    key = try (isNeeded ? Self.key(in: keystore) : nil).map { ($0, try $0.checkValue().hex) }
  }

  /// Whether a name such as `admin_pin` says that its values are secret.
  static func soundsSecret(_ name: String) -> Bool {
    let words = RowFile.name(of: name).split { !$0.isLetter }
    let endings = [
      "pin", "pincode", "puk", "password", "passphrase", "passcode", "pwd", "secret", "key", "cvv", "cvc",
    ]
    // A SIM's codes and keys.
    let names: [Substring] = ["adm", "chv", "ki", "opc"]
    return !words.contains { $0.contains("public") }
      && words.contains { names.contains($0) || endings.contains(where: $0.hasSuffix) }
  }

  /// Fingerprints differ from row to row. With `place`, they are those that the cells would have in that row.
  func cells(of number: Int, placedAt place: Int? = nil) throws -> [String: Recorded] {
    var cells: [String: Recorded] = [:]
    let texts = zip(job.cells(of: number), job.scrubber(for: number).shownCells)
    for ((column, _), (text, shown)) in zip(job.columns, texts) {
      cells[column.name] = try record(text, as: shown, context: "\(place ?? number) \(column.name)")
    }
    return cells
  }

  func script() throws -> [Recorded] {
    try job.script.lines.enumerated().map { index, line in
      try record(line, as: secretLines.contains(index) ? "[masked]" : line, context: "script")
    }
  }

  /// Differs between two stations that would issue different things, as far as that shows without secrets.
  func revision() throws -> String {
    var digest = try Digest.sha256.hash(Bytes(script().map(\.text).joined(separator: "\n").utf8))
    for start in stride(from: 1, through: job.count, by: 1000) {
      let rows = (start...min(start + 999, job.count)).flatMap { job.scrubber(for: $0).shownCells + ["\n"] }
      digest = try Digest.sha256.hash(digest + rows.joined(separator: "\0").utf8)
    }
    return digest.hex
  }

  private func record(_ text: String, as shown: String, context: String) throws -> Recorded {
    guard shown != text, let key else { return Recorded(text: shown) }
    return Recorded(text: shown, tag: "\(key.name):\(try key.key.cmac(Bytes("\(context) \(text)".utf8)).hex)")
  }

  private static func key(in keystore: Keystore) throws -> SymmetricKey {
    if try !keystore.records().contains(where: { $0.label == keyLabel }) {
      do {
        try keystore.add(StoredKey(generating: .aes, bits: nil, randomness: .system), label: keyLabel)
      } catch ErrorCode.invalidInput {
        // Another process was first.
      }
    }
    guard case .symmetric(let key) = try keystore.key(keyLabel) else {
      throw SeshellError(
        .invalidInput, "The label \(keyLabel) is kept for an AES key. Move what it holds now.")
    }
    return key
  }
}

extension Recorded {
  /// `nil` where only the secret parts could differ, and they were fingerprinted under different keys.
  func matches(_ other: Recorded) -> Bool? {
    guard text == other.text else { return false }
    guard let tag, let otherTag = other.tag else { return true }
    return tag.prefix { $0 != ":" } == otherTag.prefix { $0 != ":" } ? tag == otherTag : nil
  }
}
