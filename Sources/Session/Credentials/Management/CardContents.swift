import CardManagement
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Support

/// What is on a card at one time, so that whatever is added later can be taken off again.
package struct CardContents: Sendable {
  package let applications: [AID]
  package let loadFiles: [AID]

  package init(applications: [AID], loadFiles: [AID]) {
    self.applications = applications
    self.loadFiles = loadFiles
  }
}

extension SessionCore {
  package func contents() throws -> CardContents {
    try managementAccess(for: "Reading the card").asOwner {
      try CardContents(
        applications: $0.domain.completeStatus(of: .application).entries.map(\.aid),
        loadFiles: $0.domain.completeStatus(of: .loadFile).entries.map(\.aid))
    }
  }

  /// The card's keys are used only if none of them can be selected.
  package func holdsAny(of applications: [AID]) throws -> Bool {
    let access = try managementAccess(for: "Reading the card")
    let answers = try access.withCard { card in
      try applications.contains { try access.isSelectable($0, on: card) }
    }
    return try answers || contents().applications.contains(where: applications.contains)
  }

  /// Deletes what has been added since `baseline`. Running it again after an interruption finishes it.
  ///
  /// Besides `credentials`, only those of `configurations` go, and only if nothing has been done with them: any
  /// other was put there by somebody else.
  package func restore(_ baseline: CardContents, undoing credentials: [UUID], of configurations: Set<UUID>)
    throws
  {
    let access = try managementAccess(for: "Undoing")
    try access.asOwner { card in
      let inventory = try access.inventory(of: card, catalog: configuration.catalog)
      let added = inventory.records.filter {
        !$0.applications.contains(where: baseline.applications.contains)
      }
      let used = try access.registry.history(card: card.identity.text).filter { $0.action != "provisioned" }
        .map(\.identifier)
      func isOwn(_ record: CredentialRecord) -> Bool {
        credentials.contains(record.identifier)
          || (configurations.contains(record.configuration) && !used.contains(record.identifier.text))
      }
      let foreign = added.filter { !isOwn($0) }
      let kept = baseline.applications + foreign.flatMap { $0.applications + $0.shared.map(\.aid) }
      let keptFiles = baseline.loadFiles + foreign.flatMap(\.loadFiles).map(\.aid)
      let files = try card.domain.completeStatus(of: .loadFile).entries.filter { !keptFiles.contains($0.aid) }
      let applications = inventory.applications.entries.filter { !kept.contains($0.aid) }
      try card.deleteInAnyOrder(applications.reversed() + files.reversed(), by: access)
      for entry in applications where entry.privileges.contains(.securityDomain) {
        try access.forgetDomain(entry.aid, on: card)
      }
      for record in added where isOwn(record) {
        try access.registry.remove(record, action: "rolled back")
      }
    }
  }
}

extension IdentifiedCard {
  /// A card refuses to delete what something else needs, and need not list things in the order of their making.
  fileprivate func deleteInAnyOrder(
    _ entries: [RegistryEntry], cascading: Bool = false, by access: CardAccess
  ) throws {
    var refused: [(entry: RegistryEntry, error: SeshellError)] = []
    for entry in entries {
      do {
        try domain.perform(.delete(entry.aid, withDependants: cascading && entry.kind != .application))
      } catch let error as SeshellError where error.isRefusalByCard {
        if error.statusWord != StatusWord.referencedDataNotFound.value { refused.append((entry, error)) }
        try access.authenticateAgain(to: self)
      }
    }
    guard let first = refused.first else { return }
    let isStuck = refused.count == entries.count
    guard !isStuck || !cascading else { throw first.error.adding("The earlier attempt cannot be undone.") }
    // An applet that keeps its objects in static fields goes only together with its load file.
    try deleteInAnyOrder(refused.map(\.entry), cascading: cascading || isStuck, by: access)
  }
}
