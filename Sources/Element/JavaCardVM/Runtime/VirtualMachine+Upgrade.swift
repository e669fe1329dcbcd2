import CAPFile
import ISO7816
import Support

/// The version of a package that an upgrade replaces.
package struct UpgradedPackage: Equatable {
  package let aid: AID
  package let version: CAPFile.Version

  package init(aid: AID, version: CAPFile.Version) {
    self.aid = aid
    self.version = version
  }
}

// The steps of an upgrade (GlobalPlatform Amendment H), in their order. They run inside `upgrading`.
extension VirtualMachine {
  /// The cells of `API.savedApplet`. The object's owner has the number that the instance had.
  private enum SavedCell {
    /// What `onSave` returned, or `null`.
    static let root = 0
    static let aid = 1
  }

  /// Runs steps of the upgrade of `previous`. If they throw, the machine is put back as it was.
  package func upgrading(_ previous: UpgradedPackage, _ steps: () throws -> Void) throws {
    let oldPackages = packages
    let oldApplets = applets
    let oldSavedApplets = savedApplets
    let oldOperations = operations
    upgradedPackage = previous
    defer { upgradedPackage = nil }
    do {
      try heap.undoingOnFailure(steps)
    } catch {
      packages = oldPackages
      applets = oldApplets
      savedApplets = oldSavedApplets
      operations = oldOperations
      throw error
    }
  }

  /// Calls `onSave` on the package's instances, and keeps what they return.
  package func saveApplets(of loadFile: AID, on channel: Channel) throws {
    let package = try unimportedPackage(loadFile)
    try requireInactive(package.number)
    for applet in instances(of: package) {
      var root: Handle = 0
      if isListener(applet) {
        guard let result = try notify(applet, API.UpgradeToken.onSave, on: channel),
          let returned = try? storable(result.reference())
        else { throw failure(of: "onSave", in: applet, status: .savingFailed) }
        root = returned
      }
      try keep(root, of: applet)
    }
  }

  /// Calls `onCleanup`, whose failure changes nothing.
  package func cleanUpApplets(of loadFile: AID, on channel: Channel) throws {
    for applet in instances(of: try loadedPackage(loadFile)) where isListener(applet) {
      try notify(applet, API.UpgradeToken.onCleanup, on: channel)
    }
  }

  /// Deletes the package and its instances, without `uninstall`, and leaves what they saved.
  package func deleteSavedPackage(_ loadFile: AID) throws {
    let package = try loadedPackage(loadFile)
    let targets = instances(of: package)
    let otherApplets = applets.filter { applet in !targets.contains(applet) }
    let otherPackages = packages.filter { other in other !== package }
    let usedByOthers = try reachable(from: roots(of: otherApplets, otherPackages))
    try requireUnused(targets, and: package, by: usedByOthers)
    // A mapped object only tells which element stands for it, and is not saved itself.
    for element in heap.mappedElements(in: package.number) {
      try heap.setCell(API.ElementCell.mappedObject, of: element, to: 0)
    }
    for object in try reachable(from: savedApplets) {
      let header = heap[object]
      guard header.type?.identifier.package != package.aid else {
        throw Refusal(
          .savingFailed,
          "An applet saved an object of one of its package's classes, which go with the package.")
      }
      if header.owner.context == package.number {
        heap.setOwner(of: object, to: Owner(context: Owner.savedContext, applet: header.owner.applet))
      }
    }
    try countWrite()
    try remove(targets, and: package)
  }

  /// Hands the saved objects to the instances, which have been installed anew, and calls `onRestore`.
  package func restoreApplets(of loadFile: AID, on channel: Channel) throws {
    let package = try loadedPackage(loadFile)
    var heirs: [UInt16: Owner] = [:]
    for saved in savedApplets { heirs[heap[saved].owner.applet] = try applet(name(ofSaved: saved)).owner }
    for object in try reachable(from: savedApplets) where heap[object].owner.context == Owner.savedContext {
      let packageItself = Owner(context: package.number, applet: 0)
      heap.setOwner(of: object, to: heirs[heap[object].owner.applet] ?? packageItself)
    }
    for applet in instances(of: package) {
      guard let saved = try savedApplet(named: applet.aid) else { continue }
      let root = try heap.cell(SavedCell.root, of: saved)
      guard root != 0 else { continue }
      guard isListener(applet) else {
        throw Refusal(
          .wrongData, "Applet \(applet.aid) has saved data, and is no OnUpgradeListener any more.")
      }
      guard try notify(applet, API.UpgradeToken.onRestore, with: root, on: channel) != nil else {
        throw failure(of: "onRestore", in: applet, status: .wrongData)
      }
    }
  }

  /// Calls `onConsolidate`, whose failure changes nothing.
  package func consolidateApplets(of loadFile: AID, on channel: Channel) throws {
    for applet in instances(of: try loadedPackage(loadFile)) where isListener(applet) {
      try notify(applet, API.UpgradeToken.onConsolidate, on: channel)
    }
  }

  /// Frees what was saved, unless an applet has taken it over.
  package func discardSavedApplets() throws {
    savedApplets = []
    try collectGarbage()
  }

  /// The instances that wait for their package's next version.
  package func savedAppletAIDs() throws -> [AID] { try savedApplets.map(name(ofSaved:)) }

  /// The `AID` object that a saved instance had, which others may still hold; 0 if none has this name.
  func savedAIDObject(for aid: AID) throws -> Handle {
    guard let saved = try savedApplet(named: aid) else { return 0 }
    return try heap.cell(SavedCell.aid, of: saved)
  }

  private func savedApplet(named aid: AID) throws -> Handle? {
    try savedApplets.first { saved in try name(ofSaved: saved) == aid }
  }

  private func name(ofSaved saved: Handle) throws -> AID {
    let aidObject = try heap.cell(SavedCell.aid, of: saved)
    return try AID(heap.contents(of: heap.cell(0, of: aidObject)))
  }

  private func keep(_ root: Handle, of applet: Applet) throws {
    let type = API.savedApplet
    do {
      let saved = try heap.allocate(
        ObjectHeader(
          kind: .instance, owner: applet.owner, length: type.cellCount, typeReference: type.reference))
      try heap.setCell(SavedCell.root, of: saved, to: root)
      try heap.setCell(SavedCell.aid, of: saved, to: applet.aidObject)
      savedApplets.append(saved)
    } catch is JavaException {
      throw Refusal(.notEnoughMemory, "There is no room to save applet \(applet.aid).")
    }
  }

  private func isListener(_ applet: Applet) -> Bool {
    heap[applet.object].isInstance(of: API.upgradeListener)
  }

  /// Calls one of `OnUpgradeListener`'s methods. Returns `nil` if that fails.
  @discardableResult
  private func notify(_ applet: Applet, _ token: UInt8, with element: Handle? = nil, on channel: Channel)
    throws
    -> Slot?
  {
    let method = heap[applet.object].dispatchClass.method(token, of: API.upgradeListener)
    defer { clearIfInactive(applet.owner.context) }
    return try containingFailure {
      try enter(applet.owner, Activity(channel: channel, selected: applet.owner)) {
        guard let element else { return try call(method, .reference(applet.object)) }
        return try call(method, .reference(applet.object), .reference(element))
      }
    }
  }

  private func failure(of method: String, in applet: Applet, status: StatusWord) -> Refusal {
    let cause = diagnostic ?? "It returned no element."
    return Refusal(status, "The \(method) of applet \(applet.aid) failed. \(cause)")
  }
}
