import CAPFile
import ISO7816
import JavaCardVM
import Support

// MANAGE ELF UPGRADE (GlobalPlatform Amendment H).
//
// Saving and restoring are each whole or nothing. A power cut undoes the one that it meets, and leaves only the
// state that names the step, so that resuming begins it again.
extension SecurityDomain {
  /// What P1 asks for.
  private enum UpgradeAction: UInt8 {
    case start = 0x01
    case resume = 0x02
    case recover = 0x03
    case abort = 0x04
    case status = 0x08
  }

  func manageUpgrade(_ command: CommandAPDU) throws -> ResponseAPDU {
    guard command.p2 == 0, let action = UpgradeAction(rawValue: command.p1) else {
      throw Refusal(.wrongParameters)
    }
    guard action == .start || command.data.isEmpty else { throw Refusal(.wrongData) }
    if action != .status {
      guard entry.privileges.contains(.authorizedManagement) else {
        throw Refusal(.conditionsNotSatisfied, "An upgrade needs a domain with Authorized Management.")
      }
      _ = try receivingDomain(aid.bytes)
    }
    switch action {
    case .start: try save(newUpgrade(command.data))
    case .resume:
      let upgrade = try controlledUpgrade()
      if upgrade.isSaving {
        try save(upgrade)
      } else if !upgrade.isWaitingForLoadFile {
        return try restore(upgrade)
      }
    case .recover: try beginRecovery(of: controlledUpgrade(), in: .waitingForLoadFile)
    case .abort: try abort(controlledUpgrade())
    case .status: break
    }
    return upgradeReport(status: .success)
  }

  // MARK: What other commands may do meanwhile

  /// Throws if the load file is one that an upgrade is working on.
  func requireNoUpgrade(of loadFile: AID) throws {
    guard let upgrade = registry.upgrade, upgrade.concerns(loadFile: loadFile) else { return }
    throw Refusal(.conditionsNotSatisfied, "The load file is being upgraded. Resume or abort that first.")
  }

  /// The upgrade that waits for this load file, if one does. Throws if the file would go to another domain.
  func upgrade(awaiting loadFile: AID, in domain: AID) throws -> UpgradeSession? {
    guard let upgrade = registry.upgrade, upgrade.isWaitingForLoadFile, upgrade.awaitedFile == loadFile else {
      return nil
    }
    guard domain == upgrade.domain else {
      throw Refusal(.conditionsNotSatisfied, "The upgraded load file belongs in domain \(upgrade.domain).")
    }
    try requireControl(ofContentIn: domain)
    return upgrade
  }

  /// Loads the file that `upgrade` waits for.
  func load(_ file: CAPFile, for upgrade: UpgradeSession) throws {
    let oldVersion = upgrade.previous.version
    guard !upgrade.isRecovering || file.packageVersion == oldVersion else {
      throw Refusal(.conditionsNotSatisfied, "The recovery needs the old version, \(oldVersion).")
    }
    try card.machine.load(file)
    registry.upgrade?.state = .waitingForRestore
  }

  // MARK: The actions

  private func newUpgrade(_ data: Bytes) throws -> UpgradeSession {
    guard registry.upgrade == nil else {
      throw Refusal(.conditionsNotSatisfied, "An upgrade is under way. Resume or abort it first.")
    }
    let (old, new) = try loadFiles(namedIn: data)
    guard let file = card.machine.loadFiles.first(where: { file in file.packageAID == old }) else {
      throw Refusal(.referencedDataNotFound, "The card has no such load file.")
    }
    guard new == old || !isInUse(new) else {
      throw Refusal(.conditionsNotSatisfied, "The new AID is in use.")
    }
    return UpgradeSession(
      previous: UpgradedPackage(aid: old, version: file.packageVersion), next: new,
      domain: registry.domain(ofLoadFile: old))
  }

  /// The request has the load file's AID, then the new version's if that differs, and may have options.
  private func loadFiles(namedIn data: Bytes) throws -> (old: AID, new: AID) {
    let requests = try data.objects()
    guard requests.map(\.tag) == [UpgradeTag.template] else {
      throw Refusal(.wrongData, "An upgrade starts with one A1 object, for one load file.")
    }
    var names: [AID] = []
    for object in try requests[0].value.objects() {
      if object.tag == RegistryTag.aid, let name = try? AID(object.value) {
        names.append(name)
      } else if object.tag != UpgradeTag.options || object.value != [0] {
        throw Refusal(.wrongData, "The card takes only AIDs, and the options 00.")
      }
    }
    guard let old = names.first, let new = names.last, names.count <= 2 else { throw Refusal(.wrongData) }
    return (old, new)
  }

  private func controlledUpgrade() throws -> UpgradeSession {
    guard let upgrade = registry.upgrade else {
      throw Refusal(.conditionsNotSatisfied, "No upgrade is under way.")
    }
    try requireControl(ofContentIn: upgrade.domain)
    return upgrade
  }

  /// Has the instances save their data, and deletes them and the load file.
  private func save(_ upgrade: UpgradeSession) throws {
    let loadFile = upgrade.previous.aid
    let machine = card.machine
    let channel = card.channel(of: session)
    try requireControl(ofContentIn: upgrade.domain)
    let offered = modules(of: loadFile)
    for instance in try instances(of: loadFile, offering: offered) {
      try requireControl(ofContentIn: instance.entry.domain)
    }
    try runSteps(of: upgrade) { stateIfCut in
      stateIfCut = .interruptedSaving
      try machine.saveApplets(of: loadFile, on: channel)
      stateIfCut = .interruptedCleanup
      try machine.cleanUpApplets(of: loadFile, on: channel)
      stateIfCut = .interruptedDeletion
      try machine.deleteSavedPackage(loadFile)
    }
    var saved = upgrade
    saved.state = .waitingForLoadFile
    // Only now, since the applets may have changed their entries.
    saved.instances = try instances(of: loadFile, offering: offered)
    registry.setAside(loadFile: loadFile)
    registry.upgrade = saved
  }

  /// Installs the instances from the file that has been loaded, and hands them their data. If that fails, the
  /// recovery begins.
  private func restore(_ upgrade: UpgradeSession) throws -> ResponseAPDU {
    let loadFile = upgrade.awaitedFile
    let offered = modules(of: loadFile)
    if let orphan = upgrade.instances.first(where: { instance in !offered.contains(instance.module) }) {
      try beginRecovery(of: upgrade, in: .restoreFailed)
      card.machine.diagnostic = "The load file lacks the module \(orphan.module) of \(orphan.entry.aid)."
      return upgradeReport(status: .upgradeLacksModule)
    }
    do {
      try runRestore(upgrade)
    } catch let refusal as Refusal {
      try beginRecovery(of: upgrade, in: .restoreFailed)
      card.machine.diagnostic = refusal.reason
      return upgradeReport(status: .upgradeNotRestored)
    }
    registry.upgrade = nil
    return report(.completed, of: loadFile, status: upgrade.isRecovering ? .upgradeRecovered : .success)
  }

  private func runRestore(_ upgrade: UpgradeSession) throws {
    let loadFile = upgrade.awaitedFile
    let machine = card.machine
    let channel = card.channel(of: session)
    try runSteps(of: upgrade) { stateIfCut in
      stateIfCut = .interruptedInstall
      registry.reinstate(upgrade)
      for instance in upgrade.instances {
        let entry = instance.entry
        // As INSTALL would pass them, with no parameters of the applet's own.
        let arguments = entry.aid.lengthPrefixed + entry.privileges.bytes.berPrefixed + [0]
        try machine.install(
          instance.module, from: loadFile, as: entry.aid, parameters: arguments, on: channel)
      }
      stateIfCut = .interruptedRestore
      try machine.restoreApplets(of: loadFile, on: channel)
      stateIfCut = .interruptedConsolidation
      try machine.consolidateApplets(of: loadFile, on: channel)
      try machine.discardSavedApplets()
    }
    for instance in upgrade.instances { recordModule(instance.module, of: instance.entry.aid, in: loadFile) }
  }

  /// Gives up the new version, and waits for the old one.
  private func beginRecovery(of upgrade: UpgradeSession, in state: UpgradeSession.State) throws {
    guard !upgrade.isSaving else {
      throw Refusal(.conditionsNotSatisfied, "The old version is still on the card. Resume or abort.")
    }
    if !upgrade.isWaitingForLoadFile {
      try card.machine.deletePackage(
        upgrade.awaitedFile, includingApplets: false, on: card.channel(of: session))
      registry.remove(upgrade.awaitedFile)
    }
    var recovery = upgrade
    recovery.isRecovering = true
    recovery.state = state
    registry.upgrade = recovery
  }

  /// Ends the session. Instances that have been saved are lost with their data.
  private func abort(_ upgrade: UpgradeSession) throws {
    try card.machine.discardSavedApplets()
    // They leave as if deleted, so that their groups and service names go too.
    if !upgrade.instances.isEmpty { registry.reinstate(upgrade) }
    for instance in upgrade.instances { registry.remove(instance.entry.aid) }
    registry.upgrade = nil
  }

  /// Runs `steps`, and undoes them all if one fails. A power cut leaves the session in the state that they last set.
  private func runSteps(of upgrade: UpgradeSession, _ steps: (inout UpgradeSession.State) throws -> Void)
    throws
  {
    let restoreRegistry = AppletRegistry(card: card).checkpoint()
    var interrupted = upgrade
    do {
      try card.machine.upgrading(upgrade.previous) { try steps(&interrupted.state) }
    } catch {
      restoreRegistry()
      if error is PowerCut { registry.upgrade = interrupted }
      throw error
    }
  }

  // MARK: Modules

  /// Notes which module an instance was made from, where its load file has several.
  func recordModule(_ module: AID, of instance: AID, in loadFile: AID) {
    if modules(of: loadFile).count > 1 { registry[.module, of: instance] = module.bytes }
  }

  private func modules(of loadFile: AID) -> [AID] {
    card.machine.loadFiles.first { file in file.packageAID == loadFile }?.appletAIDs ?? []
  }

  /// The registry's instances of a load file that offers these modules.
  private func instances(of loadFile: AID, offering modules: [AID]) throws -> [UpgradeSession.Instance] {
    var instances: [UpgradeSession.Instance] = []
    for (position, entry) in registry.applications.enumerated() where entry.loadFile == loadFile {
      let recorded = registry[.module, of: entry.aid]
      guard let module = modules.first(where: { module in modules.count == 1 || module.bytes == recorded })
      else {
        throw Refusal(
          .conditionsNotSatisfied,
          "An earlier release installed \(entry.aid), and did not note from which module. Install it again.")
      }
      instances.append(UpgradeSession.Instance(entry: entry, module: module, position: position))
    }
    return instances
  }

  // MARK: The answer

  private func upgradeReport(status: StatusWord) -> ResponseAPDU {
    guard let upgrade = registry.upgrade else { return report(.noSession, of: nil, status: status) }
    return report(upgrade.state, of: upgrade.awaitedFile, status: status)
  }

  private func report(_ state: UpgradeSession.State, of loadFile: AID?, status: StatusWord) -> ResponseAPDU {
    var information = TLV(UpgradeTag.state, [state.rawValue]).bytes
    if let loadFile { information += TLV(RegistryTag.aid, loadFile.bytes).bytes }
    // Only Delegated Management gets a confirmation.
    let confirmation = Bytes()
    return ResponseAPDU(
      data: confirmation.berPrefixed + TLV(UpgradeTag.template, information).bytes.berPrefixed, status: status
    )
  }
}
