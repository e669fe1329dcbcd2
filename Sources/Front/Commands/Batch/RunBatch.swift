import Batch
import Credentials
import Scripting
import Support

struct RunBatch: Command {
  static let signature = Signature(
    "batch", ["SCRIPT", "ROWS"],
    summary:
      "Run a script once for each row of a CSV file, each on its own card; the same command again resumes",
    options: [
      .init("reader", "READER...", "A reader, or hopper:NAME for blank virtual cards; repeat it for several"),
      .init("all-readers", nil, "Use every PC/SC reader"),
    ] + LedgerChoice.options + [
      .init("report", "FILE", "Write every row's card and result there, as CSV or, for FILE.json, as JSON"),
      .init("limit", "N", "Stop after this many rows"),
      .init(
        "dry-run", nil,
        "Check the rows, and rehearse the first \(BatchRun.rehearsedRows) or --limit on throw-away virtual cards"
      ),
      .init("unique", "COLUMN...", "No two rows may have the same value in this column"),
      .init("max-failures", "N", "Stop the line after this many failures in a row; 3 by default"),
      .init(
        "on-success", "COMMAND", "A shell command for each issued card; its values are in the environment"),
      .init("on-failure", "COMMAND", "The same for every other card"),
      .init("repeat-hook", "ROW...", "Only run the --on-success command again, for these issued rows"),
      .init("reuse-cards", nil, "Take cards that another batch in the ledger has issued"),
      .init("allow-test-key", nil, "Let physical cards keep the public test key"),
      .init(
        "allow-other-keys", nil, "Use other keys than the ledger's earlier cards got under the same labels"),
      .init("allow-other-bundle", nil, "Resume although a bundle has changed"),
    ],
    example: "batch Examples/badges.sesh Examples/badges.csv --reader hopper:demo --report report.csv --yes")

  let scriptPath: String
  let rowsPath: String
  let readers: [String]
  let takesAllReaders: Bool
  let ledger: LedgerChoice
  let reportPath: String?
  let isDryRun: Bool
  let uniqueColumns: [String]
  let allowsTestKey: Bool
  let allowsOtherKeys: Bool
  let allowsOtherBundles: Bool
  let rowsToRepeatHook: [Int]
  var options = Line.Options()

  init(_ invocation: Invocation) throws {
    scriptPath = invocation[0]
    rowsPath = invocation[1]
    reportPath = invocation.options["report"]
    readers = invocation.repeated["reader"] ?? []
    takesAllReaders = invocation.has("all-readers")
    isDryRun = invocation.has("dry-run")
    allowsTestKey = invocation.has("allow-test-key")
    ledger = try LedgerChoice(invocation)
    uniqueColumns = (invocation.repeated["unique"] ?? []).flatMap { $0.split(separator: ",").map(\.trimmed) }
    allowsOtherKeys = invocation.has("allow-other-keys")
    allowsOtherBundles = invocation.has("allow-other-bundle")
    rowsToRepeatHook = try (invocation.repeated["repeat-hook"] ?? []).flatMap { list in
      try list.split(separator: ",", omittingEmptySubsequences: false).map { text in
        guard let number = Int32(text.trimmed), number > 0 else {
          throw Self.signature.misuse("--repeat-hook takes rows' numbers, from 1, as the report has them.")
        }
        return Int(number)
      }
    }
    guard rowsToRepeatHook.isEmpty || (invocation.has("on-success") && !isDryRun) else {
      throw Self.signature.misuse("--repeat-hook needs --on-success, and does not go with --dry-run.")
    }
    options.takesIssuedCards = invocation.has("reuse-cards")
    options.limit = try invocation.number("limit") ?? options.limit
    options.failureLimit = try invocation.number("max-failures") ?? options.failureLimit
    guard options.failureLimit > 0 else { throw Self.signature.misuse("--max-failures is at least 1.") }
    options.onSuccess = invocation.options["on-success"]
    options.onFailure = invocation.options["on-failure"]
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard workspace.user.settings.recording == nil else {
      throw SeshellError(
        .invalidInput, "A batch is neither recorded nor replayed. Use `run` on one card for that.")
    }
    let script = try BatchScript(
      path: scriptPath, unique: uniqueColumns, by: interpreter, catalog: workspace.catalog)
    let catalog = try workspace.catalog.freezing(script.configurations, checkedBy: workspace.bundleRunner)
    let rows = try RowFile(
      path: rowsPath, wanted: script.requiredColumns, optional: script.optionalColumns, notice: Output.notice)
    let hasHooks = options.onSuccess != nil || options.onFailure != nil
    let job = try Job(
      script: script, file: rows, hasHooks: hasHooks, wording: \.forCommandLine, notice: Output.notice)
    let run = BatchRun(
      command: self, job: job, workspace: workspace,
      catalog: catalog, filter: SecretFilter(catalog: workspace.catalog, table: interpreter.table))
    if let hook = options.onSuccess, !rowsToRepeatHook.isEmpty { return try run.repeatHook(hook) }
    return try isDryRun ? run.rehearse() : run.issue()
  }
}
