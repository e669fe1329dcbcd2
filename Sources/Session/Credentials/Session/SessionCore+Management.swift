import CardManagement
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Masking
import Support

extension SessionCore {
  package func list() throws -> [Credential] {
    try withProvisioner(for: "Listing") {
      let credentials = try $0.inventory().credentials()
      lastListedNames = credentials.map(\.name)
      return credentials
    }
  }

  package func provision(_ identifier: UUID, name: String?) throws -> Credential {
    let access = try managementAccess(for: "Provisioning")
    if let name { try Self.validate(name: name) }
    let bundle = try configuration.catalog.bundle(identifier)
    // Elsewhere, a long number that happens to pass the Luhn check is somebody's staff number or a date.
    if let name, bundle.manifest.fields.contains(where: \.isCardNumber),
      Redaction.holdsCardNumber(typed: name)
    {
      throw SeshellError(
        .invalidInput,
        "That name holds a card number, which would be stored. Use its last four digits at most.")
    }
    let files = try bundle.loadFiles()
    try runner.checkScripts(of: bundle)
    try access.openTokensOfCardKeys()
    let credential = try access.channel.link.exclusively {
      // Only a card with a contactless registry may be sent contactless install parameters.
      let hasRegistry =
        try !bundle.manifest.contactlessPrefixes.isEmpty && ContactlessRegistry(on: access.channel) != nil
      return try withProvisioner(for: "Provisioning") {
        try $0.provision(bundle, files: files, name: name, startsDeactivated: hasRegistry)
      }
    }
    emit(.credentialFinishedInstalling(credential: credential))
    return credential
  }

  package func delete(_ credential: Credential) throws {
    try withProvisioner(for: "Deleting") { try $0.delete(credential.identifier) }
    try access().registry.forgetDefault(credential.identifier)
    try access().registry.unlinkAccount(of: credential.identifier)
    lastListedNames.removeAll { $0 == credential.name }
  }

  package func recover() throws -> [Recovery] {
    let access = try managementAccess(for: "Recovery")
    // A wrong key counts against the card, so none is tried for nothing.
    if access.channel.link.revision > .first {
      let hasWork = try access.withCard { card in
        let records = try access.registry.records(card: card.identity.text)
        return try records.contains { $0.unfinished != nil }
          || access.registry.hasPendingKeys(card: card.identity.text, domain: card.domain.aid)
      }
      if !hasWork { return [] }
    }
    return try withProvisioner(for: "Recovery") { try $0.recover(tolerant: false) }
  }

  package func history() throws -> [Registry.Event] {
    let access = try managementAccess(for: "Reading the log")
    return try access.withCard { try access.registry.history(card: $0.identity.text) }
  }

  /// Outside management, where reading would deselect the credential, this is the last answer.
  package func secureElementInfo() throws -> SecureElementInfo {
    if state != .management, state != .invalid, let lastInfo { return lastInfo }
    let access = try managementAccess(for: "Reading the card's information")
    let info = try access.withCard(access.info)
    lastInfo = info
    return info
  }

  func securityDomainCounter(of instance: InstanceInfo) throws -> Int {
    let channel = try managementAccess(for: "Reading the counter").channel
    let counter = try channel.link.exclusively {
      try SecurityDomain(on: channel, aid: AID(Bytes(instance.securityDomainAID))).data(
        DataTag.sequenceCounter)
    }
    guard let counter, (1...4).contains(counter.count) else {
      throw SeshellError(.featureUnavailable, "This security domain keeps no sequence counter.")
    }
    return Int(counter.bigEndianValue)
  }

  /// The names to offer for completion, without a word to the card.
  package func credentialNames() throws -> [String] {
    let registry = Registry(path: configuration.registryPath, now: configuration.clock.date)
    return try registry.names(card: lastCard) + lastListedNames
  }

  /// The AIDs to offer for completion: those that the card has named, and those of its known credentials.
  package func knownAIDs() throws -> [AID] {
    let records = try lastCard.map { try access().registry.records(card: $0) } ?? []
    return try (lastCard == nil ? [] : Array(access().channel.seenAIDs))
      + records.flatMap { $0.applications + $0.loadFiles.map(\.aid) }
  }

  package static func validate(name: String) throws(SeshellError) {
    guard (1...64).contains(name.count), name == name.trimmed, !name.hasControlCharacters,
      UUID(uuidString: name) == nil
    else {
      throw SeshellError(
        .invalidInput,
        "A credential's name is 1 to 64 printable characters, with no space at either end, and not a UUID.")
    }
  }

  private func withProvisioner<Result>(for operation: String, _ body: (Provisioner) throws -> Result) throws
    -> Result
  {
    let access = try managementAccess(for: operation)
    return try access.asOwner {
      try body(
        Provisioner(access: access, card: $0, catalog: configuration.catalog, notice: configuration.notice))
    }
  }
}
