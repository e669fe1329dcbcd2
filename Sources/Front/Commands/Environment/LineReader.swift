import Glibc
import Scripting
import Support

/// Reads lines as they arrive, without waiting for the end of the input.
struct LineReader {
  private let descriptor: Int32
  private var pending = Bytes()[...]
  private var isClosed = false
  /// The bytes in the latest line and in those that it continues.
  private var commandSize = 0
  /// The number of lines returned.
  private(set) var count = 0

  init(descriptor: Int32) { self.descriptor = descriptor }

  var isAtEnd: Bool { isClosed && pending.isEmpty }

  /// The next line without its ending, or `nil` at the end. After an error nothing more is read.
  /// Lines that are `continuing` a command share its limit of size.
  mutating func next(continuing: Bool = false) throws(SeshellError) -> String? {
    do throws(SeshellError) {
      guard let line = try nextBytes() else { return nil }
      count += 1
      commandSize = (continuing ? commandSize + 1 : 0) + line.count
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
      return try String(
        fileContents: line.last == 0x0D ? line.dropLast() : line, name: "Line \(count) of standard input")
    } catch {
      isClosed = true
      pending = []
      throw error
    }
  }

  private mutating func nextBytes() throws(SeshellError) -> Bytes? {
    var searched = 0
    while true {
      if let end = pending.dropFirst(searched).firstIndex(of: 0x0A) ?? (isClosed ? pending.endIndex : nil) {
        defer { pending = pending[end...].dropFirst() }
        return pending.isEmpty ? nil : Bytes(pending[..<end])
      }
      guard pending.count <= Script.sizeLimit else {
        throw SeshellError(.invalidFile, "A line of standard input is longer than \(Script.sizeLimit) bytes.")
      }
      searched = pending.count
      var chunk = Bytes(repeating: 0, count: 16384)
      let received = Interrupt.isPending ? 0 : read(descriptor, &chunk, chunk.count)
      guard !Interrupt.isPending else { throw SeshellError(.cancelled, "A signal stopped the run.") }
      guard received >= 0 || errno == EINTR else {
        throw SeshellError(.invalidFile, "Cannot read standard input: \(Files.lastError).")
      }
      isClosed = received == 0
      pending += chunk.prefix(max(received, 0))
    }
  }
}
