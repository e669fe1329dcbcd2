import CAPFile
import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import VirtualElement

let (echoAID, probeAID) = ("F053455354010001", "F053455354040001")
let defaultKey = Bytes(0x40...0x4F)

func loadFile(_ name: String, in folder: String = "Tests/Applets") throws -> CAPFile {
  let path = "\(Fixtures.root)/\(folder)/\(name)/\(name).cap"
  return try CAPFile(archive: Files.read(path, limit: CAPFile.sizeLimit), name: name)
}

/// Hex with a length byte in front.
func prefixed(_ hex: String) -> String { UInt8(hex.filter { $0 != " " }.count / 2).hex + hex }

/// A virtual card in a folder of its own.
final class TestCard {
  let folder: TemporaryFolder
  var path: String { folder.path + "/card.db" }
  private var opened: (card: VirtualCard, wired: Terminal, field: Terminal)?

  init(_ configure: (inout VirtualCard.Profile) -> Void = { _ in }) throws {
    folder = try TemporaryFolder()
    var profile = VirtualCard.Profile()
    configure(&profile)
    try reopen(profile)
  }

  var wired: Terminal { get throws { try #require(opened).wired } }
  var field: Terminal { get throws { try #require(opened).field } }
  var element: VirtualCard { get throws { try #require(opened).card } }
  var diagnostic: String { opened?.card.diagnostic ?? "" }

  func close() { opened = nil }

  func reopen(_ profile: VirtualCard.Profile = .init()) throws {
    close()
    let card = try VirtualCard(path: path, name: "virtual", profile: profile, lockWait: 0)
    opened = (card, Terminal(card.wired), Terminal(card.contactless))
  }
}

/// Just enough of a host to drive the card, in hex. Its SCP03 is its own, and RecordingTests pins the card's.
final class Terminal {
  let transport: any CardTransport
  private var channel: (enc: SymmetricKey, mac: SymmetricKey, rmac: SymmetricKey, level: UInt8)?
  private var chain = Bytes()
  private var counter = 0

  private let logicalChannel: UInt8

  init(_ transport: any CardTransport, logicalChannel: UInt8 = 0) {
    (self.transport, self.logicalChannel) = (transport, logicalChannel)
  }

  /// Takes up secure messaging after SCP11's key agreement.
  func adopt(_ keys: [SymmetricKey], receipt: Bytes) {
    (channel, chain, counter) = ((keys[1], keys[2], keys[3], 0x33), receipt, 0)
  }

  /// Sends the bytes as they are.
  @discardableResult
  func raw(_ hex: String) throws -> String { try transport.transmit(Bytes(hex: hex)).hex }

  @discardableResult
  func select(_ aid: String, next: Bool = false) throws -> String {
    channel = nil
    return try send(next ? "00A40402" : "00A40400", aid)
  }

  /// Opens SCP03 to what is selected, and returns the status of the first step that fails, or 9000.
  @discardableResult
  func open(level: UInt8 = 0x01, key: Bytes = defaultKey, version: UInt8 = 0) throws -> String {
    channel = nil
    let challenge = Bytes(1...8)
    let greeting = try Bytes(hex: send("8050\(version.hex)00", challenge.hex))
    guard greeting.count == 31 else { return greeting.hex }
    func derive(_ key: SymmetricKey, _ constant: UInt8, _ count: Int) throws -> Bytes {
      let label = Bytes(repeating: 0, count: 11) + [constant, 0] + (count * 8).bigEndianBytes(2)
      return Bytes(
        try [1, 2].flatMap { try key.cmac(label + [$0] + challenge + greeting[13..<21]) }.prefix(count))
    }
    let keys = try [4, 6, 7].map {
      try SymmetricKey(.aes, Secret(derive(SymmetricKey(.aes, Secret(key)), $0, key.count)))
    }
    (channel, chain, counter) = ((keys[0], keys[1], keys[2], 0x01), Bytes(repeating: 0, count: 16), -1)
    let status = try send("8082\(level.hex)00", derive(keys[1], 1, 8).hex)
    channel = status == "9000" && level != 0 ? (keys[0], keys[1], keys[2], level) : nil
    return status
  }

  /// The command as the secure channel would send it.
  func wrapped(_ header: String, _ hex: String = "") throws -> CommandAPDU {
    var (header, data) = try (Bytes(hex: header), Bytes(hex: hex))
    if let channel {
      counter += 1
      header[0] |= 0x04
      if channel.level & 0x02 != 0, !data.isEmpty {
        let iv = try channel.enc.encrypt(counter.bigEndianBytes(16), .ecb)
        data = try channel.enc.encrypt(data.padded(toBlocksOf: 16), .cbc(iv: iv))
      }
      let length = (data.count + 8).bigEndianBytes(data.count + 8 > 255 ? 3 : 1)
      chain = try channel.mac.cmac(chain + [header[0] & 0xFC] + header.dropFirst() + length + data)
      data += chain.prefix(8)
    }
    return try CommandAPDU(
      cla: header[0] | logicalChannel, ins: header[1], p1: header[2], p2: header[3], data: data,
      expectedLength: 256)
  }

  /// The answer with its status word, checked and decrypted as the secure channel asks.
  @discardableResult
  func send(_ header: String, _ hex: String = "") throws -> String {
    var command = try wrapped(header, hex)
    // EXTERNAL AUTHENTICATE has no Le, so nothing is fetched after its 6300.
    if header.hasPrefix("8082"), command.data.count == 16 {
      command = try CommandAPDU(bytes: command.bytes.dropLast())
    }
    let response = try CardLink(transport).transmit(command)
    guard let channel, channel.level & 0x10 != 0, response.status.isCompleted else {
      return response.bytes.hex
    }
    var data = Bytes(response.data.dropLast(8))
    #expect(
      try channel.rmac.cmac(chain + data + response.bytes.suffix(2)).prefix(8) == response.data.suffix(8))
    if channel.level & 0x20 != 0, !data.isEmpty {
      let iv = try channel.enc.encrypt([0x80] + counter.bigEndianBytes(15), .ecb)
      data = try #require(channel.enc.decrypt(data, .cbc(iv: iv)).unpadded(blockSize: 16))
    }
    return data.hex + response.status.description
  }

  /// Sends INSTALL [for load] and the blocks, and returns the first answer that is not success, or the last.
  @discardableResult
  func load(_ file: CAPFile, hash: Bytes = [], as aid: String? = nil) throws -> String {
    var answer = try send(
      "80E60200", prefixed(aid ?? file.packageAID.description) + "00" + prefixed(hash.hex) + "0000")
    let data = TLV(0xC4, file.loadData).bytes
    for (block, start) in stride(from: 0, to: data.count, by: 100).enumerated() where answer == "009000" {
      let header = "80E8" + (start + 100 >= data.count ? "80" : "00") + UInt8(block).hex
      answer = try send(header, data.dropFirst(start).prefix(100).hex)
    }
    return answer
  }

  @discardableResult
  func install(
    _ file: CAPFile, as aid: String? = nil, p1: String = "0C", privileges: String = "00",
    parameters: String = "C900"
  ) throws -> String {
    let module = file.appletAIDs[0].description
    let fields = [file.packageAID.description, module, aid ?? module, privileges, parameters, ""]
    return try send("80E6\(p1)00", fields.map(prefixed).joined())
  }

  /// Opens a channel, loads the packages and installs their applets.
  func provision(_ names: String..., level: UInt8 = 0x01) throws {
    try select("")
    #expect(try open(level: level) == "9000")
    for file in try names.map({ try loadFile($0) }) {
      #expect(try load(file) == "009000")
      if !file.applets.isEmpty { #expect(try install(file) == "009000") }
    }
  }

  /// The free persistent and transient memory, as GET DATA gives it.
  func freeMemory() throws -> String { try send("80CAFF21") }
}
