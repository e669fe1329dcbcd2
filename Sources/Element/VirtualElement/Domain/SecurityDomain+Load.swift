import CAPFile
import Cryptography
import ISO7816
import JavaCardVM
import Support

/// A load file on its way in. Nothing of it is stored before the last block.
struct PendingLoad {
  let aid: AID
  let domain: AID
  let authorization: SecurityDomain.Authorization
  /// Empty if INSTALL gave none.
  let hash: Bytes
  var data = Bytes()
  var nextBlock: UInt8 = 0
}

extension SecurityDomain {
  /// A Load File Data Block Hash is told by its length (GlobalPlatform 2.3.1, C.2).
  private static let digests: [Int: Digest] = [20: .sha1, 32: .sha256, 48: .sha384, 64: .sha512]

  /// Room for the DAP blocks and the tag and length around the load data.
  private static let envelopeLimit = 2048

  /// LOAD's P1 for the last block. It is 0 for the others.
  private static let lastLoadBlock: UInt8 = 0x80

  /// INSTALL [for load] (11.5.2.3.1).
  func beginLoad(_ request: InstallRequest, _ authorization: Authorization) throws {
    let domain = try receivingDomain(request.fields[1].isEmpty ? self.aid.bytes : request.fields[1])
    let aid = try request.aid(0)
    let hash = request.fields[2]
    guard !domain.privileges.contains(.cipheredLoadFile) else {
      throw Refusal(
        .conditionsNotSatisfied, "The domain takes only encrypted load files, which the card cannot read.")
    }
    guard request.token.isEmpty || !hash.isEmpty else {
      throw Refusal(.wrongData, "A load token needs the hash.")
    }
    guard hash.isEmpty || Self.digests[hash.count] != nil else { throw Refusal(.wrongData) }
    let isAwaited = try upgrade(awaiting: aid, in: domain.aid) != nil
    guard isAwaited || !isInUse(aid) else { throw Refusal(.conditionsNotSatisfied, "The AID is in use.") }
    let system = try request.parameters[tag: InstallTag.systemParameters]?.objects()
    let codeSize = system?[tag: InstallTag.codeSize]?.bigEndianValue ?? 0
    guard codeSize <= card.machine.availableMemory.persistent else { throw Refusal(.notEnoughMemory) }
    session.load = PendingLoad(aid: aid, domain: domain.aid, authorization: authorization, hash: hash)
  }

  /// LOAD (11.6).
  func load(_ command: CommandAPDU, continuing pending: PendingLoad?) throws -> Bytes {
    guard var load = pending else {
      throw Refusal(.conditionsNotSatisfied, "INSTALL [for load] must come first.")
    }
    guard command.p1 & ~Self.lastLoadBlock == 0, command.p2 == load.nextBlock else {
      throw Refusal(.wrongParameters, "Block \(load.nextBlock) was expected.")
    }
    load.data += command.data
    load.nextBlock &+= 1
    guard load.data.count - Self.envelopeLimit <= card.machine.availableMemory.persistent else {
      throw Refusal(.notEnoughMemory)
    }
    guard command.p1 == Self.lastLoadBlock else {
      session.load = load
      return [0]
    }
    try finish(load)
    return try confirm(load.authorization, load.aid.lengthPrefixed + load.domain.lengthPrefixed)
  }

  private func finish(_ load: PendingLoad) throws {
    let objects = try load.data.objects()
    guard let block = objects[tag: LoadTag.dataBlock],
      objects.dropLast().allSatisfy({ $0.tag == LoadTag.dapBlock })
    else {
      throw Refusal(.wrongData, "A load file is its DAP blocks and then one C4 object, with no encryption.")
    }
    // Another channel may have locked or deleted the domain since INSTALL.
    _ = try receivingDomain(load.domain.bytes)
    try verify(objects.dropLast(), of: load)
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
    if let upgrade = try upgrade(awaiting: load.aid, in: load.domain) {
      try self.load(file, for: upgrade)
    } else {
      guard !isInUse(load.aid) else { throw Refusal(.conditionsNotSatisfied, "The AID is in use.") }
      try card.machine.load(file)
    }
    registry.loadFileDomains[load.aid] = load.domain
  }

  /// Checks every DAP block, and that none is missing (9.3.5 and C.3).
  private func verify(_ blocks: [TLV], of load: PendingLoad) throws {
    var signers: [AID] = []
    for block in blocks {
      let parts = try block.value.objects()
      guard let name = parts[tag: RegistryTag.aid], let signature = parts[tag: LoadTag.signature] else {
        throw Refusal(.wrongData)
      }
      guard !load.hash.isEmpty else {
        throw Refusal(.conditionsNotSatisfied, "A DAP needs the hash in INSTALL [for load].")
      }
      guard let verifier = registry.entry(name), verifier.privileges.contains(.dapVerification),
        verifier.isReadyDomain,
        let key = registry[domain: verifier.aid][.dap]
      else {
        throw Refusal(
          .conditionsNotSatisfied,
          "A DAP names no unlocked domain with DAP Verification and its key (version 73).")
      }
      guard try key.verifies(signature, of: load.hash) else {
        throw Refusal(.conditionsNotSatisfied, "The DAP for domain \(verifier.aid) is wrong.")
      }
      signers.append(verifier.aid)
    }
    for domain in registry.applications where !signers.contains(domain.aid) {
      let isMandated = domain.privileges.contains(.mandatedDAP) && domain.isReadyDomain
      if isMandated || (domain.aid == load.domain && domain.privileges.contains(.dapVerification)) {
        throw Refusal(.conditionsNotSatisfied, "The load file needs a DAP for domain \(domain.aid).")
      }
    }
  }
}
