import Cryptography
import FoundationEssentials
import Payments
import Scripting
import Support
import Workspace

extension Input {
  /// A small file's bytes, or with `-` standard input's. `option` names it where the path must not be shown.
  func contents(of typed: String, option: String) throws -> Bytes {
    // Other commands take a file as @FILE.
    let path = Files.exists(typed) ? typed : String(typed.trimmingPrefix("@"))
    if path == "-" {
      return try secretFromStandardInput(prompt: "\(option): ", limit: JSONMembers.sizeLimit).withBytes { $0 }
    }
    // A key or a card may have been typed in the file's place.
    let isMostlyHex = path.count(where: \.isHexDigit) > max(11, path.count * 2 / 3)
    if !Files.exists(path), path.contains("{") || isMostlyHex {
      throw SeshellError(
        .invalidFile, "\(option) takes the name of a file, never its contents. Put them in one.")
    }
    return try Files.read(path, limit: JSONMembers.sizeLimit)
  }
}

extension JSONMembers {
  init(file path: String, option: String, from input: Input) throws {
    let source = path == "-" || path == "@-" ? "Standard input" : path
    try self.init(input.contents(of: path, option: option), source: source)
  }
}

extension JSON {
  static func base64(_ bytes: Bytes) -> JSON { .text(Data(bytes).base64EncodedString()) }
}

extension Report {
  init(fields: [(name: String, value: JSON)], lines: [String]) {
    self.init(lines: lines)
    self.fields = fields
  }

  /// The report with its fields as its text too, since the other party reads JSON. With a path it is also saved,
  /// over nothing but an earlier one of its kind.
  func asDocument(savedAt path: String?, by user: User) throws -> Report {
    let text = JSON.members(fields).encoded
    if let path, let kind = fields.first?.name {
      let file = OutputFile(path, readableBy: .owner) { old in
        guard let members = try? JSONMembers(old, source: path) else { return false }
        return members.has(kind)
      }
      try file.write(Bytes((text + "\n").utf8), by: user)
    }
    return Report(fields: fields, lines: [text])
  }
}
