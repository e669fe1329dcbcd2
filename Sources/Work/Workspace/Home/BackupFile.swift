import Cryptography
import Platform
import Support

/// The file that holds a home: named parts, and then a hash over them all. docs/formats.md gives the layout.
///
/// It is written and read a part at a time, so a home of any size takes the same memory.
package enum BackupFile {
  static let partSize = 1 << 20
  private static let magic = Bytes("seshell home backup\n".utf8)
  private static let version = 1
  private static let hashSize = 32

  /// Whether a file starts as a backup does.
  package static func isBackup(_ path: String) -> Bool {
    guard let file = try? Files.open(path) else { return false }
    defer { file.close() }
    return (try? Files.read(magic.count, from: file, name: path)) == magic
  }

  private static func framing(name: Bytes, contents: Bytes) -> Bytes {
    name.count.bigEndianBytes(2) + name + contents.count.bigEndianBytes(4) + contents
  }

  struct Writer {
    private let file: FileDescriptor
    private var hash = Bytes()

    init(to file: FileDescriptor) throws {
      self.file = file
      try Files.write(magic + version.bigEndianBytes(2), to: file)
    }

    /// Parts that follow one another under one name are one file.
    mutating func add(_ contents: Bytes, to name: String) throws {
      let part = framing(name: Bytes(name.utf8), contents: contents)
      hash = try Digest.sha256.hash(hash + part)
      try Files.write(part, to: file)
    }

    func finish() throws {
      try Files.write(0.bigEndianBytes(2) + hash, to: file)
    }
  }

  struct Reader {
    private let file: FileDescriptor
    private let path: String
    private var hash = Bytes()

    init(from file: FileDescriptor, path: String) throws {
      self.file = file
      self.path = path
      guard try Files.read(magic.count, from: file, name: path) == magic else {
        throw SeshellError(.invalidFile, "\(path) is not a backup of a home.")
          .advising(WorkspaceRemedy.chooseHomeBackup)
      }
      let found = try number(ofSize: 2)
      guard found == version else {
        throw SeshellError(
          .invalidFile,
          "The backup \(path) has format version \(found), and this release reads \(version). Upgrade seshell."
        )
      }
    }

    /// `nil` at the end. Only then is it known that the earlier parts are undamaged.
    mutating func next() throws -> (name: String, contents: Bytes)? {
      let name = try bytes(number(ofSize: 2))
      guard !name.isEmpty else {
        guard try bytes(hashSize) == hash else { throw damaged("its hash does not match") }
        guard try Files.read(1, from: file, name: path).isEmpty else {
          throw damaged("it goes on after its end")
        }
        return nil
      }
      let size = try number(ofSize: 4)
      guard size <= partSize else { throw damaged("a part is longer than \(partSize) bytes") }
      let contents = try bytes(size)
      hash = try Digest.sha256.hash(hash + framing(name: name, contents: contents))
      return (String(decoding: name, as: UTF8.self), contents)
    }

    func damaged(_ reason: String) -> SeshellError {
      SeshellError(
        .invalidFile, "The backup \(path) is damaged: \(reason). Nothing was restored; use another copy.")
    }

    private func number(ofSize size: Int) throws -> Int { Int(try bytes(size).bigEndianValue) }

    private func bytes(_ count: Int) throws -> Bytes {
      let bytes = try Files.read(count, from: file, name: path)
      guard bytes.count == count else { throw damaged("it is cut short") }
      return bytes
    }
  }
}
