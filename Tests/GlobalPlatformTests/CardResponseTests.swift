import GlobalPlatform
import ISO7816
import Support
import TestSupport
import Testing

/// Answers of real cards, with what an independent parser made of them.
@Suite(.enabled(if: Fixtures.shouldRunVectors, "The recordings in ../shared/vectors are absent."))
struct CardResponseTests {
  private struct Item: Decodable {
    struct Exchange: Decodable {
      let command: String
      let response: String
    }

    struct Entry: Decodable, Equatable {
      let aid: String
      let lifeCycle: String
      let privileges: [String]
      let loadFile: String?
      let version: String?
      let domain: String?
      let modules: [String]
    }

    struct Expected: Decodable {
      let aid: String?
      let entries: [Entry]?
      let complete: Bool?
    }

    let id: String
    let kind: String
    let exchanges: [Exchange]
    let expected: Expected?

    private enum CodingKeys: CodingKey {
      case id, kind, exchanges, expected
    }

    init(from decoder: any Decoder) throws {
      let members = try decoder.container(keyedBy: CodingKeys.self)
      id = try members.decode(String.self, forKey: .id)
      kind = try members.decode(String.self, forKey: .kind)
      exchanges = try members.decode([Exchange].self, forKey: .exchanges)
      let isUsed = kind == "fci" || kind.hasPrefix("status")
      expected = isUsed ? try members.decode(Expected.self, forKey: .expected) : nil
    }
  }

  private let items: [Item]

  init() throws { items = try Fixtures.vectors("card-responses.json") }

  @Test func theIssuerDomainIsFoundInEveryFCI() throws {
    let answers = items.filter { $0.kind == "fci" }
    #expect(answers.count == 5)
    for item in answers {
      let domain = try SecurityDomain(on: CardChannel(ScriptedTransport([item.exchanges[0].response])))
      #expect(domain.aid.description == item.expected?.aid, "\(item.id)")
    }
  }

  @Test func everyRegistryDecodes() throws {
    let registries = items.filter { $0.kind.hasPrefix("status") }
    #expect(registries.count == 9)
    for item in registries {
      let kind = try #require(RegistryEntry.Kind(rawValue: Bytes(hex: item.exchanges[0].command)[2]))
      let refusals = item.exchanges[0].command.dropFirst(6).hasPrefix("00") ? ["6A86"] : []
      let (domain, card) = try selectedDomain(then: refusals + item.exchanges.map(\.response))
      let listing = try domain.status(of: kind)
      let entries = listing.entries.map {
        Item.Entry(
          aid: $0.aid.description, lifeCycle: $0.lifeCycle?.hex ?? "", privileges: $0.privileges.names,
          loadFile: $0.loadFile?.description, version: $0.version?.hex, domain: $0.domain?.description,
          modules: $0.modules.map(\.description))
      }
      #expect(entries == item.expected?.entries, "\(item.id)")
      #expect(listing.isComplete == item.expected?.complete, "\(item.id)")
      #expect(Array(card.sent.suffix(item.exchanges.count)) == item.exchanges.map(\.command), "\(item.id)")
    }
  }

  @Test func aCardIsKnownByTheChipFieldsOfItsCPLC() throws {
    let cplc = try #require(items.first { $0.id == "cplc-jcop4" }).exchanges[0].response
    #expect(
      try selectedDomain(then: [cplc]).domain.identity().text == "4790" + "D321" + "3180" + "05047420"
        + "7515")
  }
}
