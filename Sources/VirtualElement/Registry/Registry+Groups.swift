import ISO7816
import JavaCardVM
import Support

// Contactless parameters and application groups (GlobalPlatform Amendment C 1.3, 3.7 and 11.2).
extension Registry {
  /// The head of the group that the application has joined.
  func head(of entry: Application) -> Application? {
    entry.requestedHead.flatMap { application($0.bytes) }.flatMap {
      $0.groupList.contains(entry.aid) ? $0 : nil
    }
  }

  func members(of head: AID) -> [Application] { applications.filter { self.head(of: $0)?.aid == head } }

  /// Makes every member follow its head. Those who were `formerMembers` and no longer are stand alone,
  /// deactivated.
  mutating func settleGroups(formerMembers: [AID]) {
    for index in applications.indices {
      var entry = applications[index]
      if let head = head(of: entry) {
        entry.isActivated =
          head.isVisible(on: .contactless) && head.isSelectable && entry.has(.contactless) && !entry.isLocked
      } else if formerMembers.contains(entry.aid) {
        (entry.requestedHead, entry.isActivated) = (nil, false)
      }
      replace(at: index, with: entry)
    }
  }

  /// Reads the contactless parameters inside tag EF of an INSTALL command into `entry`.
  func applyContactless(_ parameters: [TLV], to entry: inout Application) throws {
    let system = try parameters[tag: 0xEF]?.objects() ?? []
    guard hardware.hasContactlessRegistry || system[tag: 0xA0] ?? system[tag: 0xA1] == nil else {
      throw Refusal(.wrongData, "The card has no contactless registry.")
    }
    let contactless = try system[tag: 0xA0]?.objects() ?? []
    if let state = contactless[tag: 0x81] {
      guard state == [0] || state == [1] else { throw Refusal(.wrongData) }
      entry.isActivated = state == [1]
    }
    if let access = try contactless[tag: 0xA5]?.objects()[tag: 0x82] {
      guard access.count == 1, [0x40, 0x80, 0xC0].contains(access[0]) else { throw Refusal(.wrongData) }
      entry.interfaces = access[0]
    }
    try applyGroup(system[tag: 0xA1]?.objects() ?? [], to: &entry)
  }

  private func applyGroup(_ parameters: [TLV], to entry: inout Application) throws {
    let (joined, added, removed) = try (
      parameters[tag: 0xA0]?.aidList(), parameters[tag: 0xA1]?.aidList(), parameters[tag: 0xA2]?.aidList()
    )
    guard joined == nil || (added ?? removed == nil && joined?.count ?? 0 <= 1) else {
      throw Refusal(.wrongData, "An application names one head, or has a list of members, but not both.")
    }
    if let name = joined?.first {
      guard head(of: entry) == nil, entry.groupList.isEmpty, name != entry.aid else {
        throw Refusal(.conditionsNotSatisfied, "The application is in a group already, or heads one.")
      }
      guard application(name.bytes)?.groupList.contains(entry.aid) != false else {
        throw Refusal(.conditionsNotSatisfied, "The head's authorization list lacks the application.")
      }
      entry.requestedHead = name
    } else if joined != nil {
      guard head(of: entry) != nil else {
        throw Refusal(.conditionsNotSatisfied, "The application is in no group.")
      }
      entry.requestedHead = nil
    }
    if let added {
      guard head(of: entry) == nil else {
        throw Refusal(.conditionsNotSatisfied, "A member cannot head a group.")
      }
      entry.requestedHead = nil
      for aid in added where !entry.groupList.contains(aid) { entry.groupList.append(aid) }
    }
    entry.groupList.removeAll { removed?.contains($0) == true }
  }
}

extension [UInt8] {
  /// A run of `4F` objects (Amendment C, table 3-10).
  func aidList() throws -> [AID] {
    try objects().map { object in
      guard object.tag == 0x4F, let aid = try? AID(object.value) else { throw Refusal(.wrongData) }
      return aid
    }
  }
}

extension [AID] {
  var listBytes: Bytes { flatMap { TLV(0x4F, $0.bytes).bytes } }
}
