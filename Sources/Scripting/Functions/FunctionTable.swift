import Cryptography
import FoundationEssentials
import Keystore
import Support
import Trace

/// A function that expressions can call.
package struct Function {
  let name: String
  /// The parameters' names; one in brackets is optional.
  private let parameters: [String]
  package let summary: String
  /// It is called only with a legal number of arguments.
  fileprivate let body: ([Value]) throws -> Value

  package init(
    _ name: String, _ parameters: [String], _ summary: String, body: @escaping ([Value]) throws -> Value
  ) {
    self.name = name
    self.parameters = parameters
    self.summary = summary
    self.body = body
  }

  package var usage: String { "\(name)(\(parameters.joined(separator: ", ")))" }

  fileprivate var arity: ClosedRange<Int> { parameters.count { !$0.hasPrefix("[") }...parameters.count }
}

/// Every function of the script language.
package struct FunctionTable {
  package let all: [Function]
  private let keystore: Keystore
  private let tape: (any Tape)?
  /// The functions that read the keystore or the registry.
  let storedNames: Set<String>

  /// `notice` is told when an issuer key was generated. `lookups` are a higher module's functions.
  package init(
    keystore: Keystore, randomness: Randomness, now: @escaping () -> Date, notice: @escaping (String) -> Void,
    tape: (any Tape)? = nil, lookups: [Function] = []
  ) {
    let issuer = Issuer(keystore: keystore, now: now, notice: notice)
    self.keystore = keystore
    self.tape = tape
    let stored = KeyFunctions.stored(in: keystore, issuer: issuer, now: now) + lookups
    storedNames = Set(stored.map(\.name))
    all =
      ByteFunctions.all(randomness: randomness) + KeyFunctions.symmetric + KeyFunctions.asymmetric
      + EMVFunctions.all(now: now) + stored
  }

  /// Whether the user's passphrase was checked since this was last asked. A replay gives the recorded answer.
  package func takeUserVerification() throws -> Bool {
    let live = { String(keystore.takeUserVerification()) }
    return try (tape?.value("verified", isSecret: false, live: live) ?? live()) == "true"
  }

  /// The result of a statement's use of a key, which a recording keeps as it does a function's.
  func recorded(_ name: String, _ arguments: [Value], live: () throws -> Value) throws -> Value {
    try tape.map { try RecordedCall(name: name, arguments: arguments).result(on: $0, live: live) } ?? live()
  }

  func function(_ name: String, argumentCount: Int) throws(SeshellError) -> Function {
    guard let function = all.first(where: { $0.name == name }) else {
      throw SeshellError(.invalidInput, "There is no function \(name). `help functions` lists them.")
    }
    guard function.arity.contains(argumentCount) else {
      throw SeshellError(
        .invalidInput, "\(name) cannot take \(argumentCount) arguments. Write \(function.usage).")
    }
    return function
  }

  func call(_ name: String, _ arguments: [Value]) throws -> Value {
    let function = try function(name, argumentCount: arguments.count)
    do {
      guard let tape,
        storedNames.contains(name) || arguments.contains(where: { if case .key = $0 { true } else { false } })
      else { return try function.body(arguments) }
      return try RecordedCall(name: name, arguments: arguments).result(on: tape) {
        try function.body(arguments)
      }
    } catch let error as SeshellError where error.code == .invalidInput || error.code == .scriptFailed {
      // The value often came from the card, so this is no usage error that promises nothing was sent.
      throw SeshellError(.scriptFailed, error.message).at(function.usage)
    }
  }
}
