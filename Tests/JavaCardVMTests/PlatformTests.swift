import CAPFile
import Cryptography
import Testing

@testable import JavaCardVM

struct PlatformTests {
  /// `KeyBuilder.TYPE_EC_FP_PRIVATE_TRANSIENT_RESET`, which JCAlgTest finds on a J3R180 and not on a J3H145.
  @Test func aJCOP3LacksTransientEllipticKeys() throws {
    let kind = KeyKind.ecPrivate
    let machine = try VirtualMachine(
      memory: MemorySize(persistent: 4096, transient: 4096), randomness: .system)
    machine.platform = .jcop4
    #expect(try KeyObject(new: kind, bits: 256, memory: .clearOnReset, in: machine).handle != 0)
    machine.platform = .jcop3
    let failure = #expect(throws: JavaException.self) {
      try KeyObject(new: kind, bits: 256, memory: .clearOnReset, in: machine)
    }
    #expect(failure?.diagnostic == JavaException.crypto(.noSuchAlgorithm).diagnostic)
  }
}
