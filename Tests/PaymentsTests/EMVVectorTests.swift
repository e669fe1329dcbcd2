import Cryptography
import Foundation
import SeshellKit
import TestSupport
import Testing

@testable import Payments

/// Answers that were not made here: pyemv's, EMVCo's, and a flow that two other readers accepted.
@Suite(.enabled(if: Fixtures.shouldRunVectors, "The vectors in ../shared/vectors are absent."))
struct EMVVectorTests {
  private struct Cryptograms: Decodable {
    struct Computed: Decodable {
      let issuerMasterKey, pan, psn, iccMasterKey, iccMasterKeyKcv, sessionKey, macInput, arqc: String
      let tags, arpcMethod2: [String: String]
    }

    let published: [String: [String: String]]
    let computed: Computed
  }

  private struct Flow: Decodable {
    let exchanges: [[String: String]]

    var commands: [String] { exchanges.compactMap { $0["command"] } }
    var responses: [String] { exchanges.compactMap { $0["response"] } }
  }

  private struct Payloads: Decodable {
    struct Node: Decodable {
      let tag: String
      let value: String?
      let children: [Node]?
    }

    struct Example: Decodable {
      let hex, base64: String
      let tlv: [Node]
    }

    let examples: [Example]
  }

  private func key(_ hex: String?) throws -> SymmetricKey {
    try SymmetricKey(.des, Secret(Bytes(hex: #require(hex))))
  }

  @Test func publishedKeysAndCryptogram() throws {
    let published = try (Fixtures.vectorFile("emv-arqc.json") as Cryptograms).published
    let (card, session, mac) = try (
      #require(published["optionA"]), #require(published["commonSessionKey"]),
      #require(published["cryptogram"])
    )
    // Option A reads only the last 16 digits. Given all 17, version 18 would take option B.
    let derived = try key(card["issuerMasterKey"]).emvCardKey(
      number: String(#require(card["pan"]).suffix(16)), sequence: #require(card["psn"]))
    #expect(try derived == key(card["iccMasterKey"]))
    let counter = try #require(UInt16(session["atc"] ?? "", radix: 16))
    #expect(try key(session["iccMasterKey"]).emvSessionKey(counter: counter) == key(session["sessionKey"]))
    let cryptogram = try TransactionKey(key: key(mac["sessionKey"])).cryptogram(
      over: Bytes(hex: mac["data"] ?? ""))
    #expect(cryptogram.hex == mac["arqc"])
  }

  @Test func theIssuerApprovesTheComputedTransaction() throws {
    let vector = try (Fixtures.vectorFile("emv-arqc.json") as Cryptograms).computed
    let cardKey = try key(vector.issuerMasterKey).emvCardKey(number: vector.pan, sequence: vector.psn)
    #expect(try cardKey == key(vector.iccMasterKey) && cardKey.checkValue().hex == vector.iccMasterKeyKcv)
    #expect(try cardKey.emvSessionKey(counter: 1) == key(vector.sessionKey))
    let arpc = try TransactionKey(key: key(vector.sessionKey)).response(
      to: Bytes(hex: vector.arqc), update: Bytes(hex: vector.arpcMethod2["csu"] ?? ""))
    #expect(arpc.hex == vector.arpcMethod2["arpc"])

    let objects = vector.tags.merging(["5A": vector.pan, "5F34": vector.psn, "9F26": vector.arqc]) { $1 }
    let bytes = try objects.flatMap { try TLV(#require(UInt32($0, radix: 16)), Bytes(hex: $1)).bytes }
    #expect(try CardTransaction(bytes).signedData.hex == vector.macInput)
    #expect(try PaymentRig().authorize(bytes).arpc.count == 4)
  }

  @Test func theTerminalSendsTheRecordedCommands() throws {
    let flow: Flow = try Fixtures.vectorFile("emv-flow.json")
    let card = ScriptedTransport(flow.responses)
    let receipt = try tapTerminal(card)
    #expect(card.sent == flow.commands)
    #expect(receipt["outcome"] == "approved" && receipt["cryptogram"] == "BC0922074CB8B3CE")
  }

  @Test func theAppletGivesTheRecordedAnswers() throws {
    let (flow, rig) = (try Fixtures.vectorFile("emv-flow.json") as Flow, try PaymentRig())
    try rig.issue("Card", ["activation": "always"])
    let answers = try flow.commands.map { try rig.card.contactless.transmit(Bytes(hex: $0)).hex }
    #expect([answers[2], answers[4]] == [flow.responses[2], flow.responses[4]])
    // The others differ by the instance AID's suffix, and by the holder's name in the record.
    for (index, tags) in [
      0: [0x84, 0x50, 0x87], 1: [0x50, 0x87], 3: [0x57, 0x5A, 0x5F24, 0x5F34, 0x8C, 0x8D],
    ] as [Int: [UInt32]] {
      for tag in tags {
        let recorded = try object(tag, in: flow.responses[index])
        #expect(try recorded != nil && object(tag, in: answers[index]) == recorded)
      }
    }
  }

  @Test func emvcoPayloads() throws {
    func encoded(_ nodes: [Payloads.Node]) throws -> Bytes {
      try nodes.flatMap {
        try TLV(#require(UInt32($0.tag, radix: 16)), $0.children.map(encoded) ?? Bytes(hex: $0.value ?? ""))
          .bytes
      }
    }
    let examples = try (Fixtures.vectorFile("emv-qr-cpm.json") as Payloads).examples
    #expect(examples.count == 2)
    for example in examples {
      #expect(
        try ConsumerPayload(templates: encoded(Array(example.tlv.dropFirst()))).base64 == example.base64)
      let read = try ConsumerPayload(PaymentText.bytes(in: example.base64))
      #expect(read.bytes.hex == example.hex)
      #expect(
        read.applicationIDs.map(\.hex) == example.tlv.filter { $0.tag == "61" }.map { $0.children?[0].value })
    }
  }
}
