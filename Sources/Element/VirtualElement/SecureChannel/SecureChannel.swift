import Cryptography
import ISO7816
import JavaCardVM
import Support

/// Coded as EXTERNAL AUTHENTICATE's P1 and the GlobalPlatform API code it.
struct SecurityLevel: OptionSet {
  let rawValue: UInt8

  static let commandMAC = SecurityLevel(rawValue: 0x01)
  static let commandEncryption = SecurityLevel(rawValue: 0x02)
  static let responseMAC = SecurityLevel(rawValue: 0x10)
  static let responseEncryption = SecurityLevel(rawValue: 0x20)
  static let authenticated = SecurityLevel(rawValue: 0x80)

  /// The bits that say how messages are protected. The other two say who is authenticated.
  static let protectionBits: UInt8 = 0x3F
}

/// The choices that the protocols leave to a card. The raw value is stored.
struct ChannelOptions: OptionSet {
  let rawValue: Int

  /// For SCP02.
  static let responseMAC = ChannelOptions(rawValue: 1)
  static let pseudoRandom = ChannelOptions(rawValue: 2)
  /// For SCP03.
  static let s16 = ChannelOptions(rawValue: 4)
}

struct ChannelKeys {
  let enc: SymmetricKey
  let mac: SymmetricKey
  let dek: SymmetricKey
}

/// The cryptography of one session of one protocol.
protocol ChannelScheme {
  /// The values that EXTERNAL AUTHENTICATE's P1 may have.
  var levels: [UInt8] { get }
  /// The answer to INITIALIZE UPDATE from the protocol's number on.
  var greeting: Bytes { get }
  var hostCryptogram: Bytes { get }
  var macLength: Int { get }
  /// The key and mode for sensitive data.
  var dataEncryption: (key: SymmetricKey, mode: SymmetricKey.Mode) { get }

  /// The command's data without its protection, or `nil` if that is wrong. `number` counts the commands after
  /// EXTERNAL AUTHENTICATE, from 1.
  mutating func open(_ command: CommandAPDU, number: Int, isEncrypted: Bool) throws -> Bytes?
  /// The protected data of the answer to `command`, which is in the clear.
  mutating func seal(_ response: ResponseAPDU, to command: CommandAPDU, number: Int, level: SecurityLevel)
    throws -> Bytes
}

extension ChannelScheme {
  var macLength: Int { 8 }
}

/// The card's end of a secure channel: the rules that the protocols share (GlobalPlatform 2.3.1, E.1.6, and
/// Amendment D 1.1.1, 5.6).
struct SecureChannel {
  private enum State {
    case closed
    case challenged(any ChannelScheme, keyVersion: UInt8)
    case open(any ChannelScheme, SecurityLevel)
    /// After a security error every command is refused, until a new handshake or selection.
    case aborted
  }

  private var state = State.closed
  private var commandCount = 0
  /// The level at which the session was opened, once an applet has changed it.
  private var compulsoryLevel: SecurityLevel?
  /// The clear command whose answer has yet to be protected.
  private var unanswered: CommandAPDU?

  init() {}

  /// A channel that has answered INITIALIZE UPDATE.
  init(_ scheme: any ChannelScheme, keyVersion: UInt8) { state = .challenged(scheme, keyVersion: keyVersion) }

  /// A channel that SCP11's key agreement has opened.
  init(_ scheme: any ChannelScheme, level: SecurityLevel) { state = .open(scheme, level) }

  var level: SecurityLevel {
    if case .open(_, let level) = state { level } else { [] }
  }

  /// EXTERNAL AUTHENTICATE, which gets one try. Returns the version of the keys in use.
  mutating func authenticate(_ command: CommandAPDU) throws -> UInt8 {
    guard case .challenged(var scheme, let keyVersion) = state else {
      if case .open = state { state = .aborted }
      throw Refusal(.conditionsNotSatisfied, "INITIALIZE UPDATE must come just before.")
    }
    state = .closed
    guard command.claimsSecureMessaging else { throw Refusal(.classNotSupported) }
    guard scheme.levels.contains(command.p1), command.p2 == 0 else {
      throw Refusal(.wrongParameters, "The card does not offer security level \(command.p1.hex).")
    }
    guard command.data.count == 2 * scheme.macLength else { throw Refusal(.wrongLength) }
    guard constantTimeEqual(Bytes(command.data.prefix(scheme.macLength)), scheme.hostCryptogram) else {
      throw Refusal(.wrongHostCryptogram, "The host cryptogram is wrong.")
    }
    guard try scheme.open(command, number: 0, isEncrypted: false) != nil else { throw Self.wrongMAC }
    state = .open(scheme, SecurityLevel(rawValue: command.p1).union(.authenticated))
    return keyVersion
  }

  /// Changes the level for the next commands. It cannot go below the one at which the session was opened.
  mutating func adjust(to value: UInt8) throws {
    guard case .open(let scheme, let level) = state else { throw Refusal(.conditionsNotSatisfied) }
    let floor = compulsoryLevel ?? level
    let protections = value & SecurityLevel.protectionBits
    let authentication = level.rawValue & ~SecurityLevel.protectionBits
    let new = SecurityLevel(rawValue: authentication | protections)
    guard new.isSuperset(of: floor), scheme.levels.contains(protections) else {
      throw Refusal(.conditionsNotSatisfied)
    }
    state = .open(scheme, new)
    compulsoryLevel = floor
  }

  /// Checks and removes a command's protection. Outside a session the command comes back as it is.
  mutating func unwrap(_ command: CommandAPDU) throws -> CommandAPDU {
    try refuseIfAborted()
    guard case .open(var scheme, let level) = state else {
      state = .closed
      return command
    }
    commandCount += 1
    let isProtected = command.claimsSecureMessaging
    if !isProtected, !level.contains(.commandMAC) {
      unanswered = command
      return command
    }
    state = .aborted
    guard isProtected, command.data.count >= scheme.macLength,
      let data = try scheme.open(
        command, number: commandCount, isEncrypted: level.contains(.commandEncryption))
    else { throw Self.wrongMAC }
    state = .open(scheme, level)
    let clear = try CommandAPDU(
      cla: command.cla & ~ClassByte.secureMessaging, ins: command.ins, p1: command.p1, p2: command.p2,
      data: data, expectedLength: command.expectedLength)
    unanswered = clear
    return clear
  }

  /// The response data with the protection that the level asks for.
  mutating func wrap(_ response: ResponseAPDU) throws -> Bytes {
    try refuseIfAborted()
    guard case .open(var scheme, let level) = state, level.contains(.responseMAC) else {
      return response.data
    }
    guard let command = unanswered else {
      throw Refusal(.conditionsNotSatisfied, "No command awaits an answer.")
    }
    let data = try scheme.seal(response, to: command, number: commandCount, level: level)
    state = .open(scheme, level)
    unanswered = nil
    return data
  }

  /// Counts an error that an applet threw, and so never wrapped, into SCP02's chain of R-MACs (E.4.5).
  mutating func account(for response: ResponseAPDU) throws {
    if case .open = state, unanswered != nil, !response.status.isNoError { _ = try wrap(response) }
  }

  var dataBlockSize: Int {
    get throws { try dataEncryption(for: []).key.algorithm.blockSize }
  }

  func decrypt(_ data: Bytes) throws -> Bytes {
    let (key, mode) = try dataEncryption(for: data)
    return try key.decrypt(data, mode)
  }

  func encrypt(_ data: Bytes) throws -> Bytes {
    let (key, mode) = try dataEncryption(for: data)
    return try key.encrypt(data, mode)
  }

  private static let wrongMAC = Refusal(.securityNotSatisfied, "The command's MAC is missing or wrong.")

  private func dataEncryption(for data: Bytes) throws -> (key: SymmetricKey, mode: SymmetricKey.Mode) {
    guard case .open(let scheme, _) = state else { throw Refusal(.conditionsNotSatisfied) }
    guard data.count.isMultiple(of: scheme.dataEncryption.key.algorithm.blockSize) else {
      throw Refusal(.wrongLength)
    }
    return scheme.dataEncryption
  }

  private func refuseIfAborted() throws {
    if case .aborted = state { throw Refusal(.securityNotSatisfied, "The secure channel was aborted.") }
  }
}

extension CommandAPDU {
  /// The header and Lc that a C-MAC covers, without the logical channel. `length` includes the MAC.
  func macHeader(length: Int) -> Bytes {
    [cla & 0xF0 | ClassByte.secureMessaging, ins, p1, p2] + length.bigEndianBytes(isExtended ? 3 : 1)
  }
}
