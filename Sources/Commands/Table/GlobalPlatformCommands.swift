import CAPFile
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support

extension Workspace {
  /// Runs `body` inside a secure channel to the issuer domain.
  fileprivate func asOwner<Result>(_ body: (IdentifiedCard, CardAccess) throws -> Result) throws -> Result {
    try withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      return try access.asOwner { try body($0, access) }
    }
  }
}

extension CAPFile {
  fileprivate init(path: String) throws {
    try self.init(archive: Files.read(path, limit: CAPFile.sizeLimit), name: path)
  }
}

struct ListContent: PlainCommand {
  static let signature = Signature(
    "gp list", summary: "List the card's issuer domain, applications and load files")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let listings = try workspace.asOwner { card, _ in
      try [.issuerDomain, .application, .loadFileWithModules].map(card.domain.status)
    }
    let isComplete = listings.allSatisfy(\.isComplete)
    if !isComplete { Output.notice("The card cut its answer short, so entries are missing.") }
    let rows = zip(["domain", "application", "load file"], listings).flatMap { kind, listing in
      listing.entries.map { [kind, $0.aid.description, $0.lifeCycleName, Self.details(of: $0)] }
    }
    let json = listings.map { JSON.array($0.entries.map(Self.json)) }
    return Report(
      ["domains": json[0], "applications": json[1], "loadFiles": json[2], "complete": .bool(isComplete)],
      lines: Output.table([["KIND", "AID", "STATE", "DETAILS"]] + rows))
  }

  private static func version(of entry: RegistryEntry) -> String? {
    entry.version?.map(String.init).joined(separator: ".")
  }

  private static func details(of entry: RegistryEntry) -> String {
    let origin = entry.loadFile.map { ["from \($0)"] } ?? version(of: entry).map { ["version \($0)"] } ?? []
    return (origin + entry.modules.map { "module \($0)" } + entry.privileges.names).joined(separator: ", ")
  }

  private static func json(_ entry: RegistryEntry) -> JSON {
    .object([
      "aid": .text(entry.aid.description), "state": .text(entry.lifeCycleName),
      "privileges": .array(entry.privileges.names.map(JSON.text)),
      "loadFile": .optional(entry.loadFile?.description),
      "version": .optional(version(of: entry)), "domain": .optional(entry.domain?.description),
      "modules": .array(entry.modules.map { .text($0.description) }),
    ])
  }
}

struct InstallCAP: Command {
  static let signature = Signature(
    "gp install", ["CAP"],
    summary: "Load a CAP file and install each of its applets under the applet's own AID",
    options: [
      .init("params", "HEX", "The applets' install parameters, without the C9 tag"),
      .init("replace", nil, "First delete the load file of that AID, with its applications"),
    ])

  let path: String
  let parameters: Bytes
  let replaces: Bool

  init(_ invocation: Invocation) throws {
    (path, replaces) = (invocation[0], invocation.has("replace"))
    parameters = try Bytes(hex: invocation.options["params"] ?? "")
    guard parameters.count <= 127 else {
      throw Self.signature.misuse("An applet takes at most 127 bytes of parameters.")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let cap = try CAPFile(path: path)
    try workspace.asOwner { card, _ in
      if replaces, try card.domain.status(of: .loadFile).contains(cap.packageAID) {
        try DeleteContent.delete(
          cap.packageAID, withDependants: true, from: card.domain, asking: workspace.user)
      }
      try card.domain.loadAndInstall(cap, parameters: parameters)
    }
    return Report(
      [
        "loadFile": .text(cap.packageAID.description),
        "applications": .array(cap.appletAIDs.map { .text($0.description) }),
      ],
      lines: ["Loaded \(cap.packageAID)."] + cap.appletAIDs.map { "Installed \($0)." })
  }
}

struct LoadCAP: Command {
  static let signature = Signature("gp load", ["CAP"], summary: "Load a CAP file without installing anything")

  let path: String

  init(_ invocation: Invocation) { path = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let cap = try CAPFile(path: path)
    try workspace.asOwner { card, _ in try card.domain.load(cap) }
    return Report(["loadFile": .text(cap.packageAID.description)], lines: ["Loaded \(cap.packageAID)."])
  }
}

struct DeleteContent: Command {
  static let signature = Signature(
    "gp delete", ["AID"], summary: "Delete an application or a load file",
    options: [.init("cascade", nil, "Delete a load file's applications with it")])

  let aid: AID
  let cascades: Bool

  init(_ invocation: Invocation) throws {
    (aid, cascades) = (try AID(hex: invocation[0]), invocation.has("cascade"))
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.asOwner { card, _ in
      try Self.delete(aid, withDependants: cascades, from: card.domain, asking: workspace.user)
    }
    return Report(["aid": .text(aid.description)], lines: ["Deleted \(aid)."])
  }

  fileprivate static func delete(
    _ aid: AID, withDependants: Bool, from domain: SecurityDomain, asking user: User
  ) throws {
    func dependants() throws -> String {
      try domain.status(of: .application).entries.filter { $0.loadFile == aid }.map(\.aid.description).joined(
        separator: ", ")
    }
    let lost = withDependants && !user.settings.consents ? try dependants() : ""
    try user.requireConsent(
      to: "delete \(aid)" + (withDependants ? " with all its applications" : "")
        + (lost.isEmpty ? "" : " (\(lost))"))
    do {
      try domain.delete(aid, withDependants: withDependants)
    } catch let error as SeshellError
      where error.statusWord == StatusWord.conditionsNotSatisfied.value && !withDependants
    {
      let users = (try? dependants()) ?? ""
      throw error.adding(
        users.isEmpty
          ? "Something else on the card depends on it."
          : "It is used by \(users); --cascade deletes them too.")
    }
  }
}

struct PutKeys: Command {
  static let signature = Signature(
    "gp put-keys", ["LABEL"],
    summary: "Replace the card's key set with one from the keystore, and remember it for this card",
    options: [
      .init(
        "new-version", "HEX",
        "The new set's version, 01 to 7F; by default the old one, or 01 after a factory set")
    ],
    example: "gp put-keys site")

  let label: String
  let version: UInt8?

  init(_ invocation: Invocation) throws {
    label = try invocation.keyLabel()
    version = try invocation.options["new-version"].map {
      guard let version = UInt8($0, radix: 16), (0x01...0x7F).contains(version) else {
        throw Self.signature.misuse("A key version is 01 to 7F.")
      }
      return version
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    _ = try workspace.keystore.keySet(label)
    let (card, newVersion) = try workspace.asOwner { card, access in
      try workspace.user.requireConsent(to: "replace the keys of card \(card.identity.text) with \(label)")
      return (card.identity.text, try access.replaceKeys(of: card, with: label, version: version))
    }
    workspace.retiredKeys = workspace.user.settings.access.keys ?? workspace.retiredKeys
    return Report(
      ["card": .text(card), "label": .text(label), "keyVersion": .text(newVersion.hex)],
      lines: ["Card \(card) now has the key set \(label), as version \(newVersion.hex)."])
  }
}
