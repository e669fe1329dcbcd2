import Batch
import Bundles
import CardManagement
import Credentials
import Cryptography
import Glibc
import Keystore
import Scripting
import Support

/// One run of a checked job: on the line, or as a rehearsal that leaves nothing behind.
struct BatchRun {
  static let rehearsedRows = 100

  let command: RunBatch
  let job: Job
  let workspace: Workspace
  let catalog: Catalog
  let filter: SecretFilter

  private var user: User { workspace.user }

  func issue() throws -> Report {
    let feeders = try FeederChoice.all(
      named: command.readers.isEmpty && !command.takesAllReaders
        ? user.settings.readers : command.readers, takingAll: command.takesAllReaders)
    let report = try command.reportPath.map(BatchReport.init)
    var settings = user.settings
    settings.access.otherKeys = job.script.keySets
    let station = station(in: workspace.home, with: settings, passphrase: user.passphrase)
    var options = command.options
    options.isAttended = user.isAtTerminal
    options.mustReplaceKeys =
      try feeders.contains(where: \.isPhysical) && !command.allowsTestKey
      && requireOwnKeys(in: station.keystore)
    options.consentedActions = try askForConsent()
    let fingerprints = try prepareKeys(at: station, named: settings.access.keys)
    let ledger = try command.ledger.open(in: workspace, creating: true)
    let admission = try admit(to: ledger, fingerprints: fingerprints)
    try report?.requireNoOther(than: admission.batch, in: ledger)
    let keys = try checkKeys(for: admission, in: ledger, at: station)
    let claims = try ledger.join(admission, station: Self.hostName, notice: Output.notice)
    try workspace.takeRevocations(from: ledger)
    // The shell's own session may hold one of the cards.
    try workspace.endSession()
    // Each card is held throughout its row, and a token that is a smart card would wait for it.
    if feeders.contains(where: \.isPhysical) { try station.keystore.openTokens(holding: nil) }

    let unfinished = try ledger.exceptions(in: claims.batch).filter(\.isUnfinished).map(\.reader)
    let tally = try runLine(
      try feeders.map { try $0.feeder(at: station, unfinished: unfinished) }, at: station, claims, keys,
      options)
    return try conclude(tally, claims, writing: report)
  }

  /// Runs the `--on-success` command for the rows that `--repeat-hook` names, and touches no card.
  func repeatHook(_ hook: String) throws -> Report {
    let report = try command.reportPath.map(BatchReport.init)
    let ledger = try command.ledger.open(in: workspace)
    let fingerprints = SecretFingerprints(
      for: job, keystore: workspace.keystore, holdsSecret: filter.mayHoldSecret(inScriptLine:))
    let admission = try admit(to: ledger, fingerprints: fingerprints)
    let batch = try ledger.batch(admission.batch).name
    try report?.requireNoOther(than: batch, in: ledger)
    try SuccessHook(command: hook, job: job, ledger: ledger, batch: batch).repeat(
      forRows: command.rowsToRepeatHook)
    try report?.write(batch, from: ledger)
    var result = try BatchStatus(batch, in: ledger).report
    result.merge(Report(["issuedNow": .number(0), "leftAlone": .number(0)]))
    return result
  }

  func rehearse() throws -> Report {
    let report = try command.reportPath.map(BatchReport.init)
    let scratch = try ScratchHome(copying: workspace.home)
    defer { scratch.remove() }
    var settings = user.settings
    // The throw-away cards have the test key, whatever the real ones have.
    settings.access = .forCommandLine
    settings.access.otherKeys = job.script.keySets + [KeyRing.testName]
    settings.consents = true
    let hasKeystore = Files.exists(scratch.home.keystore)
    let anyPassphrase = try Randomness.system.bytes(16)
    let station = station(in: scratch.home, with: settings) { [user] in
      hasKeystore ? try user.passphrase(for: $0) : Secret(anyPassphrase)
    }
    let fingerprints = try prepareKeys(at: station, named: user.settings.access.keys)
    let scratchLedger = try Ledger(
      at: scratch.home.ledger, creating: true, patience: workspace.ledgerPatience)
    let ledger = try command.ledger.existing(in: workspace) ?? scratchLedger
    let admission = try admit(to: ledger, fingerprints: fingerprints)
    try report?.requireNoOther(than: admission.batch, in: ledger)
    let keys = try checkKeys(for: admission, in: ledger, at: station)
    let claims = try scratchLedger.join(admission, station: Self.hostName) { _ in }
    var options = command.options
    options.isRehearsal = true
    if options.limit == .max { options.limit = Self.rehearsedRows }
    let hopper = try Hopper("rehearsal", unfinished: [], at: station)
    let tally = try runLine([hopper], at: station, claims, keys, options)
    if let cause = tally.stop ?? tally.lastError {
      var error = SeshellError(.batchIncomplete, "The rehearsal failed; no real card was touched. \(cause)")
      if options.takesIssuedCards {
        error = error.adding("Its cards are blank; try a script that needs more on one card, with --limit 1.")
      }
      throw error
    }
    if report != nil { Output.notice("A rehearsal writes no report.") }
    return Report(
      ["dryRun": .bool(true), "rows": .number(job.count), "rehearsed": .number(tally.issued)],
      lines: [
        "All \(job.count) rows pass the checks, and \(tally.issued) were rehearsed on throw-away cards."
      ])
  }

  private func station(
    in home: Home, with settings: Settings,
    passphrase: @escaping @Sendable (Keystore.Purpose) throws -> Secret
  ) -> Station {
    var settings = settings
    settings.access.isInBatch = true
    return Station(
      home: home, catalog: catalog, settings: settings, isRehearsal: command.isDryRun, passphrase: passphrase)
  }

  /// Asks once for all cards, and returns what the answer covers.
  private func askForConsent() throws -> [String] {
    var actions = job.script.actionsNeedingConsent
    // Unattended, what only some cards ask for stops the line when one does.
    if !actions.isEmpty || user.isAtTerminal { actions += try job.script.actionsThatMayAsk }
    if !actions.isEmpty {
      try user.requireConsent(to: "run \(actions.joined(separator: " and ")) on every card of this batch")
    }
    return actions
  }

  private func admit(to ledger: Ledger, fingerprints: SecretFingerprints) throws -> Ledger.Admission {
    try ledger.admit(
      job, named: command.ledger.name, fingerprints: fingerprints,
      allowsOtherBundles: command.allowsOtherBundles, notice: Output.notice)
  }

  /// Compares the keys that are known beforehand, and returns what compares the rest as they are used.
  private func checkKeys(for admission: Ledger.Admission, in ledger: Ledger, at station: Station) throws
    -> KeyCheck
  {
    let keys = try KeyCheck(
      for: admission, in: ledger, keystore: station.keystore, cardKeys: user.settings.access.keys,
      allowsOthers: command.allowsOtherKeys, isRehearsal: command.isDryRun, notice: station.notice)
    try keys.checkForeseen()
    return keys
  }

  /// Unlocks the keystore and finds every key set, while there is still only one thread to ask on.
  private func prepareKeys(at station: Station, named cardKeys: String?) throws -> SecretFingerprints {
    let ring = KeyRing(keystore: station.keystore)
    let isSymmetric = user.settings.access.scp11 == nil
    for name in (job.script.keySets + [cardKeys].compactMap { $0 }) where isSymmetric {
      _ = try ring.keySet(name)
    }
    for name in job.script.newKeys where try ring.keySet(name).diversification == nil {
      Output.notice(
        "Every card gets the same keys, \(name). A master key (`key generate --diversify kdf3`) gives each its own."
      )
    }
    if job.script.needsKeystore { try station.keystore.authenticateUser() }
    return SecretFingerprints(
      for: job, keystore: station.keystore, holdsSecret: filter.mayHoldSecret(inScriptLine:))
  }

  /// Throws if physical cards are certain to end with the public test key. Returns whether they start with it.
  private func requireOwnKeys(in keystore: Keystore) throws -> Bool {
    func isPublic(_ name: String) throws -> Bool {
      try KeyRing(keystore: keystore).keySet(name).diversifying(nil) == KeySet.test()
    }
    let access = user.settings.access
    let startsPublic = try access.scp11 == nil && isPublic(access.keys ?? KeyRing.testName)
    guard try job.script.newKeys.last.map(isPublic) ?? (startsPublic && !job.script.replacesKeys) else {
      return startsPublic
    }
    throw SeshellError(
      .invalidInput,
      "These cards would keep the public test key, with which anyone can manage them. End the script with "
        + "`gp put-keys LABEL`, name the cards' own keys with --keys, or add --allow-test-key.")
  }

  private func runLine(
    _ feeders: [any Feeder], at station: Station, _ claims: Claims, _ keys: KeyCheck, _ options: Line.Options
  ) throws -> Line.Tally {
    let display = try LineDisplay(claims)
    let line = Line(
      job: job, claims: claims, keys: keys, options: options, show: display.show, notice: station.notice)
    return try station.keystore.checkingUses(with: keys.checkUse) {
      try Registry(path: station.home.registry, now: workspace.clock.date).withLog { line.run(feeders) }
    }
  }

  private static var hostName: String {
    var name = [CChar](repeating: 0, count: 256)
    gethostname(&name, name.count - 1)
    return String(decoding: name.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
  }
}
