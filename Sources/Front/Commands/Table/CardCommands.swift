import Credentials
import PCSC
import Scripting
import Support

/// A command that takes no arguments.
protocol PlainCommand: Command {
  init()
}

extension PlainCommand {
  init(_ invocation: Invocation) { self.init() }
}

struct ListReaders: PlainCommand {
  static let signature = Signature("readers", summary: "List the PC/SC readers and the cards in them")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let readers = Array(try Reader.all(timeout: workspace.user.settings.timeout).enumerated())
    let rows = readers.map { index, reader in
      var contents = reader.atr?.description ?? "no card"
      if reader.isMute { contents = "gives no answer" }
      return ["\(index)", reader.name, contents + (reader.isInUse ? " (in use)" : "")]
    }
    let items = readers.map { index, reader in
      JSON.object([
        "index": .number(index), "name": .text(reader.name), "present": .bool(reader.atr != nil),
        "atr": .optional(reader.atr?.description), "inUse": .bool(reader.isInUse),
        "mute": .bool(reader.isMute),
      ])
    }
    return Report(
      ["readers": .array(items)],
      lines: rows.isEmpty
        ? ["No reader is connected. Plug one in, or use --reader virtual."]
        : Output.table([["#", "READER", "ATR"]] + rows))
  }
}

struct ShowInfo: PlainCommand {
  static let signature = Signature("info", summary: "Show what the card says about itself; it needs no keys")

  /// How reading fails on a card that is not a GlobalPlatform card in working order. It still has an ATR.
  private static let codesOfOtherCards: [ErrorCode] = [
    .ineligible, .cardRefused, .invalidResponse, .featureUnavailable,
  ]

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    try workspace.withSession { core in
      let transport = try core.access().channel.link.transport
      let outcome = Result { try core.inspector.info() }
      let reader = try workspace.reader().name
      var rows = [
        ["Reader", reader], ["ATR", "\(transport.atr) (\(transport.transmissionProtocol.rawValue))"],
      ]
      var info: SecureElementInfo?
      do {
        info = try outcome.get()
      } catch let error as SeshellError where Self.codesOfOtherCards.contains(error.code) {
        Output.notice(error.message)
      } catch var error as SeshellError where error.code == .transportFailure {
        error.details = Output.table(rows)
        error.outputs = [("reader", reader), ("atr", transport.atr.description)]
        throw error
      }
      if let info {
        rows.insert(["Card", info.cardIdentifier], at: 1)
        rows += [
          ["Hardware", info.hardwareReleaseVersionInfo], ["Issuer domain", info.issuerDomainAID.hex],
          ["Contactless registry", info.hasContactlessRegistry ? "yes" : "no"],
        ]
      }
      return Report(
        [
          "reader": .text(reader), "card": .optional(info?.cardIdentifier),
          "atr": .text(transport.atr.description),
          "protocol": .text(transport.transmissionProtocol.rawValue),
          "hardware": .optional(info?.hardwareReleaseVersionInfo),
          "issuerDomain": .optional(info?.issuerDomainAID.hex),
          "contactlessRegistry": .bool(info?.hasContactlessRegistry ?? false),
        ], lines: Output.table(rows))
    }
  }
}

struct ShowStatus: PlainCommand {
  static let signature = Signature("status", summary: "Show the session's state; it sends nothing")

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let reader = try workspace.reader().name
    return try workspace.withSession { core in
      let channel = (try? core.wired.connectedCard())?.channel.secureChannel.map {
        "\($0.protocolName) level \($0.level)"
      }
      var report = Report([
        "reader": .text(reader), "home": .text(workspace.home.path), "secureChannel": .optional(channel),
      ])
      report.merge(core.stateReport)
      report.lines = Output.table([
        ["Reader", reader], ["Home", workspace.home.path],
        ["State", [core.stateName, core.currentCredential?.name].compactMap { $0 }.joined(separator: ", ")],
        ["Secure channel", channel ?? "none"],
      ])
      return report
    }
  }
}

struct ResetCard: PlainCommand {
  static let signature = Signature(
    "reset", summary: "Reset the card; this ends a secure channel, an arming and emulation"
  ).declaring { effects, _ in effects.placeInBatch = .anywhere }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let atr = try workspace.withSession { try $0.reset() }
    return Report(["atr": .text(atr.description)], lines: ["ATR \(atr)"])
  }
}

extension SessionCore {
  var currentCredential: Credential? {
    switch state {
    case .wired(let credential), .cardEmulation(let credential): credential
    case .management, .invalid: nil
    }
  }

  var stateName: String {
    switch state {
    case .management: isRaw ? "raw" : "management"
    case .wired: "wired"
    case .cardEmulation: "cardEmulation"
    case .invalid: "invalid"
    }
  }

  /// The JSON fields of a command that changes the state.
  var stateReport: Report {
    Report([
      "state": .text(stateName), "identifier": .optional(currentCredential?.identifier.text),
      "name": .optional(currentCredential?.name),
    ])
  }
}
