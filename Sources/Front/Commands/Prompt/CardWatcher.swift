import Credentials
import PCSC
import Support
import Workspace

/// Notices, while the prompt waits, that the card has left its reader or come back.
struct CardWatcher {
  private var wasPresent: Bool?
  /// The credential that was wired when the card went.
  private var interrupted: Credential?

  /// What has changed since the last look, as a sentence. A virtual card never leaves.
  mutating func look(at workspace: Workspace) -> String? {
    guard case .physical(let name) = try? workspace.readers.chosen() else { return nil }
    let isPresent = Reader.holdsCard(name)
    defer { wasPresent = isPresent }
    guard let before = wasPresent, before != isPresent else { return nil }
    return try? workspace.withSession { core in
      if isPresent { resume(core, in: name) } else { try suspend(core, in: name) }
    }
  }

  private mutating func suspend(_ core: SessionCore, in reader: String) throws -> String {
    if case .wired(let credential) = core.state { interrupted = credential }
    try core.cardWasRemoved()
    return "The card was removed from \(reader)."
  }

  /// Only wired mode is taken up again, since only it can tell that the card is the same one.
  private mutating func resume(_ core: SessionCore, in reader: String) -> String {
    defer { interrupted = nil }
    guard let credential = interrupted, core.state == .management, !core.isRaw else {
      return "A card is in \(reader)."
    }
    do {
      try core.wired.enter(credential)
      return "The card is back and \(credential.name) is selected again, with no secure channel."
    } catch {
      return "A card is in \(reader). \(SeshellError(error).forCommandLine)"
    }
  }
}
