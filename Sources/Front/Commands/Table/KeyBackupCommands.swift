import Cryptography
import Keystore
import Scripting
import Support

private let passphraseOption = Signature.Option(
  "backup-passphrase-file", "FILE",
  "A file whose first line is the backup's passphrase, if not the keystore's; also SESHELL_BACKUP_PASSPHRASE")

struct BackUpKeys: Command {
  static let signature = Signature(
    "key backup", ["FILE"], summary: "Write every key to one encrypted file", options: [passphraseOption],
    example: "key backup /media/safe/keys.backup")

  let path: String
  let passphrase: WantedSecret

  init(_ invocation: Invocation) throws {
    path = invocation[0]
    passphrase = .backupPassphrase(file: invocation.options[passphraseOption.name])
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let own = try workspace.user.unattendedSecret(passphrase)
    guard own?.count != 0 else {
      throw SeshellError(
        .wrongPassphrase, "A backup needs a passphrase that is not empty. Check the file's first line.")
    }
    let (contents, records) = try workspace.keystore.backup(passphrase: own)
    try protectEarlierBackup(in: workspace, passphrase: own)
    try KeyOutputFile(path: path, mode: 0o600).write(
      contents, by: workspace.user, isReplaceable: KeyBackup.isBackup)
    let held = records.filter { $0.token != nil }.map(\.label)
    if !held.isEmpty {
      Output.notice(
        "The backup only refers to these keys, so back up their token too: \(held.abridged).")
    }
    return Report(
      ["file": .text(path), "keys": .array(records.map { .text($0.label) })],
      lines: [
        "Wrote \(records.count) key\(records.count == 1 ? "" : "s") to \(path), under "
          + (own == nil ? "the keystore's passphrase." : "the backup's own passphrase.")
      ])
  }

  /// An earlier backup may be the only copy of its keys, so it is replaced only by one that has them all.
  private func protectEarlierBackup(in workspace: Workspace, passphrase: Secret?) throws {
    guard let old = try? Files.read(path, limit: KeyBackup.sizeLimit), KeyBackup.isBackup(old) else { return }
    let lost = try? workspace.keystore.keysOnly(in: old, name: path, passphrase: passphrase)
    guard lost != [] else { return }
    throw SeshellError(
      .invalidFile,
      "\(path) is a backup that \(lost.map { "has keys that are not here: \($0.abridged)" } ?? "this passphrase does not open"). It was left as it is; choose another file."
    )
  }
}

struct RestoreKeys: Command {
  static let signature = Signature(
    "key restore", ["FILE"], summary: "Add the keys of a backup; no key in the keystore is replaced",
    options: [passphraseOption], example: "key restore /media/safe/keys.backup")

  let path: String
  let passphrase: WantedSecret

  init(_ invocation: Invocation) throws {
    path = invocation[0]
    passphrase = .backupPassphrase(file: invocation.options[passphraseOption.name])
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let user = workspace.user
    let results = try workspace.keystore.restore(Files.read(path, limit: KeyBackup.sizeLimit), name: path) {
      try user.unattendedSecret(passphrase) ?? user.unattendedSecret(
        .keystorePassphrase(file: user.settings.passphraseFile))
        ?? user.secret(passphrase)
    }
    func labels(_ outcome: RestoredKey.Outcome) -> JSON {
      .array(results.filter { $0.outcome == outcome }.map { .text($0.label) })
    }
    let conflicts: [JSON] = results.compactMap {
      guard case .conflict(let other) = $0.outcome else { return nil }
      return .object(["label": .text($0.label), "storedAs": .text(other)])
    }
    let lines = results.map {
      switch $0.outcome {
      case .added: "Added \($0.label)."
      case .certificateAdded: "Added the certificate of \($0.label)."
      case .unchanged: "\($0.label) is here already."
      case .conflict(let other):
        "Conflict: \($0.label) differs here and was kept. The backup's is stored as \(other)."
      }
    }
    return Report(
      [
        "added": labels(.added), "certificatesAdded": labels(.certificateAdded),
        "unchanged": labels(.unchanged),
        "conflicts": .array(conflicts),
      ], lines: lines)
  }
}

struct ChangePassphrase: Command {
  static let signature = Signature(
    "key passphrase", summary: "Change the keystore's passphrase",
    options: [
      .init(
        "new-passphrase-file", "FILE", "A file whose first line is the new one; also SESHELL_NEW_PASSPHRASE")
    ])

  let new: WantedSecret

  init(_ invocation: Invocation) throws {
    new = .newPassphrase(file: invocation.options["new-passphrase-file"])
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.keystore.changePassphrase { try workspace.user.secret(new) }
    return Report(lines: [
      "Changed the passphrase. Earlier backups and copies still open with the one that they had."
    ])
  }
}
