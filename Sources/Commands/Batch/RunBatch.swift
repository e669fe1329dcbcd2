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
      .init("reuse-cards", nil, "Take cards that another batch in the ledger has issued"),
      .init("allow-test-key", nil, "Let physical cards keep the public test key"),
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
  var options = Line.Options()

  init(_ invocation: Invocation) throws {
    (scriptPath, rowsPath, reportPath) = (invocation[0], invocation[1], invocation.options["report"])
    (readers, takesAllReaders) = (invocation.repeated["reader"] ?? [], invocation.has("all-readers"))
    (isDryRun, allowsTestKey) = (invocation.has("dry-run"), invocation.has("allow-test-key"))
    ledger = try LedgerChoice(invocation)
    uniqueColumns = (invocation.repeated["unique"] ?? []).flatMap { $0.split(separator: ",").map(\.trimmed) }
    options.takesIssuedCards = invocation.has("reuse-cards")
    options.limit = try invocation.number("limit") ?? options.limit
    options.failureLimit = try invocation.number("max-failures") ?? options.failureLimit
    guard options.failureLimit > 0 else { throw Self.signature.misuse("--max-failures is at least 1.") }
    (options.onSuccess, options.onFailure) = (
      invocation.options["on-success"], invocation.options["on-failure"]
    )
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    guard workspace.user.settings.tape == nil else {
      throw SeshellError(
        .invalidInput, "A batch is neither recorded nor replayed. Use `run` on one card for that.")
    }
    let script = try BatchScript(
      path: scriptPath, unique: uniqueColumns, by: interpreter, catalog: workspace.catalog)
    let catalog = try workspace.catalog.freezing(script.configurations, checkedBy: workspace.bundleRunner)
    let rows = try RowFile(
      path: rowsPath, wanted: script.requiredColumns, optional: script.optionalColumns, notice: Output.notice)
    let run = BatchRun(
      command: self, job: try Job(script: script, file: rows, notice: Output.notice), workspace: workspace,
      catalog: catalog, filter: SecretFilter(catalog: workspace.catalog, table: interpreter.table))
    return try isDryRun ? run.rehearse() : run.issue()
  }
}
