import ISO7816

/// Who takes up a card's memory. The parts and `free` add up to `capacity`.
package struct MemoryUsage: Sendable {
  /// Bytes by kind of memory. Every object has a header in persistent memory.
  package struct Share: Equatable, Sendable {
    package fileprivate(set) var objects = 0
    package fileprivate(set) var persistent = 0
    package fileprivate(set) var clearOnReset = 0
    package fileprivate(set) var clearOnDeselect = 0

    fileprivate mutating func add(_ header: ObjectHeader) {
      let cost = Heap.cost(of: header)
      objects += 1
      persistent += cost.persistent
      if header.memory == .clearOnDeselect {
        clearOnDeselect += cost.transient
      } else {
        clearOnReset += cost.transient
      }
    }
  }

  /// Each package's load data, and its static fields with their initial arrays.
  package let packages: [(aid: AID, code: Int, statics: Share)]
  /// What each applet has made and is still referred to.
  package let applets: [(aid: AID, package: AID, share: Share)]
  /// The runtime's objects that belong to no applet.
  package let system: Share
  /// What `requestObjectDeletion` would free.
  package let unreachable: Share
  package let free: MemorySize
  package let capacity: MemorySize
}

extension VirtualMachine {
  package func memoryUsage() throws -> MemoryUsage {
    let live = try reachable(from: applets, packages)
    // The runtime owns these, but keeps them for one applet or package.
    var keepers: [Handle: Owner] = [:]
    for package in packages { keepers[package.statics] = Owner(context: package.number, applet: 0) }
    for applet in applets {
      for object in try [applet.aidObject] + heap.references(in: applet.aidObject) {
        keepers[object] = applet.owner
      }
    }
    var shares: [Owner: MemoryUsage.Share] = [:]
    var unreachable = MemoryUsage.Share()
    let known = Set(keepers.values)
    for handle in heap.liveHandles where handle >= Heap.firstStoredHandle {
      let owner = keepers[handle] ?? heap[handle].owner
      if live.contains(handle) {
        let holder = known.contains(owner) ? owner : .system
        shares[holder, default: MemoryUsage.Share()].add(heap[handle])
      } else {
        unreachable.add(heap[handle])
      }
    }
    func share(of owner: Owner) -> MemoryUsage.Share { shares[owner] ?? MemoryUsage.Share() }
    let byPackage = packages.map { package in
      (aid: package.aid, code: package.size, statics: share(of: Owner(context: package.number, applet: 0)))
    }
    let byApplet = packages.flatMap { package in
      let own = applets.filter { applet in applet.owner.context == package.number }
      return own.map { applet in (aid: applet.aid, package: package.aid, share: share(of: applet.owner)) }
    }
    return MemoryUsage(
      packages: byPackage, applets: byApplet, system: share(of: .system), unreachable: unreachable,
      free: heap.available, capacity: heap.capacity)
  }
}
