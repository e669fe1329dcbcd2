import CAPFile
import Database
import ISO7816
import Support

/// What the load files that this home put on cards import. No card tells that, and it shows which packages a
/// card has built in.
extension Registry {
  func noteImports(of cap: CAPFile, card: String) throws {
    let list = cap.imports.map { "\($0.aid)/\($0.version.major)/\($0.version.minor)" }.joined(separator: " ")
    try file().run(
      "INSERT OR REPLACE INTO imports VALUES (?, ?, ?)", .text(card), .text(cap.packageAID.description),
      .text(list))
  }

  /// `nil` if this home did not load the file.
  func imports(of loadFile: AID, card: String) throws -> [CAPFile.Import]? {
    let sql = "SELECT packages FROM imports WHERE card = ? AND load_file = ?"
    guard let row = try rows(sql, .text(card), .text(loadFile.description)).first else {
      return nil
    }
    return try row.text(0).split(separator: " ").map { item in
      let parts = item.split(separator: "/").map(String.init)
      guard parts.count == 3, let aid = try? AID(hex: parts[0]), let major = UInt8(parts[1]),
        let minor = UInt8(parts[2])
      else { throw row.damaged }
      return CAPFile.Import(aid: aid, version: CAPFile.Version(major: major, minor: minor))
    }
  }

  func forgetImports(of loadFile: AID, card: String) throws {
    try existing()?.run(
      "DELETE FROM imports WHERE card = ? AND load_file = ?", .text(card), .text(loadFile.description))
  }
}
