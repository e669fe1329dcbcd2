import ISO7816

extension StatusWord {
  /// A package imports what the card lacks.
  static let importNotAvailable = StatusWord(0x6438)
  /// An applet could not save its data for an upgrade.
  static let savingFailed = StatusWord(0x6400)
  /// All that a card says when an applet fails.
  static let noPreciseDiagnosis = StatusWord(0x6F00)
}

/// A command that the card turns down.
package struct Refusal: Error {
  package let status: StatusWord
  /// What a physical card could not tell, such as the name of a missing package. Never holds a secret.
  package let reason: String?

  package init(_ status: StatusWord, _ reason: String? = nil) {
    self.status = status
    self.reason = reason
  }
}

/// Bytecode that a verifier would have rejected, or that passed a limit. No handler can catch it.
struct Fault: TracedError {
  let reason: String
  var trace = CallTrace()

  init(_ reason: String) { self.reason = reason }

  static let wrongType = Fault("a value has the wrong type")
  static let stepLimit = Fault("the step limit was reached")
  static let stackOverflow = Fault("the stack overflowed")

  var diagnostic: String {
    guard let origin = trace.origin else { return "The applet was stopped: \(reason)." }
    return "The applet was stopped: \(reason), \(origin)."
  }
}

/// The power went, as `VirtualMachine.writesUntilPowerCut` asked. Persistent memory is as a card would find it at
/// the next power-up, with any open transaction undone; the machine must not run again.
package struct PowerCut: TracedError {
  var trace = CallTrace()
}

/// A Java exception on its way to a handler.
struct JavaException: TracedError {
  enum APDUReason: UInt16 {
    case illegalUse = 1
    case bufferBounds = 2
    case badLength = 3
  }

  enum SystemReason: UInt16 {
    case illegalValue = 1
    case noTransientSpace = 2
    case illegalTransient = 3
    case illegalAID = 4
    case noResource = 5
    case illegalUse = 6
  }

  enum TransactionReason: UInt16 {
    case inProgress = 1
    case notInProgress = 2
    case bufferFull = 3
  }

  enum CryptoReason: UInt16 {
    case illegalValue = 1
    case uninitializedKey = 2
    case noSuchAlgorithm = 3
    case invalidInit = 4
    case illegalUse = 5
  }

  let type: JavaClass
  var reason: UInt16
  /// The object thrown, or 0 for the system's own instance of `type`.
  let object: Handle
  var trace = CallTrace()

  init(_ type: JavaClass, reason: UInt16 = 0, object: Handle = 0) {
    self.type = type
    self.reason = reason
    self.object = object
  }

  static var nullPointer: Self { Self(API.nullPointerException) }
  static var outOfBounds: Self { Self(API.arrayIndexOutOfBoundsException) }
  static var security: Self { Self(API.securityException) }
  static func iso(_ status: StatusWord) -> Self { Self(API.isoException, reason: status.value) }
  static func apdu(_ reason: APDUReason) -> Self { Self(API.apduException, reason: reason.rawValue) }
  static func system(_ reason: SystemReason) -> Self { Self(API.systemException, reason: reason.rawValue) }
  static func crypto(_ reason: CryptoReason) -> Self { Self(API.cryptoException, reason: reason.rawValue) }
  static func transaction(_ reason: TransactionReason) -> Self {
    Self(API.transactionException, reason: reason.rawValue)
  }

  /// The status word, if this is an `ISOException`.
  var status: StatusWord? { type.isAssignable(to: API.isoException) ? StatusWord(reason) : nil }

  var isOutOfMemory: Bool {
    type === API.systemException && [.noResource, .noTransientSpace].contains(SystemReason(rawValue: reason))
  }

  var diagnostic: String {
    var text = "Uncaught \(type.name)"
    if type.hasReason { text += " with reason \(reason.hex)" }
    if let origin = trace.origin { text += " \(origin)" }
    return text + "."
  }
}
