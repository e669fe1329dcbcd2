import Cryptography
import ISO7816
import Support

/// Someone else's SCP01, SCP02 or SCP03 session, followed through a trace of it.
///
/// A command is checked by decrypting it and wrapping it again, so the protocols are written only once.
package struct ObservedChannel {
  /// `nil` until EXTERNAL AUTHENTICATE has been seen.
  package private(set) var level: SecurityLevel?
  /// A trace does not say whether ICVs are encrypted or which commands are counted,
  /// so each variant is followed until a MAC rules it out.
  private var variants: [any SecureSession] = []
  private var hostCryptogram = Bytes()

  /// Starts from INITIALIZE UPDATE and its answer. `nil` if none of `keys` gives the card's cryptogram.
  package init?(command: CommandAPDU, response: ResponseAPDU, keys: [KeySet], options: ChannelOptions) throws
  {
    let handshake = try Handshake(command: command, response: response)
    var other = options
    other.countsOnlyData.toggle()
    other.implementation = ImplementationOption.usualForSCP01
    if !options.encryptsICV(byDefault: handshake.scp == 2) {
      other.implementation = ImplementationOption.usualForSCP01 | ImplementationOption.icvEncryption
    }
    for set in keys {
      for variant in [options, other] {
        guard let started = try handshake.session(with: set, options: variant) else { continue }
        variants.append(started.session)
        hostCryptogram = started.proof.host
      }
    }
    if variants.isEmpty { return nil }
  }

  /// The plain command, or `nil`, with nothing changed, if its MAC, padding or cryptogram is wrong.
  package mutating func unwrap(_ wire: CommandAPDU) throws -> CommandAPDU? {
    let applied = level ?? .commandMAC
    let fitting = try variants.compactMap { variant -> (session: any SecureSession, plain: CommandAPDU)? in
      var session = variant
      var data = Bytes(wire.data.dropLast(session.macSize))
      if applied.contains(.commandEncryption), !data.isEmpty {
        guard let decrypted = try session.decryptCommand(data) else { return nil }
        data = decrypted
      }
      let plain = try CommandAPDU(
        cla: wire.cla & ~wire.secureMessagingBit, ins: wire.ins, p1: wire.p1, p2: wire.p2, data: data,
        expectedLength: wire.expectedLength, extended: wire.isExtended)
      guard let again = try? session.wrap(plain, level: applied.union(.commandMAC)) else { return nil }
      return constantTimeEqual(again.data, wire.data) ? (session, plain) : nil
    }
    guard let plain = fitting.first?.plain else { return nil }
    if level == nil {
      guard plain.ins == InstructionCode.externalAuthenticate, constantTimeEqual(plain.data, hostCryptogram)
      else { return nil }
      level = SecurityLevel(rawValue: plain.p1)
    }
    variants = fitting.map(\.session)
    return plain
  }

  /// Moves the session past a command whose wire form is not known, so that its answer can be checked.
  package mutating func skip(_ plain: CommandAPDU) throws {
    for index in variants.indices { _ = try variants[index].wrap(plain, level: level ?? []) }
  }

  /// The plain answer to the plain `command`, or `nil` if its MAC or padding is wrong.
  package mutating func unwrap(_ wire: ResponseAPDU, to command: CommandAPDU) throws -> ResponseAPDU? {
    let fitting = try variants.compactMap { variant -> (session: any SecureSession, plain: ResponseAPDU)? in
      var session = variant
      guard let plain = try session.unwrapAnySuccess(wire, to: command, level: level ?? []) else {
        return nil
      }
      return (session, plain)
    }
    if !fitting.isEmpty { variants = fitting.map(\.session) }
    return fitting.first?.plain
  }
}

extension Handshake {
  /// From an INITIALIZE UPDATE that has been answered already.
  package init(command: CommandAPDU, response: ResponseAPDU) throws {
    try self.init(keyVersion: command.p1, randomness: Randomness { _ in command.data }) { _ in response }
    guard command.data.count == cardChallenge.count else {
      throw SeshellError(
        .invalidResponse, "The two challenges of INITIALIZE UPDATE differ in size. Check the trace.")
    }
  }
}
