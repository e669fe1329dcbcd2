import CAPFile
import Cryptography
import ISO7816
import Support
import TestSupport
import Testing

@testable import JavaCardVM

/// One of the packages in Tests/Applets.
func testPackage(_ name: String) throws -> CAPFile {
  let path = "\(Fixtures.root)/Tests/Applets/\(name)/\(name).cap"
  return try CAPFile(archive: Files.read(path, limit: CAPFile.sizeLimit), name: name)
}

/// The refusal that `body` throws, or `nil` if it throws none.
func refusal(_ body: () throws -> Void) throws -> Refusal? {
  do {
    try body()
    return nil
  } catch let refusal as Refusal {
    return refusal
  }
}

/// A machine with no card around it.
struct Bench {
  static let memory = MemorySize(persistent: 64_000, transient: 2000)

  let machine: VirtualMachine
  let wired = Channel(identifier: 0, isContactless: false, transmissionProtocol: .t1, services: NoDomain())
  let field = Channel(identifier: 1, isContactless: true, transmissionProtocol: .t1, services: NoDomain())

  /// Loads the packages, installs their applets and selects the last.
  init(_ names: String..., randomness: Randomness = .system) throws {
    machine = try VirtualMachine(memory: Self.memory, randomness: randomness)
    machine.stepLimit = 300_000
    let files = try names.map(testPackage)
    for file in files {
      try machine.load(file)
      if !file.applets.isEmpty { try install(file) }
    }
    if let aid = files.last?.appletAIDs.first { try select(aid) }
  }

  init(_ machine: VirtualMachine) { self.machine = machine }

  func install(_ file: CAPFile, as instance: AID? = nil, parameters: Bytes = []) throws {
    let module = try #require(file.appletAIDs.first)
    let aid = instance ?? module
    let arguments = [UInt8(aid.bytes.count)] + aid.bytes + [1, 0, UInt8(parameters.count)] + parameters
    try machine.install(module, from: file.packageAID, as: aid, parameters: arguments, on: wired)
  }

  func select(_ aid: AID, on channel: Channel? = nil) throws {
    #expect(try machine.select(aid, with: .select(aid.bytes), on: channel ?? wired)?.status == .success)
  }

  /// The answer in hex, with its status word.
  @discardableResult
  func send(_ hex: String, data: Bytes = [], on channel: Channel? = nil) throws -> String {
    let bytes = try Bytes(hex: hex) + (data.isEmpty ? [] : [UInt8(data.count)] + data)
    return try machine.process(CommandAPDU(bytes: bytes), on: channel ?? wired).bytes.hex
  }
}

extension CAPFile {
  /// The same file with one component changed.
  func changing(_ component: Component, _ change: (inout Bytes) throws -> Void) throws -> CAPFile {
    var components: [Component: Bytes] = [:]
    for each in Component.loadOrder { components[each] = self[each] }
    try change(&components[component, default: []])
    return try .assembled(from: components)
  }
}
