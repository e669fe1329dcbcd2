import CAPFile
import ISO7816
import JavaCardVM
import Support

/// Stands for a card that offers applets nothing.
package struct NoDomain: CardServices {
  package let registry: (any RegistryServices)? = nil
  package let securityLevel: UInt8 = 0

  package init() {}

  package func setSecurityLevel(_ level: UInt8) throws { throw Refusal(.conditionsNotSatisfied) }
  package func processSecurity(_ command: CommandAPDU) throws -> Bytes {
    throw Refusal(.instructionNotSupported)
  }
  package func unwrap(_ command: CommandAPDU) -> CommandAPDU { command }
  package func wrap(_ response: ResponseAPDU) -> Bytes { response.data }
  package func decryptData(_ data: Bytes) throws -> Bytes { throw Refusal(.conditionsNotSatisfied) }
  package func encryptData(_ data: Bytes) throws -> Bytes { throw Refusal(.conditionsNotSatisfied) }
  package func resetSecurity() {}
}

extension CAPFile {
  /// A file made of these components and a Directory that agrees with them.
  package static func assembled(from components: [Component: Bytes]) throws -> CAPFile {
    var components = components
    components[.directory] = Component.allCases.prefix(11).flatMap {
      (components[$0]?.count ?? 0).bigEndianBytes(2)
    }
    return try CAPFile(loadData: Component.loadOrder.flatMap { components[$0].map($0.framing) ?? [] })
  }
}
