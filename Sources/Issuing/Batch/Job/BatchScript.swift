import Bundles
import Credentials
import Cryptography
import FoundationEssentials
import Masking
import Scripting
import Support

/// The script that runs once for each row, and what it shows of itself before any card is touched.
package struct BatchScript {
  /// A variable that the rows supply.
  struct Column: Sendable {
    let name: String
    var isUnique = false
    /// Never shown or stored, not even by `export`.
    var isSecret = false
    /// It goes into a bundle's secret field, so it is stored only where the script exports it.
    var isPrivate = false
    /// It holds payment cards' numbers, of whatever network.
    var isCardNumber = false
    /// It holds no payment card's number, whatever its values look like.
    var isOtherNumber = false
    var defaultText: String?
    /// What an empty cell stands for, because the bundle's field has a default.
    var fieldDefault: String?
  }

  /// Set by the batch, unless the rows have a column of that name.
  static let ownVariables = ["row", "card"]

  /// The steps that end with `identity`, if there is one.
  let prologue: Script?
  let body: Script
  /// The script's lines and then its includes' and the hashes of its load files, for the ledger.
  private(set) var lines: [String]
  let foresight: Foresight
  private(set) var columns: [Column] = []
  /// The bundles that it provisions.
  package private(set) var configurations: Set<UUID> = []
  /// Those, and the others whose scripts it may run.
  private(set) var bundles: [BundleUse] = []
  /// The bundle's fields, by the index of the call that gives them and by name.
  private(set) var fields: [Int: [String: Field]] = [:]

  /// `interpreter` is used only for checking. `unique` are columns that are declared so outside the script.
  package init(path: String, unique: [String], by interpreter: Interpreter, catalog: Catalog) throws {
    let source = try String(textFile: path, limit: Script.sizeLimit)
    let script = try Script(source, path: path)
    let texts =
      [source] + (try script.includedFiles.map { try String(textFile: $0, limit: Script.sizeLimit) })
    lines = texts.flatMap {
      $0.trimmed.split(separator: "\n", omittingEmptySubsequences: false).map(\.trimmed)
    }
    foresight = try Foresight(script, by: interpreter.child(variables: [:]), unknowable: ["card"])
    let parts = script.split(after: "identity")
    prologue = parts?.head
    body = parts?.rest ?? script

    try checkCommands(by: interpreter)
    let placeholders = Dictionary(uniqueKeysWithValues: foresight.inputs.map { ($0, Value.text("")) })
    try interpreter.child(variables: placeholders).check(script)
    for name in foresight.inputs where !Self.ownVariables.contains(name) { update(name) { _ in } }
    for name in unique { update(RowFile.name(of: name)) { $0.isUnique = true } }
    for call in calls(to: "column") {
      update(call[0]) { column in
        if call.has("plain") {
          column.isSecret = false
          column.isCardNumber = false
          column.isOtherNumber = true
        }
        if call.has("unique") { column.isUnique = true }
        column.defaultText = call.options["default"] ?? column.defaultText
      }
    }
    // What is declared secret, here or by a bundle, stays so whatever else is said of it.
    for call in calls(to: "column") where call.has("secret") {
      update(call[0]) { $0.isSecret = true }
    }
    try matchFields(in: catalog)
    for bundle in catalog.bundles where configurations.contains(bundle.manifest.configuration) {
      noteUse(of: bundle, script: nil, isCertain: false)
    }
    bundles.sort { $0.configuration.text < $1.configuration.text }
    for file in effects.compactMap(\.loadFile) where file.isLiteral {
      let hash = try Digest.sha256.hash(Files.read(file.text, limit: Script.sizeLimit))
      lines.append("# The SHA-256 of \(file.text) starts with \(hash.prefix(6).hex).")
    }
  }

  /// The columns that the rows must have.
  package var requiredColumns: [String] { columns.filter { $0.defaultText == nil }.map(\.name) }

  package var optionalColumns: [String] { columns.filter { $0.defaultText != nil }.map(\.name) }

  /// Whether it puts applications or load files on the card, which an undo must take off.
  var addsContent: Bool { effects.contains(where: \.addsContent) }

  /// The key sets that replace the card's.
  package var newKeys: [String] {
    effects.filter(\.replacesCardKeys).compactMap(\.keySet).filter(\.isLiteral).map(\.text)
  }

  package var replacesKeys: Bool { effects.contains(where: \.replacesCardKeys) }

  /// Every key set that it names, and so any that a card may hold partway through.
  package var keySets: [String] {
    let named = effects.compactMap(\.keySet).filter(\.isLiteral).map(\.text)
    return named + foresight.calls.compactMap { $0.invocation.options["keys"] }.filter { !$0.isEmpty }
  }

  /// Whether it is certain to need the keystore's passphrase.
  package var needsKeystore: Bool { effects.contains(where: \.needsKeystore) }

  /// Its commands, with each `${…}` left empty.
  var invocations: [Invocation] { foresight.calls.map(\.invocation) }

  var effects: [Effects] { invocations.map(\.effects) }

  /// The uses of one of `BatchStatements`.
  private func calls(to statement: String) -> [Invocation] {
    invocations.filter { $0.signature.name == statement }
  }

  /// A bundle whose files cannot be read is left out. The batch fails where it needs that one.
  private mutating func noteUse(of bundle: AppletBundle, script: BundleScript?, isCertain: Bool) {
    let configuration = bundle.manifest.configuration
    if !bundles.contains(where: { $0.configuration == configuration }), let use = try? BundleUse(bundle) {
      bundles.append(use)
    }
    guard let index = bundles.firstIndex(where: { $0.configuration == configuration }) else { return }
    if let script { bundles[index].scripts.insert(script) }
    if isCertain { bundles[index].isCertain = true }
  }

  private mutating func update(_ name: String, _ change: (inout Column) -> Void) {
    if !columns.contains(where: { $0.name == name }) {
      columns.append(
        Column(name: name, isSecret: SecretName.isSecret(name), isCardNumber: SecretName.isCardNumber(name)))
    }
    for index in columns.indices where columns[index].name == name { change(&columns[index]) }
  }

  private func checkCommands(by interpreter: Interpreter) throws {
    guard foresight.calls.contains(where: { $0.invocation.signature.name != "column" }) else {
      throw SeshellError(.invalidFile, "\(body.name ?? "The script") has no commands. Check the path.")
    }
    for call in foresight.calls {
      let name = call.invocation.signature.name
      let problem: String? =
        if case .nowhere(let advice) = call.invocation.effects.placeInBatch {
          "A batch's script cannot use `\(name)`. \(advice)"
        } else if call.assignments.contains(where: { $0.value.fileReference == "-" }) {
          "Standard input cannot give a value for every card. Use a column."
        } else if name == "identity", prologue == nil || calls(to: "identity").count > 1 {
          "`identity` stands once, outside any block or included file."
        } else {
          nil
        }
      if let problem { throw SeshellError(.invalidInput, problem).at(call.place) }
    }
    guard let prologue else { return }
    let early = try Foresight(prologue, by: interpreter.child(variables: [:]))
    let stray = early.calls.map(\.invocation).first { $0.effects.placeInBatch != .anywhere }
    if let what = stray.map({ "`\($0.signature.name)`" }) ?? early.inputs.first.map({ "the variable \($0)" })
    {
      throw SeshellError(
        .invalidInput, "Up to `identity`, a card has no row and is only read. Move \(what) below it."
      ).at(body.name ?? "")
    }
  }

  /// Finds the bundle that each `personalize`, `maintain` and `tap` speaks to: the one provisioned last, or else
  /// the only one that has such fields.
  private mutating func matchFields(in catalog: Catalog) throws {
    var current: AppletBundle?
    for (index, call) in foresight.calls.enumerated() {
      do {
        let effects = call.invocation.effects
        if let configuration = effects.configuration {
          current = try UUID(uuidString: configuration.text.trimmed).map(catalog.bundle)
          configurations.formUnion((current.map { [$0] } ?? catalog.bundles).map(\.manifest.configuration))
        }
        guard let kind = effects.bundleScript.flatMap(BundleScript.init) else { continue }
        func known(in bundle: AppletBundle) -> [Field] { bundle.manifest.fields.filter { $0.script == kind } }
        let fitting = catalog.bundles.filter { bundle in
          call.assignments.allSatisfy {
            known(in: bundle).map(\.variable).contains(Script.variable(for: $0.name))
          }
        }
        let isTaken = current.map { last in fitting.contains { $0.folder == last.folder } } ?? false
        let earlier = fitting.filter { current == nil || configurations.contains($0.manifest.configuration) }
        guard let bundle = !isTaken && earlier.count == 1 ? earlier[0] : current else {
          for other in fitting where other.has(kind) { noteUse(of: other, script: kind, isCertain: false) }
          continue
        }
        noteUse(of: bundle, script: kind, isCertain: true)
        try match(call, at: index, to: known(in: bundle), of: bundle.manifest.name)
      } catch {
        throw SeshellError(error).at(call.place)
      }
    }
  }

  private mutating func match(_ call: Foresight.Call, at index: Int, to known: [Field], of bundle: String)
    throws
  {
    for (name, value, inputs) in call.assignments {
      guard let field = known.first(where: { $0.variable == Script.variable(for: name) }) else {
        throw SeshellError(
          .invalidInput,
          "A \(bundle) has no field \(name) here.\(known.map(\.name).suggestion(for: name)) `catalog` lists its fields."
        )
      }
      // An amount's decimals depend on another field, so it is checked only when the script runs.
      if field.currencyField == nil {
        if value.isLiteral, value.fileReference == nil { _ = try field.value(from: value.literal) }
        fields[index, default: [:]][name] = field
      }
      for input in inputs where !Self.ownVariables.contains(input) {
        update(input) { column in
          if field.isSecret { column.isPrivate = true }
          if field.isSecret, SecretName.isSecret(name) { column.isSecret = true }
          if field.isCardNumber { column.isCardNumber = true }
          guard inputs.count == 1 else { return }
          if field.isOtherNumber { column.isOtherNumber = true }
          if value.text.isEmpty { column.fieldDefault = field.defaultText }
        }
      }
    }
    for field in known
    where !call.assignments.contains(where: { Script.variable(for: $0.name) == field.variable }) {
      _ = try field.value(from: nil)
    }
  }
}
