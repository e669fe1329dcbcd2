import ISO7816
import Support

extension VirtualCard {
  /// What a new card is like. A card that exists keeps the profile that it was made with.
  package struct Profile: Sendable, CustomReflectable {
    package enum SecureChannel: Sendable {
      case scp02, scp03
    }

    package var secureChannel = SecureChannel.scp03
    /// ENC, MAC and DEK, all of one length: 16, 24 or 32 bytes for SCP03, and 16 for SCP02.
    package var keys = [Bytes](repeating: Bytes(0x40...0x4F), count: 3)
    /// `FF` marks factory keys, which go when another set is added.
    package var keyVersion: UInt8 = 0xFF
    /// That of the wired interface. Under T=0 the card itself answers `61xx` and `6Cxx`.
    package var transmissionProtocol = TransmissionProtocol.t1
    package var hasContactlessRegistry = true
    /// The bytes that load files and objects may take.
    package var persistentMemory = 400 * 1024
    /// The bytes that transient arrays and keys may take.
    package var transientMemory = 32 * 1024

    package init() {}

    /// Keeps the keys out of anything that prints a profile.
    package var customMirror: Mirror { Mirror(self, children: []) }

    static let memoryRange = 0...16 << 20

    func check() throws(SeshellError) {
      let sizes = secureChannel == .scp03 ? [16, 24, 32] : [16]
      guard keys.count == 3, sizes.contains(where: { size in keys.allSatisfy { $0.count == size } }) else {
        throw SeshellError(
          .invalidInput,
          "A virtual card needs three keys of one length: 16, 24 or 32 bytes for SCP03, or 16 for SCP02.")
      }
      guard keyVersion == 0xFF || (1...0x7F).contains(keyVersion) else {
        throw SeshellError(.invalidInput, "Key version \(keyVersion.hex) is reserved. Use 01 to 7F, or FF.")
      }
      guard Self.memoryRange.contains(persistentMemory), Self.memoryRange.contains(transientMemory) else {
        throw SeshellError(
          .invalidInput,
          "A virtual card has 0 to \(Self.memoryRange.upperBound) bytes of each kind of memory.")
      }
    }
  }
}
