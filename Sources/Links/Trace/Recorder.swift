import FoundationEssentials
import ISO7816
import Masking
import Platform
import Support
import Synchronization

/// Writes a recording line by line, so that it survives a crash. The file is made when there is a first line.
package final class Recorder: Recording {
  private struct State {
    var file: FileDescriptor?
    var reader: String?
    var holdsSecrets = false
  }

  private static let start = "\(TraceFile.signature)\(TraceFile.version)\n# secrets: "

  package let isReplaying = false
  package let revision = HostRevision.current
  private let path: String
  private let keepsCardNumbers: Bool
  private let wording: @Sendable (any Remedy) -> String
  private let notice: @Sendable (String) -> Void
  private let state = Mutex(State())

  /// Throws if `path` is something that a recording must not replace.
  /// - Parameter wording: Gives the remedies in the failures that it stores.
  package init(
    path: String, keepsCardNumbers: Bool = false, wording: @escaping @Sendable (any Remedy) -> String,
    notice: @escaping @Sendable (String) -> Void
  ) throws(SeshellError) {
    self.wording = wording
    self.path = path
    self.keepsCardNumbers = keepsCardNumbers
    self.notice = notice
    if Files.exists(path) { try openFile().close() }
  }

  deinit { state.withLock { $0.file?.close() } }

  package func text(of error: any Error) -> String { SeshellError(error).message(wording: wording) }

  /// `card`, with all that passes over it recorded. A recording is of one reader, the first to be opened.
  package func record(_ card: any CardTransport, in reader: String, isField: Bool) throws -> any CardTransport
  {
    let recorded = state.withLock { state in
      if state.reader == nil { state.reader = reader }
      return state.reader
    }
    guard recorded == reader else {
      notice("\(reader) is not in the recording, which holds one reader.")
      return card
    }
    let prefix = isField ? "field " : ""
    try write("\(prefix)# card \(card.transmissionProtocol.rawValue) \(card.atr)")
    if !isField {
      let seconds = Int(Date().timeIntervalSince1970)
      try write("# host time \(seconds)\n# host revision \(revision.rawValue)")
    }
    return RecordingTransport(card: card, prefix: prefix, recorder: self)
  }

  package func value(_ kind: String, isSecret: Bool, live: () throws -> String) throws -> String {
    let value = try live()
    try write("# host \(kind) \(value)", isSecret: isSecret)
    return value
  }

  package func randomBytes(_ count: Int, live: () throws -> Bytes) throws -> Bytes {
    try Bytes(hex: value("random", isSecret: false) { try live().hex })
  }

  package func differs(_ reason: String) -> SeshellError { SeshellError(.internalError, reason) }

  /// Writes a command or an answer after `start`.
  fileprivate func write(_ start: String, _ bytes: Bytes, isSecret: Bool = false) throws {
    let masked = Redaction.maskingCardNumbers(in: bytes)
    guard masked != bytes else { return try write("\(start) \(bytes.hex)", isSecret: isSecret) }
    if keepsCardNumbers { return try write("\(start) \(bytes.hex)", isSecret: true) }
    try write("\(start) \(masked.hex)\n\(Redaction.cardNumberNote)", isSecret: isSecret)
  }

  fileprivate func write(_ line: String, isSecret: Bool = false) throws {
    try state.withLock { state in
      let file = try state.file ?? begin()
      state.file = file
      do throws(SystemError) {
        if isSecret, !state.holdsSecrets {
          try file.overwrite(Bytes("yes".utf8), at: Self.start.utf8.count)
          state.holdsSecrets = true
          notice(
            "The recording \(path) holds secrets, such as a PIN or encrypted keys or data. Share it with care."
          )
        }
        try Files.write(Bytes("\(line)\n".utf8), to: file)
      } catch {
        throw unwritable(because: error)
      }
    }
  }

  private func begin() throws -> FileDescriptor {
    let file = try openFile()
    do {
      try file.setMode(0o600)
      try file.removeContents()
      // The space after "no" leaves room for "yes".
      try Files.write(Bytes("\(Self.start)no \n".utf8), to: file)
    } catch {
      file.close()
      throw unwritable(because: error)
    }
    return file
  }

  /// Opens a new file, an empty one or an earlier recording, and changes nothing in it.
  private func openFile() throws(SeshellError) -> FileDescriptor {
    let file: FileDescriptor
    do {
      file = try FileDescriptor.open(path, .readWrite, .create(mode: 0o600), .nonBlocking)
    } catch {
      throw unwritable(because: error)
    }
    guard Self.isEmptyOrRecording(file) else {
      file.close()
      throw SeshellError(.invalidFile, "\(path) exists and is not a recording, so it was left alone.")
        .advising(TraceRemedy.recordElsewhere)
    }
    return file
  }

  private static func isEmptyOrRecording(_ file: FileDescriptor) -> Bool {
    let signature = Bytes(TraceFile.signature.utf8)
    guard let status = try? file.status(), status.isRegularFile,
      let head = try? file.read(upTo: signature.count)
    else { return false }
    return head.isEmpty || head == signature
  }

  private func unwritable(because cause: SystemError) -> SeshellError {
    SeshellError(
      .storageFailure, "Cannot write the recording \(path): \(cause). Check its folder and the free space.")
  }
}

private final class RecordingTransport: CardTransport {
  private let card: any CardTransport
  private let prefix: String
  private let recorder: Recorder

  init(card: any CardTransport, prefix: String, recorder: Recorder) {
    self.card = card
    self.prefix = prefix
    self.recorder = recorder
  }

  var name: String { card.name }
  var atr: ATR { card.atr }
  var transmissionProtocol: TransmissionProtocol { card.transmissionProtocol }
  var isPresent: Bool { card.isPresent }

  func transmit(_ command: Bytes) throws -> Bytes {
    let isSecret = Redaction.mayCarrySecret(Redaction.maskingCardNumbers(in: command))
    try recorder.write("\(prefix)>", command, isSecret: isSecret)
    let answer: Bytes
    do {
      answer = try card.transmit(command)
    } catch {
      // The link's failure matters more than the recording's.
      try? recorder.write("\(prefix)# failure \(recorder.text(of: error).printable)")
      throw error
    }
    do { try recorder.write("\(prefix)<", answer) } catch {
      throw SeshellError(error).withUnknownOutcome
    }
    return answer
  }

  func reset() throws {
    try card.reset()
    try recorder.write("\(prefix)# reset \(card.atr)")
  }

  func beginExclusive() throws { try card.beginExclusive() }
  func endExclusive() { card.endExclusive() }
}
