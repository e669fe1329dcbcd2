import GlobalPlatform
import Scripting
import Support

struct ListContent: PlainCommand {
  static let signature = Signature("gp list", summary: "List the card's domains, applications and load files")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let (listings, own) = try workspace.managingCard { manager in
      (
        try [.issuerDomain, .application, .loadFileWithModules].map(manager.domain.status),
        manager.domain.aid.description
      )
    }
    let entries = listings.flatMap(\.entries)
    func isDomain(_ entry: RegistryEntry) -> Bool {
      entry.kind == .issuerDomain
        || (entry.kind == .application && entry.privileges.contains(.securityDomain))
    }
    let groups = [
      entries.filter(isDomain), listings[1].entries.filter { !isDomain($0) }, listings[2].entries,
    ]
    let isComplete = listings.allSatisfy(\.isComplete)
    if !isComplete { Output.notice("The card cut its answer short, so entries are missing.") }
    let rows = zip(["domain", "application", "load file"], groups).flatMap { kind, entries in
      entries.map { [kind, $0.aid.description, $0.lifeCycleName, Self.details(of: $0, listedBy: own)] }
    }
    let unreadable = listings.flatMap(\.unreadable).map(\.hex)
    let json = groups.map { JSON.array($0.map(Self.json)) }
    return Report(
      [
        "domains": json[0], "applications": json[1], "loadFiles": json[2], "complete": .bool(isComplete),
        "unreadable": .array(unreadable.map(JSON.text)),
      ],
      lines: Output.table(
        [["KIND", "AID", "STATE", "DETAILS"]] + rows + unreadable.map { ["unreadable", "", "", $0] }))
  }

  private static func version(of entry: RegistryEntry) -> String? {
    entry.version?.map(String.init).joined(separator: ".")
  }

  static func details(of entry: RegistryEntry, listedBy own: String) -> String {
    let origin = entry.loadFile.map { "from \($0)" } ?? version(of: entry).map { "version \($0)" }
    let domain = entry.domain.flatMap { $0.description == own ? nil : "in \($0)" }
    var parts =
      [origin, domain].compactMap { $0 } + entry.modules.map { "module \($0)" } + entry.privileges.names
    if !entry.unreadable.isEmpty { parts.append("unreadable \(entry.unreadable.hex)") }
    return parts.joined(separator: ", ")
  }

  static func json(_ entry: RegistryEntry) -> JSON {
    .object([
      "aid": .text(entry.aid.description), "state": .text(entry.lifeCycleName),
      "privileges": .array(entry.privileges.names.map(JSON.text)),
      "loadFile": .optional(entry.loadFile?.description),
      "version": .optional(version(of: entry)), "domain": .optional(entry.domain?.description),
      "modules": .array(entry.modules.map { .text($0.description) }),
      "unreadable": .optional(entry.unreadable.isEmpty ? nil : entry.unreadable.hex),
    ])
  }
}
