import Credentials
import ISO7816
import Scripting
import Support
import Workspace

/// The options that hold for a whole run.
enum StartOptions {
  static let reader = Option.reader(
    "reader", placeholder: "R",
    "A PC/SC reader by name, part of it or index, virtual[:NAME], replay:FILE or, for `batch`, hopper:NAME; "
      + "also SESHELL_READER"
  ).nonEmpty.repeating
  static let home = Option.folder(
    "home", "The folder for the keystore, registry, added bundles and virtual cards; also SESHELL_HOME"
  ).nonEmpty
  static let passphraseFile = Option.file(
    "passphrase-file", "A file whose first line unlocks the keystore; also SESHELL_PASSPHRASE"
  ).nonEmpty
  static let record = Option.file(
    "record", "Write the exchange with the card to a file that replay:FILE plays back"
  ).nonEmpty
  static let transmissionProtocol = Option.transmissionProtocol("The transmission protocol to use")
  static let timeout = Option<Double>(
    "timeout", "SECONDS", "The longest wait for one answer from a reader or a token; 300 by default",
    takes: "0.01 to 86400 seconds"
  ) { text in
    guard let seconds = Double(text), (0.01...86400).contains(seconds) else { return nil }
    return seconds
  }
  static let policy = Option.choice(
    "policy", among: [CredentialSession.Policy.standard, .apple],
    "With apple, 15 seconds without an APDU in wired mode end the session")
  static let manualClock = Option.choice(
    "clock", among: [("system", false), ("manual", true)], "With manual, time passes only through `wait`")

  static let all: [any AnyOption] = [
    reader, home, passphraseFile, record, transmissionProtocol, timeout, policy, manualClock,
  ]

  /// The default settings, with what the program's arguments say.
  static func settings(from invocation: Invocation) throws(SeshellError) -> Settings {
    var settings = Settings()
    if invocation.has(reader) { settings.readers = try invocation.all(reader) }
    if let folder = try invocation[home] { settings.home = folder }
    if let seconds = try invocation[timeout] { settings.timeout = seconds }
    if let policy = try invocation[policy] { settings.policy = policy }
    settings.recordingPath = try invocation[record]
    settings.transmissionProtocol = try invocation[transmissionProtocol]
    settings.isClockManual = try invocation[manualClock] ?? false
    if let replayed = ReaderChoice.replayPath(in: settings.reader), replayed.isEmpty || invocation.has(record)
    {
      throw SeshellError(.invalidInput, "Write --reader replay:FILE, with a file and without --record.")
    }
    return settings
  }
}
