import FoundationEssentials
import GlobalPlatform
import ISO7816
import Support
import Trace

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
    try withProvisioner(for: "Recovery") { try $0.recover(tolerant: false) }
  }

  /// The applications and the names of the credentials that need the load file, domain or application `aid`.
  /// It needs a secure channel to `card`.
  package func users(of aid: AID, on card: IdentifiedCard) throws -> (
    applications: [AID], credentials: [String]
  ) {
    let inventory = try Inventory(of: card, registry: access().registry, catalog: configuration.catalog)
    return (
      inventory.applications.entries.filter { $0.aid != aid && ($0.loadFile == aid || $0.domain == aid) }.map(
        \.aid),
      inventory.records.filter { $0.applications.contains(aid) || $0.loadFiles.contains { $0.aid == aid } }
        .map(\.name)
    )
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
      try SecurityDomain(on: channel, aid: AID(Bytes(instance.securityDomainAID))).data(0xC1)
    }
    guard let counter, (1...4).contains(counter.count) else {
      throw SeshellError(.featureUnavailable, "This security domain keeps no sequence counter.")
    }
    return Int(counter.bigEndianValue)
  }

  /// The credential with this name or identifier, or with `acceptingPrefix` a unique start of either.
  ///
  /// One that this machine knows is found without the card's keys.
  package func credential(named wanted: String, acceptingPrefix: Bool) throws -> Credential {
    func isExact(_ name: String, _ identifier: UUID) -> Bool {
      name == wanted || identifier.text == wanted.lowercased()
    }
    func isStart(of credential: Credential) -> Bool {
      acceptingPrefix && !wanted.isEmpty
        && (credential.name.hasPrefix(wanted) || credential.identifier.text.hasPrefix(wanted.lowercased()))
    }
    let all: [Credential]
    if let wired = connection {
      // Reading the card would deselect the credential, so only what is known already can be named.
      let others = try knownCredentials(on: wired.card).filter {
        $0.identifier != wired.credential.identifier
      }
      all = [wired.credential] + others
    } else {
      let access = try managementAccess(for: "Finding a credential")
      all = try access.withCard { card in
        let known = try knownCredentials(on: card)
        // The card's keys are tried only when nothing known fits, since a wrong one counts against the card.
        let fitting = known.count { isExact($0.name, $0.identifier) || isStart(of: $0) }
        if fitting == 1 || (fitting > 1 && !card.identity.isAnonymous) { return known }
        do {
          try access.authenticate(to: card)
        } catch let error as SeshellError
          where (error.code.category == .key || error.code == .tooManyFailures) && !known.isEmpty
        {
          configuration.notice("Only the credentials that this home knows were searched. \(error)")
          return known
        }
        return try Inventory(of: card, registry: access.registry, catalog: configuration.catalog)
          .credentials()
      }
    }
    var matches = all.filter { isExact($0.name, $0.identifier) }
    if matches.isEmpty { matches = all.filter(isStart) }
    guard matches.count > 1 else {
      if let match = matches.first { return match }
      let offer =
        all.isEmpty
        ? "The card has none; see `provision`."
        : "`list` shows them, such as \(all.prefix(5).map(\.name).joined(separator: ", "))."
      throw SeshellError(
        .credentialDoesNotExist,
        "No credential named \"\(Redaction.quotable(wanted))\" was found.\(all.map(\.name).suggestion(for: wanted)) \(offer)"
      )
    }
    throw SeshellError(
      .invalidInput,
      "\"\(wanted)\" fits \(matches.map(\.name).abridged). Give more of it, or an identifier.")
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

  /// The finished credentials in the registry, without the parts that only the card's keys can read.
  private func knownCredentials(on card: IdentifiedCard) throws -> [Credential] {
    try access().registry.records(card: card.identity.text).filter { $0.unfinished == nil }.map { record in
      let instances = record.instances.map {
        InstanceInfo(
          plan: $0, securityDomainAID: Data(card.domain.aid.bytes), securityDomainKeyInfo: Data(),
          lifeCycleState: Data())
      }
      return record.credential(.installed(instances: instances))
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
