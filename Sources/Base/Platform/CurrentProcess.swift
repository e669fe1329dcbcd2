internal import Glibc

/// The running program and its place in the system.
package enum CurrentProcess {
  package static var identifier: Int { Int(getpid()) }

  /// The program's own file, behind any links. `nil` if the system does not tell.
  package static var executablePath: String? {
    var path = [CChar](repeating: 0, count: Int(PATH_MAX) + 1)
    guard readlink("/proc/self/exe", &path, Int(PATH_MAX)) > 0 else { return nil }
    return String(terminated: path)
  }

  /// `nil` if the folder has been deleted.
  package static var workingFolder: String? {
    guard let path = getcwd(nil, 0) else { return nil }
    defer { free(path) }
    return String(cString: path)
  }

  package static var hostName: String {
    var name = [CChar](repeating: 0, count: 256)
    gethostname(&name, name.count - 1)
    return String(terminated: name)
  }

  /// Fills the place of each standard stream that is closed with a file that is empty and takes no writes.
  /// Otherwise the next file to be opened would take that place, and get what was meant for the stream.
  package static func reserveStandardStreams() {
    for descriptor in STDIN_FILENO...STDERR_FILENO where fcntl(descriptor, F_GETFD) < 0 {
      _ = open("/dev/null", O_RDONLY)
    }
  }

  /// Has C libraries read and write text in the encoding of the user's locale.
  package static func adoptUserEncoding() { setlocale(LC_CTYPE, "") }

  /// Ends the process without the clean-up that C libraries have registered, and without flushing their streams.
  package static func exitImmediately(code: Int32) -> Never { _exit(code) }
}
