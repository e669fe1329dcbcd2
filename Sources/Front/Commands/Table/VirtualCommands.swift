import CardManagement
import ISO7816
import Scripting
import Support
import VPCD
import VirtualElement

extension Workspace {
  /// The path of a virtual card that has been made already.
  func existingVirtualCard(_ name: String) throws -> String {
    let path = try home.virtualCard(name)
    guard Files.exists(path) else {
      throw SeshellError(.invalidInput, "There is no virtual card \(name). See `virtual list`.")
    }
    return path
  }

  /// The virtual card that the run works on, or would if a reader had to be chosen.
  var ownVirtualCard: String? {
    guard let reader = user.settings.reader else { return Home.defaultVirtualCard }
    guard reader.hasPrefix("virtual"), case .virtual(let name) = try? ReaderChoice(reader) else { return nil }
    return name
  }

  /// The card that a command names, or else the run's own.
  func virtualCardName(_ given: String?) throws -> String {
    guard let name = given ?? ownVirtualCard else {
      throw SeshellError(.invalidInput, "The reader is no virtual card. Name one; `virtual list` shows them.")
    }
    return name
  }

  /// That card, opened. Only one that `--reader` names is made if it is missing.
  func virtualCard(_ given: String?) throws -> (name: String, card: VirtualCard) {
    let name = try virtualCardName(given)
    if user.settings.reader == nil || name != ownVirtualCard { _ = try existingVirtualCard(name) }
    return (name, try user.virtualCards.find(name, in: home) ?? user.virtualCards.open(name, in: home))
  }
}

extension Signature.Option {
  static let virtualCard = Self("card", "CARD", "The virtual card, if it is not the one in --reader")
}

struct ListVirtualCards: PlainCommand {
  static let signature = Signature(
    "virtual list", summary: "List the virtual cards and snapshots in this home")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let names = workspace.home.virtualCards
    let snapshots = workspace.home.snapshots
    let list = { (names: [String]) in JSON.array(names.map { .object(["name": .text($0)]) }) }
    return Report(
      ["cards": list(names), "snapshots": list(snapshots)],
      lines: (names.isEmpty ? ["No virtual cards. `--reader virtual` makes one on first use."] : names)
        + snapshots.map { "\($0) (snapshot)" })
  }
}

struct CreateVirtualCard: Command {
  static let signature = Signature(
    "virtual create", ["NAME"], summary: "Make a blank virtual card, with the public test key by default",
    options: [
      .init("profile", "jcop3|jcop4", "Model that card; the other options override it"),
      .init("domain", "AID", "The AID of its issuer domain; A000000151000000 by default"),
      .init("scp", "01|02|03", "Its secure channel protocol; 03 by default"),
      .init("r-mac", nil, "Offer R-MAC under SCP02"),
      .init("s16", nil, "Use 16-byte challenges and MACs under SCP03"),
      .init("pseudo-random", nil, "Derive the card challenge from the sequence counter"),
      .init("card-keys", "LABEL", "Give it this key set from the keystore; a master set is diversified"),
      .init("diversify", "emv|visa2|kdf3", "Take the keys as master keys, and diversify them so"),
      .init("card-key-version", "HEX", "The version of its keys; FF by default"),
      .init("protocol", "T=0|T=1", "Its transmission protocol; T=1 by default"),
      .init("memory", "BYTES", "Its persistent memory"),
      .init("ram", "BYTES", "Its transient memory"),
      .init("no-crs", nil, "Leave out the Contactless Registry Service"),
    ], example: "virtual create old --profile jcop3 --protocol T=0 --diversify emv")

  let name: String
  let transmissionProtocol: TransmissionProtocol?
  let keyLabel: String?
  var profile = VirtualCard.Profile()

  init(_ invocation: Invocation) throws {
    func choice<Value>(_ option: String, _ values: KeyValuePairs<String, Value>) throws -> Value? {
      guard let text = invocation.options[option]?.lowercased() else { return nil }
      guard let match = values.first(where: { $0.key == text || $0.key == "0" + text }) else {
        throw Self.signature.misuse("--\(option) is one of \(values.map(\.key).joined(separator: ", ")).")
      }
      return match.value
    }
    name = invocation[0]
    keyLabel = invocation.options["card-keys"]
    transmissionProtocol = try invocation.options["protocol"].map(TransmissionProtocol.init(parsing:))
    profile = try choice("profile", ["jcop3": .jcop3, "jcop4": .jcop4]) ?? profile
    profile.issuerDomain = try invocation.aid("domain") ?? profile.issuerDomain
    profile.secureChannel =
      try choice("scp", ["01": .scp01, "02": .scp02, "03": .scp03]) ?? profile.secureChannel
    profile.diversification = try choice("diversify", ["emv": .emv, "visa2": .visa2, "kdf3": .kdf3])
    if let text = invocation.options["card-key-version"] {
      guard let version = UInt8(text, radix: 16) else {
        throw Self.signature.misuse("--card-key-version is one byte in hex.")
      }
      profile.keyVersion = version
    }
    profile.persistentMemory = try invocation.number("memory") ?? profile.persistentMemory
    profile.transientMemory = try invocation.number("ram") ?? profile.transientMemory
    if invocation.has("r-mac") { profile.offersResponseMAC = true }
    if invocation.has("s16") { profile.usesS16 = true }
    if invocation.has("pseudo-random") { profile.usesPseudoRandomChallenge = true }
    if invocation.has("no-crs") { profile.hasContactlessRegistry = false }
    for (option, fits, needed) in [
      ("r-mac", profile.secureChannel != .scp01, "02 or 03"), ("s16", profile.secureChannel == .scp03, "03"),
      ("pseudo-random", profile.secureChannel != .scp01, "02 or 03"),
    ] where invocation.has(option) && !fits {
      throw Self.signature.misuse("--\(option) needs --scp \(needed).")
    }
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let path = try workspace.home.virtualCard(name)
    let exists = SeshellError(
      .invalidInput, "The virtual card \(name) exists. Choose another name, or `virtual delete` it.")
    let wasThere = Files.exists(path)
    // Among the program's arguments, --protocol is taken as a setting.
    var profile = profile
    profile.transmissionProtocol = transmissionProtocol ?? workspace.user.settings.transmissionProtocol ?? .t1
    if let keyLabel {
      let set = try workspace.keystore.keySet(keyLabel)
      guard set.enc.holder == nil else {
        throw SeshellError(
          .invalidInput,
          "\(keyLabel) cannot leave its token. Make the card plain, then use `gp put-keys \(keyLabel)`.")
      }
      profile.keys = [set.enc, set.mac, set.dek].map { $0.withBytes { Bytes($0[...]) } }
      profile.diversification = profile.diversification ?? set.diversification
    }
    // A file that a killed process left blank is no card yet.
    do {
      guard try VirtualCard(path: path, name: name, profile: profile, lockWait: 0).isNew else { throw exists }
    } catch let error as SeshellError
      where wasThere && [.resourceUnavailable, .invalidFile].contains(error.code)
    {
      throw exists
    }
    return Report(
      ["name": .text(name)], lines: ["Made \(name). Use it with --reader \(ReaderChoice.virtual(name).name)."]
    )
  }
}

struct DeleteVirtualCard: Command {
  static let signature = Signature(
    "virtual delete", ["CARD"], summary: "Delete a virtual card and all that is on it",
    options: [.init("snapshot", nil, "Delete the snapshot of that name instead")])

  let name: String
  let isSnapshot: Bool

  init(_ invocation: Invocation) {
    name = invocation[0]
    isSnapshot = invocation.has("snapshot")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let path = try isSnapshot ? workspace.existingSnapshot(name) : workspace.existingVirtualCard(name)
    let kind = isSnapshot ? "snapshot" : "virtual card"
    if workspace.user.virtualCards.find(path: path) != nil {
      throw SeshellError(
        .resourceUnavailable, "This run is using \(name). Delete it from another, afterwards.")
    }
    try workspace.user.requireConsent(to: "delete the \(kind) \(name) and all that is on it")
    try VirtualCard.delete(path: path, name: name)
    return Report(["name": .text(name)], lines: ["Deleted the \(kind) \(name)."])
  }
}

struct ServeVirtualCard: Command {
  static let signature = Signature(
    "virtual serve", ["[CARD]"],
    summary: "Put a virtual card in a pcscd reader, until vpcd closes the link or Ctrl-C",
    options: [
      .init("vpcd", "HOST:PORT", "Where vpcd listens; seshell connects to it and listens on nothing"),
      .init("contactless", nil, "Serve the contactless interface, as a contactless-only reader would"),
    ], example: "virtual serve --vpcd localhost:35963")

  let name: String?
  let endpoint: Endpoint
  let isContactless: Bool

  init(_ invocation: Invocation) throws {
    guard let address = invocation.options["vpcd"] else { throw Self.signature.misuse("--vpcd is missing.") }
    name = invocation.operands.first?.text
    endpoint = try Endpoint(address)
    isContactless = invocation.has("contactless")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let choice =
      try name.map(ReaderChoice.virtual)
      ?? ReaderChoice(
        workspace.user.settings.reader.flatMap { $0.hasPrefix("virtual:") ? $0 : nil } ?? "virtual")
    let card = try choice.open(home: workspace.home, user: workspace.user)
    let link = try VPCDLink(connectingTo: endpoint)
    var isStopped = false
    let served = try Interrupt.catching {
      Output.notice("\(choice.name) is in the reader at \(endpoint). Ctrl-C takes it out.")
      // A card in a reader has no other power, so losing the field resets all of it.
      return try workspace.user.virtualCards.showing(.everything) {
        try link.serve(isContactless ? card.field ?? card.wire : card.wire, powerCycle: card.wire.reset) {
          isStopped = Interrupt.isPending
          return isStopped
        }
      }
    }
    if !isStopped {
      Output.notice("vpcd closed the link, as it does when pcscd stops. Run this again once it is back.")
    }
    return Report(["apdus": .number(served)], lines: ["\(choice.name) answered \(served) APDUs."])
  }
}
