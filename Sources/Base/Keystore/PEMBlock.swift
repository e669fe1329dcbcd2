import Cryptography
import Support

/// One block of a PEM file, in the strict form that OpenSSL reads.
struct PEMBlock {
  /// Such as `CERTIFICATE`.
  let label: String
  let contents: Secret

  /// The blocks in a file, however it was encoded, indented, quoted or wrapped. DER has none.
  static func all(in file: Secret) throws -> [PEMBlock] {
    try file.withBytes { bytes in
      // Notes around the blocks, such as a bag's friendly name, may be in any encoding.
      let text = (try? String(fileContents: bytes, name: "")) ?? String(decoding: bytes, as: UTF8.self)
      var parts = text.split(separator: "-----")[...]
      var blocks = [PEMBlock]()
      while let part = parts.popFirst() {
        guard part.hasPrefix("BEGIN ") else { continue }
        let label = part.dropFirst(6).split(whereSeparator: \.isWhitespace).joined(separator: " ")
        guard let body = parts.popFirst(), parts.popFirst()?.hasPrefix("END ") == true else {
          throw SeshellError(
            .invalidFile, "PEM block \(blocks.count + 1) has no END line. Copy the whole of it.")
        }
        blocks.append(PEMBlock(label: label, body: body))
      }
      return blocks
    }
  }

  private init(label: String, body: Substring) {
    // JSON and environment files spell a line break as two characters.
    let lines = body.replacing("\\r", with: "").replacing("\\n", with: "\n").split(
      whereSeparator: \.isNewline)
    let headers = lines.filter { $0.contains(":") }.map(\.trimmed)
    let base64 = Array(
      lines.filter { !$0.contains(":") }.joined().filter { !$0.isWhitespace && !"\">".contains($0) })
    let rows = stride(from: 0, to: base64.count, by: 64).map { String(base64[$0...].prefix(64)) }
    let all =
      ["-----BEGIN \(label)-----"] + (headers.isEmpty ? [] : headers + [""]) + rows + [
        "-----END \(label)-----\n"
      ]
    self.label = label
    contents = Secret(all.joined(separator: "\n").utf8)
  }
}
