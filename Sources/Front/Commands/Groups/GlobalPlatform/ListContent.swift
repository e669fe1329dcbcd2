import CardManagement
import CardScript
import GlobalPlatform
import Scripting
import Support
import Workspace

struct ListContent: PlainCommand {
  static let signature = Signature("gp list", summary: "List the card's domains, applications and load files")

  func run(in context: Context) throws -> Report {
    try context.workspace.managingCard { manager in
      let issuerDomain = try manager.domain.status(of: .issuerDomain)
      let instances = try manager.domain.status(of: .application)
      let loadFiles = try manager.domain.status(of: .loadFileWithModules)
      let listings = [issuerDomain, instances, loadFiles]
      let isComplete = listings.allSatisfy(\.isComplete)
      if !isComplete { context.output.notice("The card cut its answer short, so entries are missing.") }

      let domains =
        issuerDomain.entries + instances.entries.filter { $0.privileges.contains(.securityDomain) }
      let applications = instances.entries.filter { !$0.privileges.contains(.securityDomain) }
      let unreadable = listings.flatMap(\.unreadable).map(\.hex)
      func rows(_ kind: String, _ entries: [RegistryEntry]) -> [[String]] {
        entries.map { entry in
          [kind, entry.aid.description, entry.lifeCycleName, entry.details(listedBy: manager.domain.aid)]
        }
      }
      return Report(
        [
          "domains": .array(domains.map(\.json)), "applications": .array(applications.map(\.json)),
          "loadFiles": .array(loadFiles.entries.map(\.json)), "complete": .bool(isComplete),
          "unreadable": .texts(unreadable),
        ],
        headings: ["KIND", "AID", "STATE", "DETAILS"],
        rows: rows("domain", domains) + rows("application", applications)
          + rows("load file", loadFiles.entries)
          + unreadable.map { hex in ["unreadable", "", "", hex] })
    }
  }
}
