import CardManagement
import Credentials
import FoundationEssentials
import ISO7816
import Masking
import Scripting
import Support

/// What a worker does around each command of the script.
extension Worker {
  private static let absenceStatuses: [StatusWord] = [.referencedDataNotFound, .notFound]

  /// The commands, each of which also tells this worker its result.
  func observed(on host: any ScriptHost) -> StatementTable {
    let table = host.commands
    let statements = table.statements.map { statement in
      Statement(statement.signature) { invocation in
        let effects = invocation.effects
        guard self.hasConsent(to: effects) else {
          let action = try statement.prepare(invocation)
          return { interpreter in try self.perform(with: effects, on: host) { try action(interpreter) } }
        }
        // A command keeps the settings under which it was prepared.
        let action = try host.consenting { try statement.prepare(invocation) }
        return { interpreter in
          try self.perform(with: effects, on: host) { try host.consenting { try action(interpreter) } }
        }
      }
    }
    return StatementTable(statements, commonOptions: table.commonOptions)
  }

  private func hasConsent(to effects: Effects) -> Bool {
    guard let action = effects.consentAction else { return false }
    return line.options.consentedActions.contains(action)
  }

  private func perform(with effects: Effects, on host: any ScriptHost, _ action: () throws -> Report) throws
    -> Report
  {
    if let name = effects.wiredCredential { try noteCredential(named: name, on: host) }
    for label in effects.labelsPutOnCard { try line.keys.checkPutting(label) }
    if let name = effects.deletedCredential { try noteCredential(toDelete: name, on: host) }
    if let deletion = effects.deletion { return try perform(deletion: deletion, on: host, action) }
    let report = try action()
    try note(report, of: effects)
    return report
  }

  /// The intent is stored first. What an earlier attempt set out to delete may be gone; anything else must be there.
  private func perform(deletion: String, on host: any ScriptHost, _ action: () throws -> Report) throws
    -> Report
  {
    let intent = scrubber.message(deletion)
    let earlier = outcome.entry?.details.deletions ?? []
    if !earlier.contains(intent) { try store { $0.deletions = earlier + [intent] } }
    var report = Report()
    do {
      report = try action()
    } catch let error as SeshellError where Self.isAbsence(error) {
      if line.options.isRehearsal, line.options.takesIssuedCards {
        line.notice("The rehearsal's cards are blank, so `\(intent)` had nothing to delete.")
      } else if !earlier.contains(intent) {
        try store { $0.deletions = earlier }
        throw error
      }
    }
    // What the script puts in the place of something that it deleted is its own, and an undo must take it off.
    if try outcome.entry?.baseline != nil {
      let contents = try host.withSession { try $0.inspector.contents() }
      let applications = contents.applications.map(\.description)
      let loadFiles = contents.loadFiles.map(\.description)
      try store { details in
        details.applicationsBefore?.removeAll { !applications.contains($0) }
        details.loadFilesBefore?.removeAll { !loadFiles.contains($0) }
      }
    }
    return report
  }

  /// Whether a deletion failed because the card does not have its target.
  private static func isAbsence(_ error: SeshellError) -> Bool {
    if error.code == .credentialDoesNotExist { return true }
    guard let status = error.statusWord else { return false }
    return absenceStatuses.contains(StatusWord(status))
  }

  /// A credential that takes its AID gets its identifier too, and an undo must know that one for the row's own.
  private func noteCredential(toDelete name: String, on host: any ScriptHost) throws {
    do {
      try noteCredential(named: name, on: host)
    } catch ErrorCode.credentialDoesNotExist {
      // The deletion itself decides whether that is a failure.
    }
  }

  private func noteCredential(named name: String, on host: any ScriptHost) throws {
    let credential = try host.withSession { try $0.credentials.find(named: name, acceptingPrefix: false) }
    try note(credential: credential.identifier)
  }

  /// Changes the entry of the card in hand, durably.
  private func store(_ change: (inout LedgerEntry.Details) -> Void) throws {
    guard var entry = outcome.entry else { return }
    change(&entry.details)
    try claims.record(entry)
    outcome.entry = entry
  }

  /// Stored before the credential gets any keys, so that releasing the row can revoke whatever it may hold.
  private func note(credential: UUID) throws {
    guard let entry = outcome.entry, !entry.details.credentials.contains(credential) else { return }
    try store { $0.credentials.append(credential) }
  }

  private func note(_ report: Report, of effects: Effects) throws {
    if effects.replacesCardKeys { hasReplacedKeys = true }
    for event in report.events {
      switch event {
      case .printed(let line): outcome.lines.append(scrubber.message(line))
      case .installed(let application): outcome.entry?.details.applications.append(application.description)
      case .reached(let credential): try note(credential: credential)
      case .identified: break
      }
    }
    guard let exporter = effects.exporter else { return }
    for case (let field, .text(let text)) in report.fields {
      outcome.entry?.details.exports[field] = masked(
        export: text, named: field, isDeliberate: exporter == .script)
    }
  }

  /// An export as the ledger, the report and the hook get it. The operator is told of any change.
  private func masked(export text: String, named name: String, isDeliberate: Bool) -> String {
    // No script can get at a stored key's material, so what it calls a key is a public one, or a row's cell.
    if SecretName.isSecret(name), !name.lowercased().hasSuffix("key") {
      line.notice(
        "The export \(name) is masked in the report and for hooks, since its name says that it is secret.")
      return Scrubber.mask
    }
    var shown = scrubber.export(text, isDeliberate: isDeliberate)
    if SecretName.isCardNumber(name) { shown = scrubber.cardNumber(shown) }
    if shown != text {
      line.notice(
        "The export \(name) is masked in the report and for hooks where it holds a secret cell or a payment card's "
          + "number. If a column holds neither, declare it with `column NAME --plain`.")
    }
    return shown
  }
}
