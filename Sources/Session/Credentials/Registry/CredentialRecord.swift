import Bundles
import CardManagement
import Database
import FoundationEssentials
import ISO7816
import Support

/// All that is needed to find, finish or remove a credential, even after its bundle has left the catalog.
struct CredentialRecord {
  struct LoadFile {
    let aid: AID
    /// Of the load data, or empty if this machine did not provision the credential.
    let sha256: Bytes
    /// Whether it was on the card before this provisioning, so that a rollback leaves it there.
    var wasPresent: Bool
  }

  static let columns = Registry.credentialColumns
  /// Stands for the type of a shared instance in the column `instances`.
  private static let sharedMark = "shared"

  let identifier: UUID
  let card: String
  let configuration: UUID
  let name: String
  /// Never empty.
  let instances: [InstancePlan]
  /// The instances that it shares with other credentials.
  let shared: [InstancePlan]
  /// Its own security domain, if its bundle asks for one.
  let domain: AID?
  /// In the order of loading.
  var loadFiles: [LoadFile]
  var unfinished: UnfinishedWork?

  /// `suffix` completes the AID prefixes of the manifest; `package` gives each module's load file.
  init(
    card: String, manifest: Manifest, suffix: Bytes, name: String?, loadFiles: [LoadFile],
    package: (AID) throws -> AID
  ) throws {
    instances = try manifest.instances.map {
      InstancePlan(
        aid: try $0.aid(suffix: suffix), package: try package($0.module), module: $0.module, type: $0.type)
    }
    shared = try manifest.sharedInstances.map {
      InstancePlan(aid: $0.aid, package: try package($0.module), module: $0.module, type: .standalone)
    }
    identifier = try Credential.identifier(card: card, instance: instances[0].aid)
    domain = try manifest.domain?.aid(suffix: suffix)
    self.card = card
    configuration = manifest.configuration
    self.name = name ?? Credential.defaultName(bundle: manifest.name, instance: instances[0].aid)
    self.loadFiles = loadFiles
  }

  init(_ row: Row) throws {
    /// Items are separated by spaces, and their parts by slashes.
    func items<Item>(in column: Int, parts count: Int, _ make: ([String]) throws -> Item?) throws -> [Item] {
      try row.text(column).split(separator: " ").map { item in
        let parts = item.split(separator: "/", omittingEmptySubsequences: false).map(String.init)
        guard parts.count == count, let made = try? make(parts) else { throw row.damaged }
        return made
      }
    }
    let plans = try items(in: 4, parts: 4) { parts -> (plan: InstancePlan, isShared: Bool)? in
      let isShared = parts[3] == Self.sharedMark
      guard let type = isShared ? .standalone : InstanceType(rawValue: parts[3]) else { return nil }
      let plan = try InstancePlan(
        aid: AID(hex: parts[0]), package: AID(hex: parts[1]), module: AID(hex: parts[2]), type: type)
      return (plan, isShared)
    }
    instances = plans.filter { !$0.isShared }.map(\.plan)
    shared = plans.filter(\.isShared).map(\.plan)
    loadFiles = try items(in: 5, parts: 3) {
      try LoadFile(aid: AID(hex: $0[0]), sha256: Bytes(hex: $0[1]), wasPresent: $0[2] == "present")
    }
    let work = try row.optionalText(6)
    unfinished = work.flatMap(UnfinishedWork.init)
    guard let identifier = UUID(uuidString: try row.text(0)),
      let configuration = UUID(uuidString: try row.text(2)),
      !instances.isEmpty, (work == nil) == (unfinished == nil)
    else { throw row.damaged }
    self.identifier = identifier
    self.configuration = configuration
    domain = try row.optionalText(7).map { text in
      guard let aid = try? AID(hex: text) else { throw row.damaged }
      return aid
    }
    card = try row.text(1)
    name = try row.text(3)
  }

  /// Everything that it puts on the card's list of applications, in the order of installing.
  var applications: [AID] { (domain.map { [$0] } ?? []) + instances.map(\.aid) }

  var encodedInstances: String {
    let marked = instances.map { ($0, $0.type.rawValue) } + shared.map { ($0, Self.sharedMark) }
    return marked.map { "\($0.aid)/\($0.package)/\($0.module)/\($1)" }.joined(separator: " ")
  }

  var encodedLoadFiles: String {
    loadFiles.map { "\($0.aid)/\($0.sha256.hex)/\($0.wasPresent ? "present" : "new")" }.joined(separator: " ")
  }

  func credential(_ state: Credential.State) -> Credential {
    Credential(
      identifier: identifier, name: name, configuration: configuration, state: state, unfinished: unfinished)
  }
}
