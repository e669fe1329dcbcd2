import GlobalPlatform
import ISO7816
import Scripting
import Support

/// Every object is optional: one that the card refuses is `null`, and left out of the text.
struct ShowCardData: PlainCommand {
  static let signature = Signature(
    "gp info",
    summary: "Show CPLC, recognition data, capabilities, keys, free memory, IIN and CIN; it needs no keys")

  typealias Section = (json: JSON, rows: [[String]])

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let sections: [(name: String, section: Section?)] = try workspace.withSession { core in
      let access = try core.managementAccess(for: "`gp`")
      let options = workspace.user.settings.access
      // Some cards give their data only inside a secure channel.
      let authenticates = options.keys != nil || options.scp11 != nil
      if authenticates { try access.openTokensOfCardKeys() }
      return try access.withCard { card in
        if authenticates { _ = try access.openSecureChannel(keysOf: card) }
        let domain = card.domain
        func plain(_ title: String, _ text: String?) -> Section? { text.map { (.text($0), [[title, $0]]) } }
        return [
          ("card", plain("Card", card.identity.text)), ("domain", plain("Domain", domain.aid.description)),
          (
            "maxDataLength",
            TLV.find(0x9F65, in: domain.fci).map { Int(clamping: $0.bigEndianValue) }.map {
              (.number($0), [["Largest data field", "\($0) bytes"]])
            }
          ),
          ("productionData", plain("Production data", TLV.find(0x9F6E, in: domain.fci)?.hex)),
          ("iin", plain("IIN", try domain.data(DataTag.issuerNumber)?.hex)),
          ("cin", plain("CIN", try domain.data(DataTag.cardNumber)?.hex)),
          (
            "diversificationData",
            plain("Diversification data", try domain.data(DataTag.diversificationData)?.hex)
          ),
          ("sequenceCounter", plain("Sequence counter", try domain.data(DataTag.sequenceCounter)?.hex)),
          (
            "confirmationCounter",
            plain("Confirmation counter", try domain.data(DataTag.confirmationCounter)?.hex)
          ),
          (
            "recognition",
            (try domain.data(DataTag.recognitionData).flatMap(RecognitionData.init)
              ?? RecognitionData(in: domain.fci)).map(
                Self.section)
          ),
          ("capabilities", try domain.data(DataTag.capabilities).map { Self.section(CardCapabilities($0)) }),
          ("resources", try domain.data(DataTag.resources).map { Self.section(CardResources($0)) }),
          ("keys", try domain.data(DataTag.keyInformation).map { Self.section(KeyInformation.all(in: $0)) }),
          ("cplc", card.identity.cplc.map(Self.section)),
        ]
      }
    }
    var report = Report(lines: Output.table(sections.flatMap { $0.section?.rows ?? [] }))
    report.fields = sections.map { ($0.name, $0.section?.json ?? .null) }
    return report
  }

  private static func rows(_ pairs: KeyValuePairs<String, String?>) -> [[String]] {
    pairs.compactMap { title, text in text.map { [title, $0] } }
  }

  static func section(_ data: RecognitionData) -> Section {
    if !data.isStandard {
      Output.notice("The card's recognition data is not standard, and was read leniently.")
    }
    let channels = data.secureChannels.map {
      JSON.object(["scp": .text($0.scp.hex), "i": .text($0.implementation.hex)])
    }
    return (
      .object([
        "gpVersion": .optional(data.platformVersion), "scp": .array(channels), "chip": .optional(data.chip),
      ]),
      rows(["GlobalPlatform": data.platformVersion, "Chip": data.chip])
        + data.secureChannels.map { ["Protocol", "SCP\($0.scp.hex) i=\($0.implementation.hex)"] }
    )
  }

  static func section(_ data: CardCapabilities) -> Section {
    let channels = data.secureChannels.map {
      JSON.object([
        "scp": .text($0.scp.hex), "i": .array($0.implementations.map { .text($0.hex) }),
        "aesBits": .array($0.aesBits.map(JSON.number)),
      ])
    }
    let supports = data.secureChannels.map {
      [
        "Supports",
        (["SCP\($0.scp.hex)", "i=" + $0.implementations.map(\.hex).joined(separator: ",")]
          + $0.aesBits.map { "AES-\($0)" }).joined(separator: " "),
      ]
    }
    func names(_ bytes: Bytes?) -> String? {
      bytes.map { Privileges(bytes: $0).names.joined(separator: ", ") }
    }
    let hashes = data.loadFileHashes?.map {
      [1: "SHA-1", 2: "SHA-256", 3: "SHA-384", 4: "SHA-512"][$0] ?? $0.hex
    }
    return (
      .object([
        "scp": .array(channels), "domainPrivileges": .optional(data.domainPrivileges?.hex),
        "applicationPrivileges": .optional(data.applicationPrivileges?.hex),
        "loadFileHashes": .optional(data.loadFileHashes?.hex),
      ]),
      supports
        + rows([
          "Domain privileges": names(data.domainPrivileges),
          "Applet privileges": names(data.applicationPrivileges),
          "Load file hashes": hashes?.joined(separator: ", "),
        ])
    )
  }

  static func section(_ data: CardResources) -> Section {
    func number(_ value: Int?) -> JSON { value.map(JSON.number) ?? .null }
    return (
      .object([
        "applications": number(data.applications), "freePersistent": number(data.freePersistent),
        "freeTransient": number(data.freeTransient),
      ]),
      rows([
        "Applications": data.applications.map(String.init),
        "Free memory": data.freePersistent.map { "\($0) bytes" },
        "Free RAM": data.freeTransient.map { "\($0) bytes" },
      ])
    )
  }

  static func section(_ keys: [KeyInformation]) -> Section {
    let items = keys.map { key in
      JSON.object([
        "id": .text(key.id.hex), "version": .text(key.version.hex),
        "components": .array(
          key.components.map { .object(["type": .text($0.type.hex), "length": .number($0.length)]) }),
      ])
    }
    return (
      .array(items), keys.map { ["Key", "version \($0.version.hex), id \($0.id.hex), \($0.algorithm)"] }
    )
  }

  static func section(_ cplc: CPLC) -> Section {
    (
      .members(cplc.fields.map { ($0.name, .text($0.value.hex)) }),
      cplc.fields.map { ["CPLC \($0.name)", $0.value.hex] }
    )
  }
}
