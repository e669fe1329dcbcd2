import CAPFile
import Cryptography
import ISO7816
import JavaCardVM
import Support

/// A load file on its way in. Nothing of it is stored before the last block.
struct PendingLoad {
  let aid: AID
  /// Empty if INSTALL gave none.
  let hash: Bytes
  var data = Bytes()
  var nextBlock: UInt8 = 0
}

extension IssuerDomain {
  /// A Load File Data Block Hash is told by its length (GlobalPlatform 2.3.1, C.2).
  private static let digests: [Int: Digest] = [20: .sha1, 32: .sha256, 48: .sha384, 64: .sha512]

  /// INSTALL [for load] (11.5.2.3.1).
  func beginLoad(_ data: Bytes) throws {
    let (aid, domain, hash, parameters) = try parse(data) { reader in
      let fields = try (reader.aid(), reader.lengthPrefixed(), reader.lengthPrefixed(), reader.field())
      try reader.emptyField("token")
      return fields
    }
    guard domain.isEmpty || domain == Self.aid.bytes else { throw Refusal(.referencedDataNotFound) }
    guard hash.isEmpty || Self.digests[hash.count] != nil else { throw Refusal(.wrongData) }
    guard !isInUse(aid) else { throw Refusal(.conditionsNotSatisfied, "The AID is in use.") }
    let codeSize = try parameters.objects()[tag: 0xEF]?.objects()[tag: 0xC6]?.bigEndianValue ?? 0
    guard codeSize <= card.machine.availableMemory.persistent else { throw Refusal(.notEnoughMemory) }
    session.load = PendingLoad(aid: aid, hash: hash)
  }

  /// LOAD (11.6).
  func load(_ command: CommandAPDU, continuing pending: PendingLoad?) throws {
    guard var load = pending else {
      throw Refusal(.conditionsNotSatisfied, "INSTALL [for load] must come first.")
    }
    guard command.p1 & 0x7F == 0, command.p2 == load.nextBlock else {
      throw Refusal(.wrongParameters, "Block \(load.nextBlock) was expected.")
    }
    load.data += command.data
    load.nextBlock &+= 1
    // Up to five bytes are the tag and length around the load data.
    guard load.data.count - 5 <= card.machine.availableMemory.persistent else {
      throw Refusal(.notEnoughMemory)
    }
    if command.p1 == 0x80 { try finish(load) } else { session.load = load }
  }

  private func finish(_ load: PendingLoad) throws {
    let objects = try load.data.objects()
    guard objects.count == 1, let block = objects[tag: 0xC4] else {
      throw Refusal(.wrongData, "A load file is one C4 object here, with no DAP block and no encryption.")
    }
    if let digest = Self.digests[load.hash.count], try digest.hash(block) != load.hash {
      throw Refusal(.conditionsNotSatisfied, "The load data does not match the hash that INSTALL gave.")
    }
    let file: CAPFile
    do {
      file = try CAPFile(loadData: block)
    } catch {
      throw Refusal(.wrongData, error.message)
    }
    guard file.packageAID == load.aid else {
      throw Refusal(.wrongData, "The package's AID is \(file.packageAID), and INSTALL announced \(load.aid).")
    }
    try card.machine.load(file)
  }
}
