import CardManagement
import Credentials
import Glibc
import GlobalPlatform
import ISO7816
import PCSC
import Scripting
import Support
import Trace

/// The options that every command takes.
struct Settings: Sendable {
  /// Only `batch` takes more than one.
  var readers = environment("SESHELL_READER").map { [$0] } ?? []
  var home = environment("SESHELL_HOME")
  var passphraseFile: String?
  var transmissionProtocol: TransmissionProtocol?
  var timeout = PCSCTransport.defaultTimeout
  var policy = CredentialSession.Policy.standard
  var isClockManual = false
  var access = AccessOptions.forCommandLine
  var printsJSON = false
  var traces = false
  var showsSecrets = false
  var traceFilter: @Sendable (String) -> String = { $0 }
  var recordingPath: String?
  /// What `--record` or `replay:FILE` opened.
  var recording: (any Recording)?
  var consents = false
  var irreversibleCard: String?

  /// Options that hold for the whole run.
  static let startOptions: [Signature.Option] = [
    .init(
      "reader", "R...",
      "A PC/SC reader by name, part of it or index, virtual[:NAME], replay:FILE or, for `batch`, hopper:NAME; also SESHELL_READER"
    ),
    .init(
      "home", "DIR",
      "The folder for the keystore, registry, added bundles and virtual cards; also SESHELL_HOME"),
    .init("passphrase-file", "FILE", "A file whose first line unlocks the keystore; also SESHELL_PASSPHRASE"),
    .init("record", "FILE", "Write the exchange with the card to a file that replay:FILE plays back"),
    .init("protocol", "T=0|T=1", "The transmission protocol to use"),
    .init("timeout", "SECONDS", "The longest wait for one answer from a reader or a token; 300 by default"),
    .init("policy", "standard|apple", "With apple, 15 seconds without an APDU in wired mode end the session"),
    .init("clock", "system|manual", "With manual, time passes only through `wait`"),
  ]

  /// Options that can also be given to one command at the prompt or in a script.
  static let commandOptions: [Signature.Option] = [
    Option.text(
      "keys", "LABEL",
      "The card's key set, or @test; :emv, :visa2 or :kdf3 after it diversifies. By default, what is remembered"
    ).declaring { effects, keys in effects.openingKeys = keys }.syntax,
    .init("key-version", "HEX", "The version of the card's key set; by default the card chooses"),
    .init("sd", "AID", "The security domain, if it is not the issuer's usual one"),
    .init("level", "HEX", "The security level; by default the best that the card offers"),
    .init(
      "block-size", "BYTES",
      "The largest data field to send, 64 to 255, for a card that takes less than it says"),
    .init("scp-i", "HEX", "The i parameter of SCP01 or SCP02; 05 and 55 by default"),
    .init("scp03-counter", "all|data", "Which commands advance SCP03's encryption counter; all by default"),
    .init(
      "scp11", "a|b",
      "Open SCP11 instead; for a, --keys is the host's EC key, then any intermediate CAs, with commas"),
    .init("trust", "LABEL", "For SCP11: the card's public key, or the certificate of its CA"),
    .init("force", nil, "Authenticate although that has failed three times in a row on this card"),
    .init("json", nil, "Print one JSON object for each command"),
    .init("trace", nil, "Print each APDU on standard error, with secrets masked"),
    .init("show-secrets", nil, "Mask nothing in --trace, --record and `decode`"),
    Option.flag("yes", "Consent to deleting, replacing keys and presenting a credential")
      .declaring { effects, _ in effects.isConsented = true }.syntax,
    .init("irreversible", "CARD-ID", "Consent to a step that cannot be undone for that card"),
  ]

  var reader: String? { readers.first }

  /// An environment variable; an empty one counts as unset.
  static func environment(_ name: String) -> String? {
    getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
  }

  mutating func apply(_ options: [String: String]) throws(SeshellError) {
    for (name, value) in options {
      do { try apply(name, value) } catch { throw error.at("--\(name)") }
    }
  }

  private mutating func apply(_ name: String, _ value: String) throws(SeshellError) {
    func require<Value>(_ parsed: Value?, _ expected: String) throws(SeshellError) -> Value {
      guard let parsed, !value.isEmpty else { throw SeshellError(.invalidInput, "Expected \(expected).") }
      return parsed
    }
    switch name {
    case "reader": readers = [try require(value, "a reader")]
    case "home": home = try require(value, "a folder")
    case "passphrase-file": passphraseFile = try require(value, "a file")
    case "protocol": transmissionProtocol = try TransmissionProtocol(parsing: value)
    case "timeout":
      timeout = try require(
        Double(value).flatMap { (0.01...86400).contains($0) ? $0 : nil }, "0.01 to 86400 seconds")
    case "policy":
      policy = try require(CredentialSession.Policy(rawValue: value.lowercased()), "standard or apple")
    case "clock":
      isClockManual = try require(["system": false, "manual": true][value.lowercased()], "system or manual")
    case "keys": access.keys = try require(value, "a key set's label")
    case "key-version": access.channel.keyVersion = try require(UInt8(value, radix: 16), "one byte in hex")
    case "sd": access.domain = try AID(hex: value)
    case "level": access.channel.level = try SecurityLevel(parsing: value)
    case "block-size":
      access.channel.blockSize = try require(
        Int(value).flatMap { (64...255).contains($0) ? $0 : nil }, "64 to 255")
    case "scp-i":
      // The other bits ask for one base key, a MAC over the unmodified APDU, or implicit initiation.
      access.channel.implementation = try require(
        UInt8(value, radix: 16).flatMap { $0 & 0x8F == 0x05 ? $0 : nil }, "05, 15, 25, 35, 45, 55, 65 or 75")
    case "scp03-counter":
      access.channel.countsOnlyData = try require(["all": false, "data": true][value], "all or data")
    case "scp11":
      access.scp11 = try require(AccessOptions.SCP11Variant(rawValue: value.lowercased()), "a or b")
    case "trust": access.trust = try require(value, "a key's label")
    case "force": access.isForced = true
    case "json": printsJSON = true
    case "trace": traces = true
    case "show-secrets": showsSecrets = true
    case "record": recordingPath = try require(value, "a file")
    case "yes": consents = true
    case "irreversible": irreversibleCard = value
    default: break
    }
  }
}

extension TransmissionProtocol {
  init(parsing text: String) throws(SeshellError) {
    switch text.uppercased() {
    case "T=0", "T0", "0": self = .t0
    case "T=1", "T1", "1": self = .t1
    default: throw SeshellError(.invalidInput, "The protocol is T=0 or T=1.")
    }
  }
}
