import Cryptography
import Support

/// What became of one entry of a backup.
package struct RestoredKey: Equatable, Sendable {
  package enum Outcome: Equatable, Sendable {
    case added
    /// The keystore had the key, and now has its certificate too.
    case certificateAdded
    case unchanged
    /// The label holds something else, which stays. The backup's entry is under the other label.
    case conflict(storedAs: String)
  }

  package let label: String
  package let outcome: Outcome
}

extension Keystore {
  /// Every entry as the contents of a backup file, under `passphrase` or else the keystore's own.
  package func backup(passphrase: Secret?) throws -> (contents: Bytes, records: [KeyRecord]) {
    try withVault { vault in
      try vault.requireKeys()
      let entries = try vault.writing { try vault.records().map(vault.entry) }
      let passphrase = try passphrase ?? vault.currentPassphrase()
      let contents = try KeyBackup.seal(
        entries, passphrase: passphrase, cost: vault.cost, randomness: randomness)
      return (contents, entries.map(\.record))
    }
  }

  /// The labels of the keys in an earlier backup that this keystore does not have, under any label.
  package func keysOnly(in contents: Bytes, name: String, passphrase: Secret?) throws -> [String] {
    try withVault { vault in
      let old = try KeyBackup.open(contents, name: name) { try passphrase ?? vault.currentPassphrase() }
      let own = try vault.writing { try vault.records().compactMap(vault.intactEntry) }
      return old.filter { entry in !own.contains { $0.isSameKey(as: entry) } }.map(\.record.label)
    }
  }

  /// Adds a backup's entries, all or none. Nothing in the keystore is replaced, and nothing in the backup is left out.
  package func restore(_ contents: Bytes, name: String, passphrase: () throws -> Secret) throws
    -> [RestoredKey]
  {
    let entries = try KeyBackup.open(contents, name: name, passphrase: passphrase)
    let labels = Set(entries.map(\.record.label))
    try labels.forEach(Self.validate)
    return try withVault { vault in
      try vault.writing {
        try entries.map { entry in
          RestoredKey(label: entry.record.label, outcome: try vault.restore(entry, avoiding: labels))
        }
      }
    }
  }
}

extension KeyVault {
  fileprivate func restore(_ entry: KeyEntry, avoiding reserved: Set<String>) throws -> RestoredKey.Outcome {
    if let outcome = try merge(entry) { return outcome }
    var moved = entry
    var number = 0
    repeat {
      number += 1
      moved.record.label = "\(entry.record.label.prefix(48)).restored" + (number == 1 ? "" : "-\(number)")
    } while try reserved.contains(moved.record.label) || merge(moved) == nil
    return .conflict(storedAs: moved.record.label)
  }

  /// `nil` if the entry's label holds something else.
  private func merge(_ new: KeyEntry) throws -> RestoredKey.Outcome? {
    guard let record = try records(label: new.record.label).first else {
      try store(new)
      return .added
    }
    // A damaged entry counts as something else, so that a backup can still bring the key back.
    guard var old = try intactEntry(record), old.isSameKey(as: new) else { return nil }
    if new.record.certificate.isEmpty || new.record.certificate == record.certificate { return .unchanged }
    guard record.certificate.isEmpty else { return nil }
    old.record.certificate = new.record.certificate
    try store(old)
    return .certificateAdded
  }
}
