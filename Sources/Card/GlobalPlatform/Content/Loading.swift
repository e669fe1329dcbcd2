import CAPFile
import Cryptography
import ISO7816
import Support

/// A CAP file as LOAD sends it (GlobalPlatform 2.3.1, 11.6).
package struct Loading: Sendable {
  package let cap: CAPFile
  /// The Load File Data Block.
  private let data: Bytes
  /// The Load File Data Block Hash, or empty. DAP signatures and tokens need one.
  package let hash: Bytes
  /// The load parameters field.
  package var parameters = Bytes()
  /// DAP signatures over the hash, each with the domain that verifies it.
  package var signatures: [(domain: AID, signature: Bytes)] = []
  /// A data field size above 255, for cards that go beyond the specification.
  package var extendedBlockSize: Int?

  /// `withDescriptor` adds the component that only cards with a verifier need, and that GPShell always sends.
  package init(_ cap: CAPFile, hash digest: Digest? = nil, withDescriptor: Bool = false) throws {
    self.cap = cap
    data = cap.loadData + (withDescriptor ? cap.descriptor : [])
    hash = try digest?.hash(data) ?? []
  }

  func blocks(for channel: CardChannel) throws -> [Bytes] {
    guard extendedBlockSize == nil || channel.link.transport.transmissionProtocol != .t0 else {
      throw SeshellError(.commandNotSupported, "T=0 cannot carry extended APDUs. Leave out --extended.")
    }
    let dap = signatures.flatMap {
      TLV(0xE2, TLV(0x4F, $0.domain.bytes).bytes + TLV(0xC3, $0.signature).bytes).bytes
    }
    return (dap + TLV(0xC4, data).bytes).chunks(
      of: extendedBlockSize.map(channel.capacity(within:)) ?? channel.capacity)
  }

  func send(_ blocks: [Bytes], over channel: CardChannel) throws -> Bytes {
    var answer = Bytes()
    defer { channel.onLoadProgress(blocks.count, blocks.count) }
    for (index, block) in blocks.enumerated() {
      channel.onLoadProgress(index, blocks.count)
      // Past 255 the block number wraps, which is how cards take files over about 60 kB.
      let command = try CommandAPDU(
        cla: 0x80, ins: 0xE8, p1: index == blocks.count - 1 ? 0x80 : 0, p2: UInt8(truncatingIfNeeded: index),
        data: block,
        expectedLength: 256, extended: block.count > channel.capacity(within: 255))
      let response = try channel.transmit(command)
      answer = try response.written("LOAD block \(index + 1) of \(blocks.count)") {
        "\(likelyCause(of: response.status)) \(cap.requirements)"
      }
    }
    return answer
  }

  private func likelyCause(of status: StatusWord) -> String {
    let platforms: [Bytes] = [[0xA0, 0, 0, 0, 0x62], [0xA0, 0, 0, 0x01, 0x51]]
    let libraries = cap.imports.map(\.aid).filter { !platforms.contains(Bytes($0.bytes.prefix(5))) }.map(
      \.description)
    switch status {
    case .notEnoughMemory: return "The file needs \(data.count) bytes; delete something first."
    case .wrongLength:
      return "The block is too long for this card: lower --block-size, and leave out --extended."
    case .securityNotSatisfied: return "Most likely a DAP signature is missing or wrong."
    case _ where !signatures.isEmpty:
      return
        "Most likely the DAP signature does not fit the domain's key; else the card lacks an imported package."
    case _ where !libraries.isEmpty:
      return "Most likely a library must be loaded first: \(libraries.joined(separator: ", "))."
    default:
      return
        "Most likely the card has an older Java Card or lacks an imported package, or it wants a DAP signature."
    }
  }
}

extension CAPFile {
  /// What the CAP needs of a card, as a sentence.
  var requirements: String {
    let imports = self.imports.map { "\($0.aid) \($0.version)" }.joined(separator: ", ")
    return "The CAP is for Java Card \(javaCardVersion ?? "of no known version") and imports \(imports)."
  }
}
