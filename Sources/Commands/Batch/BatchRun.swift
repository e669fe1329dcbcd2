import Batch
import Credentials
import Cryptography
import Glibc
import Keystore
import Scripting
import Support
import Synchronization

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
    var (settings, options) = (user.settings, command.options)
    settings.access.otherKeys = job.script.keySets
    settings.consents = settings.consents || !job.script.commandsNeedingConsent.isEmpty
    let station = station(in: workspace.home, with: settings, passphrase: user.passphrase)
    options.isAttended = user.isAtTerminal
    options.mustReplaceKeys =
      try feeders.contains(where: \.isPhysical) && !command.allowsTestKey
      && requireOwnKeys(in: station.keystore)
    if !job.script.commandsNeedingConsent.isEmpty {
      let names = job.script.commandsNeedingConsent.map { "`\($0)`" }.joined(separator: " and ")
      try user.requireConsent(to: "run \(names) on every card of this batch")
    }
    let concealment = try prepareKeys(at: station, named: settings.access.keys)
    let ledger = try command.ledger.open(in: workspace, creating: true)
    let claims = try ledger.join(
      job, named: command.ledger.name, concealment: concealment, station: Self.hostName, notice: Output.notice
    )
    if let label = try Self.disagreements(about: job.script.newKeys, at: station, claims).first {
      throw SeshellError(
        .wrongKey,
        "Other cards of \(claims.batch) got another \(label) than this keystore's. Give every station the same `key backup`."
      )
    }
    try workspace.takeRevocations(from: ledger)
    // The shell's own session may hold one of the cards.
    try workspace.endSession()

    let unfinished = try ledger.exceptions(in: claims.batch).filter(\.isUnfinished).map(\.reader)
    let tally = try runLine(
      try feeders.map { try $0.feeder(at: station, unfinished: unfinished) }, at: station, claims, options)
    let written = Result { try report?.write(claims.batch, from: ledger) }
    // What stopped the line matters more than what followed from it.
    guard let status = try? BatchStatus(claims.batch, in: ledger) else {
      throw incomplete(
        tally.stop ?? SeshellError(.storageFailure, "The ledger cannot be read."), tally, adding: "")
    }
    var (result, cause) = (status.report, tally.stop)
    if case .failure(let error) = written {
      cause = cause ?? SeshellError(error).adding("`batch report` writes the report from the ledger.")
    }
    if cause?.code == .cancelled, status.isComplete { cause = nil }
    if let cause = cause ?? (status.isComplete ? nil : tally.lastError) ?? status.failure {
      throw incomplete(cause, tally, adding: status.sentence)
    }
    result.merge(Report(["issuedNow": .number(tally.issued), "leftAlone": .number(tally.leftAlone)]))
    return result
  }

  func rehearse() throws -> Report {
    let scratch = try ScratchHome(copying: workspace.home)
    defer { scratch.remove() }
    var (settings, options) = (user.settings, Line.Options())
    // The throw-away cards have the test key, whatever the real ones have.
    (settings.access, settings.consents) = (AccessOptions(), true)
    settings.access.otherKeys = job.script.keySets + [KeyRing.testName]
    let (hasKeystore, anyPassphrase) = (Files.exists(scratch.home.keystore), try Randomness.system.bytes(16))
    let station = station(in: scratch.home, with: settings) { [user] in
      hasKeystore ? try user.passphrase(for: $0) : Secret(anyPassphrase)
    }
    station.silence()
    let concealment = try prepareKeys(at: station, named: user.settings.access.keys)
    if let ledger = try Ledger.existing(at: command.ledger.location(in: workspace.home)) {
      _ = try ledger.join(
        job, named: command.ledger.name, concealment: concealment, station: "", onlyChecks: true,
        notice: Output.notice)
    }
    let claims = try Ledger(at: scratch.home.ledger, creating: true).join(
      job, named: command.ledger.name, concealment: concealment, station: Self.hostName
    ) { _ in }
    options.limit = command.options.limit == .max ? Self.rehearsedRows : command.options.limit
    options.failureLimit = command.options.failureLimit
    let tally = try runLine([Hopper("rehearsal", unfinished: [], at: station)], at: station, claims, options)
    if let cause = tally.stop ?? tally.lastError {
      throw SeshellError(.batchIncomplete, "The rehearsal failed; no real card was touched. \(cause)")
    }
    if command.reportPath != nil { Output.notice("A rehearsal writes no report.") }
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
    return Station(home: home, catalog: catalog, settings: settings, passphrase: passphrase)
  }

  /// Unlocks the keystore and finds every key set, while there is still only one thread to ask on.
  private func prepareKeys(at station: Station, named cardKeys: String?) throws -> Concealment {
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
    return try Concealment(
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
    _ feeders: [any Feeder], at station: Station, _ claims: Claims, _ options: Line.Options
  ) throws
    -> Line.Tally
  {
    let display = try LineDisplay(claims)
    let hasComparedKeys = Atomic(false)
    let line = Line(
      job: job, claims: claims, options: options,
      show: { outcome in
        display.show(outcome)
        guard outcome.result == .issued, let card = outcome.card,
          !hasComparedKeys.exchange(true, ordering: .relaxed)
        else { return }
        Self.compareKeys(of: card, at: station, claims)
      }, notice: station.notice)
    return try Registry(path: station.home.registry, now: workspace.clock.date).withLog { line.run(feeders) }
  }

  /// A station that was set up without the site's backup generates issuer keys of its own, which no door knows.
  private static func compareKeys(of card: String, at station: Station, _ claims: Claims) {
    let labels =
      (try? Registry(path: station.home.registry, now: SessionClock.system.date).labels(of: card)) ?? []
    guard let others = try? disagreements(about: labels, at: station, claims), !others.isEmpty else { return }
    Output.diagnostic(
      "Earlier cards of this batch were issued under other keys than this station's \(others.joined(separator: ", ")). "
        + "Stop with Ctrl-C unless that is meant, and give every station the same `key backup`.",
      label: "warning:", in: .red)
  }

  private static func disagreements(about keys: [String], at station: Station, _ claims: Claims) throws
    -> [String]
  {
    let records = keys.compactMap { try? station.keystore.record(String($0.prefix { $0 != ":" })) }
    return try claims.disagreements(about: records.map { ($0.label, $0.checkValues.joined(separator: " ")) })
  }

  /// Once a card has been written to, the exit code is never one that promises that nothing was sent.
  private func incomplete(_ cause: SeshellError, _ tally: Line.Tally, adding status: String) -> SeshellError {
    let isUntouched = tally.issued + tally.failed == 0 && cause.code != .cancelled
    return SeshellError(
      isUntouched ? cause.code : .batchIncomplete,
      [cause.message, status, "The same command resumes the batch."].filter { !$0.isEmpty }.joined(
        separator: " "))
  }

  private static var hostName: String {
    var name = [CChar](repeating: 0, count: 256)
    gethostname(&name, name.count - 1)
    return String(decoding: name.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
  }
}
