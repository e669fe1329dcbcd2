import ISO7816
import JavaCardVM
import Support

extension SecurityDomain {
  /// DELETE (GlobalPlatform 2.3.1, 11.2 and 9.5).
  func delete(_ command: CommandAPDU) throws -> Bytes {
    guard command.p1 == 0 else { throw Refusal(.wrongParameters) }
    let objects = try command.data.objects()
    if objects.first?.tag == 0xD0 || objects.first?.tag == 0xD2 {
      try deleteKeys(objects)
      return [0]
    }
    guard command.p2 & 0x7F == 0 else { throw Refusal(.wrongParameters) }
    guard [[0x4F], [0x4F, 0xB6], [0x4F, 0x9E], [0x4F, 0xB6, 0x9E]].contains(objects.map(\.tag)),
      let name = try? AID(objects[0].value)
    else { throw Refusal(.wrongData) }
    let permit = try authorize(
      command, signed: objects.filter { $0.tag != 0x9E }.flatMap(\.bytes), token: objects[tag: 0x9E] ?? [],
      parameters: objects)
    guard !registry.builtIn.contains(where: { $0.aid == name || $0.loadFile == name }) else {
      throw Refusal(.conditionsNotSatisfied, "It is part of the card.")
    }
    let doomed = registry.applications.filter { $0.aid == name || $0.loadFile == name }
    guard !doomed.isEmpty || isLoaded(name) else { throw Refusal(.referencedDataNotFound) }
    if !entry.privileges.contains(.globalDelete) {
      let owners = doomed.map(\.domain) + (isLoaded(name) ? [registry.domain(ofLoadFile: name)] : [])
      for owner in owners { try requireControl(ofContentIn: owner) }
    }
    let channel = card.channel(of: session)
    if isLoaded(name) {
      try card.machine.deletePackage(name, includingApplets: command.p2 == 0x80, on: channel)
    } else if doomed.contains(where: \.isDomain) {
      try requireUnused(domain: name)
    } else {
      try card.machine.deleteApplet(name, on: channel)
    }
    registry.remove(name)
    return try confirm(permit, name.lengthPrefixed)
  }

  private func requireUnused(domain: AID) throws {
    let content =
      registry.applications.first { $0.domain == domain && $0.aid != domain }?.aid
      ?? registry.loadFileDomains.first { $0.value == domain }?.key
    if let content {
      throw Refusal(
        .conditionsNotSatisfied, "\(content) is associated with the domain. Delete or extradite it first.")
    }
    guard !card.sessions.values.contains(where: { $0.selection == .domain(domain) }) else {
      throw Refusal(.conditionsNotSatisfied, "The domain is selected.")
    }
  }
}
