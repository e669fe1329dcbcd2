import Glibc

/// File access whose errors name the path, the cause and the next step.
package enum Files {
  /// The system's text for the current `errno`.
  package static var lastError: String { String(cString: strerror(errno)) }

  package static func exists(_ path: String) -> Bool { access(path, F_OK) == 0 }

  /// The folder that holds `path`.
  package static func parent(of path: String) -> String {
    guard let slash = path.lastIndex(of: "/") else { return "." }
    return slash == path.startIndex ? "/" : String(path[..<slash])
  }

  /// The whole file. Reading stops as soon as it passes `limit` bytes, so a device cannot hang it.
  package static func read(_ path: String, limit: Int) throws(SeshellError) -> Bytes {
    let descriptor = open(path, O_RDONLY | O_CLOEXEC)
    guard descriptor >= 0 else {
      throw SeshellError(.invalidFile, "Cannot open \(path): \(lastError). Check the path.")
    }
    defer { close(descriptor) }
    return try read(descriptor: descriptor, name: path, limit: limit)
  }

  /// Everything up to the end of an open file, such as standard input.
  package static func read(descriptor: Int32, name: String, limit: Int) throws(SeshellError) -> Bytes {
    var contents = Bytes()
    var chunk = Bytes(repeating: 0, count: 16384)
    while true {
      let count = Glibc.read(descriptor, &chunk, chunk.count)
      if count == 0 { return contents }
      if count < 0 {
        try Interrupt.check()
        if errno == EINTR { continue }
        throw SeshellError(.invalidFile, "Cannot read \(name): \(lastError). Check the path.")
      }
      contents += chunk[..<count]
      guard contents.count <= limit else {
        throw SeshellError(
          .invalidFile, "\(name) is larger than the limit of \(limit) bytes. Check that it is the right file."
        )
      }
    }
  }

  /// Writes all of `bytes`; false, with `errno` set, if the file takes no more.
  @discardableResult
  package static func write(_ bytes: Bytes, toDescriptor descriptor: Int32) -> Bool {
    var rest = bytes[...]
    while !rest.isEmpty {
      var part = rest
      // A pipe that nobody reads must not keep a program alive that was asked to end.
      if Interrupt.isTerminating {
        guard hasRoom(descriptor) else { return false }
        part = rest.prefix(Int(PIPE_BUF))
      }
      let count = part.withUnsafeBytes { Glibc.write(descriptor, $0.baseAddress, $0.count) }
      if count < 0 && errno != EINTR { return false }
      rest = rest.dropFirst(max(count, 0))
    }
    return true
  }

  /// Waits briefly until `PIPE_BUF` bytes can be written without blocking; false, with `errno` set, if not.
  private static func hasRoom(_ descriptor: Int32) -> Bool {
    var request = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
    if poll(&request, 1, 2000) > 0 { return true }
    errno = ECANCELED
    return false
  }

  /// Writes a file whole or not at all, and durably. A link to a file stays, and its target is replaced.
  package static func replace(_ path: String, with contents: Bytes, mode: mode_t) throws(SeshellError) {
    var failure: SeshellError {
      SeshellError(
        .storageFailure, "Cannot write \(path): \(lastError). Check its folder and the free space.")
    }
    let resolved = realpath(path, nil)
    defer { free(resolved) }
    let target = resolved.map { String(cString: $0) } ?? path
    var template = Array((target + ".XXXXXX").utf8CString)
    let descriptor = mkstemp(&template)
    guard descriptor >= 0 else { throw failure }
    defer { close(descriptor) }
    guard write(contents, toDescriptor: descriptor), fsync(descriptor) == 0, rename(template, target) == 0
    else {
      let error = failure
      unlink(template)
      throw error
    }
    // The FAT of a memory stick has no modes, which is no reason to go without the file.
    fchmod(descriptor, mode)
    // The new name survives a power cut only once its folder is written too.
    let folder = open(parent(of: target), O_RDONLY | O_CLOEXEC)
    guard folder >= 0 else { return }
    fsync(folder)
    close(folder)
  }

  /// Creates a folder and its missing parents, private to the user.
  package static func makeFolder(_ path: String) throws(SeshellError) {
    if exists(path) { return }
    if parent(of: path) != path { try makeFolder(parent(of: path)) }
    guard mkdir(path, 0o700) == 0 || errno == EEXIST else {
      throw SeshellError(
        .storageFailure, "Cannot create \(path): \(lastError). Choose a writable folder with --home.")
    }
  }

  /// The names in a folder, sorted, without hidden ones. A missing folder is empty.
  package static func names(in folder: String) -> [String] {
    guard let handle = opendir(folder) else { return [] }
    defer { closedir(handle) }
    var names: [String] = []
    while let entry = readdir(handle) {
      let length = Int(entry.pointee.d_reclen)
      let record = UnsafeRawBufferPointer(start: entry, count: length)
      let name = record.dropFirst(MemoryLayout<dirent>.offset(of: \.d_name) ?? length).prefix { $0 != 0 }
      names.append(String(decoding: name, as: UTF8.self))
    }
    return names.filter { !$0.hasPrefix(".") }.sorted()
  }
}
