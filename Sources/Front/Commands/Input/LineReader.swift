import Platform
import Scripting
import Support

/// Reads lines as they arrive, without waiting for the end of the input.
struct LineReader {
  private let file: FileDescriptor
  private var pending = Bytes()[...]
  private var isClosed = false
  /// The bytes in the latest line and in those that it continues.
  private var commandSize = 0
  /// The number of lines returned.
  private(set) var count = 0

  init(_ file: FileDescriptor) { self.file = file }

  var isAtEnd: Bool { isClosed && pending.isEmpty }

  /// The next line without its ending, or `nil` at the end. After an error nothing more is read.
  /// Lines that are `continuing` a command share its limit of size.
  mutating func next(continuing: Bool = false) throws(SeshellError) -> String? {
    do throws(SeshellError) {
      guard let line = try nextBytes() else { return nil }
      count += 1
      commandSize = continuing ? commandSize + 1 + line.count : line.count
      guard commandSize <= Script.sizeLimit else {
        throw SeshellError(
          .invalidFile,
          "At line \(count), a command on standard input is longer than \(Script.sizeLimit) bytes. "
            + "Look for a missing }, or split the block.")
      }
      guard !line.contains(0) else {
        throw SeshellError(
          .invalidFile, "Standard input is not UTF-8. Convert it, or give the file to `run`.")
      }
      let contents = line.last == UInt8(ascii: "\r") ? line.dropLast() : line
      return try String(fileContents: contents, name: "Line \(count) of standard input")
    } catch {
      isClosed = true
      pending = []
      throw error
    }
  }

  private mutating func nextBytes() throws(SeshellError) -> Bytes? {
    var searched = 0
    while true {
      if let end = pending.dropFirst(searched).firstIndex(of: UInt8(ascii: "\n")) {
        defer { pending = pending[(end + 1)...] }
        return Bytes(pending[..<end])
      }
      if isClosed {
        defer { pending = [] }
        return pending.isEmpty ? nil : Bytes(pending)
      }
      guard pending.count <= Script.sizeLimit else {
        throw SeshellError(.invalidFile, "A line of standard input is longer than \(Script.sizeLimit) bytes.")
      }
      searched = pending.count
      try readMore()
    }
  }

  private mutating func readMore() throws(SeshellError) {
    let stopped = SeshellError(.cancelled, "A signal stopped the run.")
    guard !Interrupt.isPending else { throw stopped }
    let outcome = Result { () throws(SystemError) in try file.read(upTo: 16384) }
    guard !Interrupt.isPending else { throw stopped }
    switch outcome {
    case .success(let chunk):
      isClosed = chunk.isEmpty
      pending += chunk
    case .failure(.interrupted): break
    case .failure(let error): throw SeshellError(.invalidFile, "Cannot read standard input: \(error).")
    }
  }
}
