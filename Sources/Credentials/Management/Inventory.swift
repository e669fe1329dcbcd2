import CAPFile
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Support

/// A card's credentials: its applications, matched against the registry and then the catalog.
struct Inventory {
  /// Registered credentials that are on the card or unfinished, and those that only the catalog recognises.
  private(set) var records: [CredentialRecord]
  /// Registered credentials that something else has removed from the card.
  let vanished: [CredentialRecord]
  let applications: RegistryListing
  private let domain: SecurityDomain

  /// Reads the card, inside a secure channel. It changes nothing.
  init(of card: IdentifiedCard, registry: Registry, catalog: Catalog) throws {
    domain = card.domain
    let listing = try domain.completeStatus(of: .application)
    applications = listing
    let stored = try registry.records(card: card.identity.text)
    func isLive(_ record: CredentialRecord) -> Bool {
      record.unfinished != nil || record.applications.contains(where: listing.contains)
    }
    (records, vanished) = (stored.filter(isLive), stored.filter { !isLive($0) })
    let claimed = Set(records.flatMap(\.instances).map(\.aid))
    for bundle in catalog.bundles {
      let found = listing.entries.filter { !claimed.contains($0.aid) }.compactMap { entry in
        bundle.manifest.instances[0].suffix(in: entry.aid).map { (suffix: $0, loadFile: entry.loadFile) }
      }
      guard !found.isEmpty else { continue }
      let files = try bundle.loadFiles()
      for (suffix, loadFile) in found {
        let record = try CredentialRecord(
          card: card.identity.text, manifest: bundle.manifest, suffix: suffix, name: nil,
          loadFiles: files.map { .init(aid: $0.packageAID, sha256: [], wasPresent: true) },
          package: { try bundle.loadFile(holding: $0, among: files).packageAID })
        // An application from another load file only happens to have such an AID.
        if loadFile == nil || loadFile == record.instances[0].package { records.append(record) }
      }
    }
  }

  func record(_ identifier: UUID) throws -> CredentialRecord {
    guard let record = records.first(where: { $0.identifier == identifier }) else {
      throw SeshellError(
        .credentialDoesNotExist, "This card has no credential \(identifier.text). See `list`.")
    }
    return record
  }

  func contains(_ application: AID) -> Bool { applications.contains(application) }

  /// The load file of a record's instance, if the record brought it and the card's listing shows that nothing
  /// else was installed from it.
  func exclusivePackage(of instance: AID, in record: CredentialRecord) -> AID? {
    guard let package = record.instances.first(where: { $0.aid == instance })?.package,
      record.loadFiles.contains(where: { $0.aid == package && !$0.wasPresent })
    else { return nil }
    let foreign = applications.entries.filter {
      !record.applications.contains($0.aid) && !$0.privileges.contains(.securityDomain)
    }
    return foreign.allSatisfy { $0.loadFile != nil && $0.loadFile != package } ? package : nil
  }

  /// Whether every instance was installed and made selectable. A locked one still counts.
  func isComplete(_ record: CredentialRecord) -> Bool {
    record.applications.allSatisfy { aid in
      applications.entries.contains { $0.aid == aid && $0.lifeCycle & 0x07 == 0x07 }
    }
  }

  func credentials() throws -> [Credential] { try credentials(of: records) }

  func credentials(of records: [CredentialRecord]) throws -> [Credential] {
    var keyInfo = records.isEmpty ? [:] : [domain.aid: try domain.data(0xE0)]
    // Another domain must be selected to be asked, which ends the secure channel; so this comes last.
    for own in records.filter(isComplete).compactMap(\.domain) {
      keyInfo[own] = try? SecurityDomain(on: domain.channel, aid: own).data(0xE0)
    }
    return records.map { record in
      if record.unfinished == .provision { return record.credential(.installationPending) }
      guard record.unfinished == nil, isComplete(record) else {
        return record.credential(.installationFailed)
      }
      let instances = record.instances.map { plan in
        let entry = applications.entries.first { $0.aid == plan.aid }
        let owner = entry?.domain ?? domain.aid
        return InstanceInfo(
          plan: plan, securityDomainAID: Data(owner.bytes),
          securityDomainKeyInfo: Data(keyInfo[owner].flatMap { $0 } ?? []),
          lifeCycleState: Data(entry.map { [$0.lifeCycle] } ?? []))
      }
      return record.credential(.installed(instances: instances))
    }
  }
}

extension SecurityDomain {
  /// GET STATUS for decisions: an entry missing from a cut list would be taken as missing from the card.
  func completeStatus(of kind: RegistryEntry.Kind) throws -> RegistryListing {
    let listing = try status(of: kind)
    guard listing.isComplete else {
      throw SeshellError(
        .invalidResponse, "The card cut its registry short. `gp list` shows the part that it gives.")
    }
    return listing
  }
}
