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
}

struct ListVirtualCards: PlainCommand {
  static let signature = Signature("virtual list", summary: "List the virtual cards in this home")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let names = workspace.home.virtualCards
    return Report(
      ["cards": .array(names.map { .object(["name": .text($0)]) })],
      lines: names.isEmpty ? ["No virtual cards. `--reader virtual` makes one on first use."] : names)
  }
}

struct CreateVirtualCard: Command {
  static let signature = Signature(
    "virtual create", ["NAME"], summary: "Make a blank virtual card with the public test key",
    options: [
      .init("scp", "02|03", "Its secure channel protocol; 03 by default"),
      .init("protocol", "T=0|T=1", "Its transmission protocol; T=1 by default"),
      .init("memory", "BYTES", "Its persistent memory"),
      .init("no-crs", nil, "Leave out the Contactless Registry Service"),
    ], example: "virtual create old --scp 02 --protocol T=0 --no-crs")

  let name: String
  let transmissionProtocol: TransmissionProtocol?
  var profile = VirtualCard.Profile()

  init(_ invocation: Invocation) throws {
    name = invocation[0]
    transmissionProtocol = try invocation.options["protocol"].map(TransmissionProtocol.init(parsing:))
    switch try invocation.number("scp") {
    case 2: profile.secureChannel = .scp02
    case 3, nil: profile.secureChannel = .scp03
    default: throw Self.signature.misuse("--scp is 02 or 03.")
    }
    profile.persistentMemory = try invocation.number("memory") ?? profile.persistentMemory
    profile.hasContactlessRegistry = !invocation.has("no-crs")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let path = try workspace.home.virtualCard(name)
    guard !Files.exists(path) else {
      throw SeshellError(
        .invalidInput, "The virtual card \(name) exists. Choose another name, or `virtual delete` it.")
    }
    // Among the program's arguments, --protocol is taken as a setting.
    var profile = profile
    profile.transmissionProtocol = transmissionProtocol ?? workspace.user.settings.transmissionProtocol ?? .t1
    _ = try VirtualCard(path: path, name: name, profile: profile)
    return Report(
      ["name": .text(name)], lines: ["Made \(name). Use it with --reader \(ReaderChoice.virtual(name).name)."]
    )
  }
}

struct DeleteVirtualCard: Command {
  static let signature = Signature(
    "virtual delete", ["CARD"], summary: "Delete a virtual card and all that is on it")

  let name: String

  init(_ invocation: Invocation) { name = invocation[0] }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let path = try workspace.existingVirtualCard(name)
    try workspace.user.requireConsent(to: "delete the virtual card \(name) and all that is on it")
    try VirtualCard.delete(path: path, name: name)
    return Report(["name": .text(name)], lines: ["Deleted the virtual card \(name)."])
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
    (name, endpoint) = (invocation.operands.first?.text, try Endpoint(address))
    isContactless = invocation.has("contactless")
  }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let choice =
      try name.map(ReaderChoice.virtual)
      ?? ReaderChoice(
        workspace.user.settings.reader.flatMap { $0.hasPrefix("virtual:") ? $0 : nil } ?? "virtual")
    let card = try choice.open(home: workspace.home, user: workspace.user)
    let link = try VPCDLink(connectingTo: endpoint)
    let served = try Interrupt.catching {
      Output.notice("\(choice.name) is in the reader at \(endpoint). Ctrl-C takes it out.")
      // A card in a reader has no other power, so losing the field resets all of it.
      return try link.serve(isContactless ? card.field ?? card.wire : card.wire, powerCycle: card.wire.reset)
      { Interrupt.isPending }
    }
    return Report(["apdus": .number(served)], lines: ["\(choice.name) answered \(served) APDUs."])
  }
}
