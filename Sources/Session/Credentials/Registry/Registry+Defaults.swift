import CardManagement
import Database
import FoundationEssentials
import Support

/// The credential that a field or a double click presents, for each card.
extension Registry {
  func defaultCredential(card: String) throws -> String? {
    try rows("SELECT identifier FROM defaults WHERE card = ?", .text(card)).first?.text(0)
  }

  func setDefaultCredential(_ identifier: UUID?, card: String) throws {
    guard let identifier else {
      try existing()?.run("DELETE FROM defaults WHERE card = ?", .text(card))
      return
    }
    try file().run("INSERT OR REPLACE INTO defaults VALUES (?, ?)", .text(card), .text(identifier.text))
  }

  func forgetDefault(_ identifier: UUID) throws {
    try existing()?.run("DELETE FROM defaults WHERE identifier = ?", .text(identifier.text))
  }
}
