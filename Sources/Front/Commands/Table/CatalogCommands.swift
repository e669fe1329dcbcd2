import Bundles
import Credentials
import Scripting
import Support

struct ListCatalog: PlainCommand {
  static let signature = Signature("catalog", summary: "List the bundles that can be provisioned")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    workspace.reloadCatalog()
    let bundles = workspace.catalog.bundles
    workspace.warnOfUnusableBundles()
    let rows = bundles.map { bundle in
      let fields = bundle.manifest.fields.filter { $0.script == .personalize }.map {
        $0.defaultText == nil ? $0.name : "[\($0.name)]"
      }
      return [bundle.manifest.name, bundle.manifest.configuration.text, fields.joined(separator: " ")]
    }
    return Report(
      ["bundles": .array(bundles.map { .members($0.report.fields) })],
      lines: rows.isEmpty
        ? ["The catalog is empty. `catalog add DIR` adds a bundle."]
        : Output.table([["BUNDLE", "CONFIGURATION", "FIELDS"]] + rows))
  }
}

struct AddBundle: Command {
  static let signature = Signature(
    "catalog add", ["DIR"], summary: "Check a bundle and copy it into the catalog",
    example: "catalog add ./MyApplet")

  let folder: String

  init(_ invocation: Invocation) { folder = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let bundle = try AppletBundle(folder: folder)
    try workspace.bundleRunner.check(bundle)
    if let old = workspace.catalog.find(bundle.manifest.configuration) {
      try workspace.user.requireConsent(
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
    let fields = manifest.fields.map {
      JSON.object([
        "name": .text($0.name), "script": .text($0.script.rawValue), "default": .optional($0.defaultText),
      ])
    }
    return Report([
      "configuration": .text(manifest.configuration.text), "name": .text(manifest.name),
      "description": .text(manifest.summary), "fields": .array(fields),
    ])
  }
}

extension Workspace {
  func warnOfUnusableBundles() {
    for problem in catalog.problems { Output.notice("A bundle is left out. \(problem)") }
  }
}
