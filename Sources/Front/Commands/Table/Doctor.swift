import Credentials
import Glibc
import Keystore
import PCSC
import Scripting
import Support

struct Doctor: PlainCommand {
  static let signature = Signature(
    "doctor",
    summary: "Check pcscd, permissions, readers, the keystore and the catalog; it sends nothing to a card")

  private struct Finding {
    let subject: String
    let text: String
    var isWarning = false
    var failure: ErrorCode?

    var status: String { failure != nil ? "failed" : isWarning ? "warning" : "ok" }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let checks: [(String, (Workspace) throws -> (text: String, isWarning: Bool))] = [
      ("readers", readers), ("home", home), ("keystore", keystore), ("registry", registry),
      ("catalog", catalog),
    ]
    let findings = checks.map { subject, check in
      do {
        let (text, isWarning) = try check(workspace)
        return Finding(subject: subject, text: text, isWarning: isWarning)
      } catch {
        return Finding(subject: subject, text: SeshellError(error).message, failure: SeshellError(error).code)
      }
    }
    let lines = Output.table(findings.map { [$0.subject, $0.status, $0.text] })
    let failed = findings.filter { $0.failure != nil }
    guard let code = failed.first?.failure else {
      let items = findings.map {
        JSON.object(["name": .text($0.subject), "status": .text($0.status), "message": .text($0.text)])
      }
      return Report(["checks": .array(items)], lines: lines)
    }
    var error = SeshellError(code, "These checks failed: \(failed.map(\.subject).joined(separator: ", ")).")
    error.details = lines
    throw error
  }

  private func readers(_ workspace: Workspace) throws -> (String, Bool) {
    let wanted = workspace.user.settings.reader
    let readers: [Reader]
    do { readers = try Reader.all(timeout: workspace.user.settings.timeout) } catch {
      guard ReaderChoice.virtualCard(in: wanted) != nil else { throw error }
      return ("\(error.message.prefix { $0 != "." }), which the virtual element does not need.", true)
    }
    guard !readers.isEmpty else {
      return (
        "pcscd answers, and has no reader. Plug one in; a USB reader needs a driver such as libccid.", true
      )
    }
    if wanted != nil { _ = try workspace.reader() }
    let states = readers.map { reader in
      if reader.isInUse { return "\(reader.name) is in use by another program" }
      if reader.isMute { return "\(reader.name) gives no answer" }
      return "\(reader.name) \(reader.atr == nil ? "is empty" : "holds a card")"
    }
    return ("pcscd answers. \(states.joined(separator: "; ")).", readers.contains(where: \.isInUse))
  }

  private func home(_ workspace: Workspace) throws -> (String, Bool) {
    let path = workspace.home.path
    let nearest = sequence(first: path, next: Files.parent(of:)).prefix(64).first(where: Files.exists) ?? path
    var space = statvfs()
    guard access(nearest + "/.", R_OK | W_OK | X_OK) == 0, statvfs(nearest, &space) == 0 else {
      throw SeshellError(
        .storageFailure, "Cannot write in \(nearest): \(Files.lastError). Choose another --home.")
    }
    let megabytes = (space.f_bavail &* space.f_frsize) >> 20
    guard megabytes >= 10 else {
      return ("\(path) has only \(megabytes) MB free. Free some disk space.", true)
    }
    return (nearest == path ? "\(path) can be written." : "\(path) will be made on first use.", false)
  }

  private func keystore(_ workspace: Workspace) throws -> (String, Bool) {
    let keystore = workspace.keystore
    let user = workspace.user
    var status = stat()
    guard stat(keystore.path, &status) == 0 else {
      return ("There is none yet; the first key makes it.", false)
    }
    let records = try keystore.records()
    let canUnlock =
      try user.isAtTerminal
      || user.unattendedSecret(.keystorePassphrase(file: user.settings.passphraseFile)) != nil
    if canUnlock { for record in records { _ = try keystore.key(record.label) } }
    guard status.st_mode & 0o077 == 0 else {
      return ("Other users can reach \(keystore.path). Run `chmod 600` on it.", true)
    }
    return canUnlock
      ? ("Keys that open: \(records.count).", false)
      : ("Keys listed: \(records.count). Set SESHELL_PASSPHRASE to have them opened too.", false)
  }

  private func registry(_ workspace: Workspace) throws -> (String, Bool) {
    let unfinished = try workspace.registry.cardsWithUnfinishedWork()
    guard let card = unfinished.first else { return ("No write is unfinished.", false) }
    return (
      "Cards with an unfinished write: \(unfinished.count), such as \(card). Run `recover` on each.", true
    )
  }

  private func catalog(_ workspace: Workspace) throws -> (String, Bool) {
    if let problem = workspace.catalog.problems.first { throw problem }
    let bundles = workspace.catalog.bundles
    for bundle in bundles { try workspace.bundleRunner.check(bundle) }
    return bundles.isEmpty
      ? ("No bundles in \(workspace.home.catalogFolders.joined(separator: " or ")). See `catalog add`.", true)
      : (bundles.map(\.manifest.name).abridged + ".", false)
  }
}
