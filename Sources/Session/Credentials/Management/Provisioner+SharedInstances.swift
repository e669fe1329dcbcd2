import Bundles
import CAPFile
import CardManagement
import GlobalPlatform
import ISO7816
import Support

extension Provisioner {
  /// Refuses a shared AID that another applet has, since the credential would not work with that one.
  func refuseForeignSharedInstances(of record: CredentialRecord, inventory: Inventory) throws {
    for plan in record.shared {
      guard let entry = inventory.applications.entries.first(where: { $0.aid == plan.aid }),
        let loadFile = entry.loadFile, loadFile != plan.package
      else { continue }
      throw SeshellError(
        .conditionsNotSatisfied,
        "The card has \(plan.aid) from another load file, \(loadFile), and this bundle brings its own."
      ).advising(CredentialRemedy.deleteContent(plan.aid))
    }
  }

  /// Installs those that are missing. They serve every credential, so none starts deactivated.
  func installSharedInstances(
    of record: CredentialRecord, from bundle: AppletBundle, files: [CAPFile], inventory: Inventory
  ) throws {
    for plan in record.shared where !inventory.contains(plan.aid) {
      try manager.perform(
        .install(
          plan.aid, module: plan.module, loadFile: plan.package,
          from: bundle.loadFile(holding: plan.module, among: files)))
    }
  }

  /// Deletes those that no other credential uses.
  func removeSharedInstances(of record: CredentialRecord, inventory: Inventory) throws {
    // A credential that the listing leaves out may use them.
    guard inventory.applications.isComplete else { return }
    let used = inventory.records(besides: record).flatMap(\.shared).map(\.aid)
    for plan in record.shared.reversed() where !used.contains(plan.aid) {
      guard let entry = inventory.applications.entries.first(where: { $0.aid == plan.aid }) else { continue }
      if isOwn(entry, plan: plan, of: record) { try manager.remove(plan.aid) }
    }
  }

  private func isOwn(_ entry: RegistryEntry, plan: InstancePlan, of record: CredentialRecord) -> Bool {
    if let loadFile = entry.loadFile { return loadFile == plan.package }
    // A card that does not name load files leaves it open whose instance this is, unless the file came with it.
    return record.loadFiles.contains { $0.aid == plan.package && !$0.wasPresent }
  }
}
