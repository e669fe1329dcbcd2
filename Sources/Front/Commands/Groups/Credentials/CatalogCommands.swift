import Bundles
import Scripting
import Support
import Workspace

struct ListCatalog: PlainCommand {
  static let signature = Signature("catalog", summary: "List the bundles that can be provisioned")

  func run(in context: Context) throws -> Report {
    context.workspace.reloadCatalog()
    let bundles = context.workspace.catalog.bundles
    context.warnOfUnusableBundles()
    let rows = bundles.map(\.manifest).map { manifest in
      let fields = manifest.fields.filter { $0.script == .personalize }
      let names = fields.map { field in field.defaultText == nil ? field.name : "[\(field.name)]" }
      return [manifest.name, manifest.configuration.text, names.joined(separator: " ")]
    }
    return Report(
      ["bundles": .array(bundles.map { bundle in .members(bundle.report.fields) })],
      headings: ["BUNDLE", "CONFIGURATION", "FIELDS"], rows: rows,
      whenEmpty: "The catalog is empty. `catalog add DIR` adds a bundle.")
  }
}

struct AddBundle: Command {
  static let signature = Signature(
    "catalog add", ["DIR"], summary: "Check a bundle and copy it into the catalog",
    example: "catalog add ./MyApplet")

  let folder: String

  init(_ invocation: Invocation) { folder = invocation[0] }

  func run(in context: Context) throws -> Report {
    let workspace = context.workspace
    let bundle = try AppletBundle(folder: folder)
    try workspace.bundleRunner.check(bundle)
    if let old = workspace.catalog.find(bundle.manifest.configuration) {
      try context.user.requireConsent(
        to: "replace the bundle \(old.manifest.name), which has the same configuration")
    }
    try workspace.catalog.add(bundle, to: workspace.home.addedBundles)
    workspace.reloadCatalog()
    var report = bundle.report
    report.lines = ["Added \(bundle.manifest.name), \(bundle.manifest.configuration.text)."]
    return report
  }
}

extension AppletBundle {
  fileprivate var report: Report {
    let fields = manifest.fields.map { field in
      JSON.object([
        "name": .text(field.name), "script": .text(field.script.rawValue),
        "default": .optional(field.defaultText),
      ])
    }
    return Report([
      "configuration": .text(manifest.configuration.text), "name": .text(manifest.name),
      "description": .text(manifest.summary), "fields": .array(fields),
    ])
  }
}

extension Context {
  func warnOfUnusableBundles() {
    for problem in workspace.catalog.problems {
      output.notice("A bundle is left out. \(problem.forCommandLine)")
    }
  }
}
