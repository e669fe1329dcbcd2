import Credentials
import Support

/// The languages that `run` reads.
enum ScriptFormat: String {
  case sesh, scriptor, gpshell

  /// `plainHex` decides for a file of APDUs alone, which both scriptor and seshell can read.
  init(detectedIn source: String, path: String, plainHex: () throws -> ScriptFormat) rethrows {
    if path.hasSuffix(".sesh") {
      self = .sesh
    } else if GPShellScript.isRecognized(in: source) {
      self = .gpshell
    } else if (try? ScriptorScript(source, path: path))?.sendsCommands == true {
      self = try plainHex()
    } else {
      self = .sesh
    }
  }
}

extension Workspace {
  /// seshell's APDUs need wired or raw mode, and scriptor's would escape wired mode's guard; raw mode suits both.
  func formatOfPlainHex(_ path: String) throws -> ScriptFormat {
    try withSession { core in
      guard !core.isRaw else {
        throw SeshellError(
          .invalidInput,
          "\(path) holds only APDUs, so it could be seshell's, which stops at an error status, or scriptor's, "
            + "which goes on. Add --format sesh or --format scriptor.")
      }
      if case .wired = core.state { return .sesh }
      return .scriptor
    }
  }
}

extension String {
  /// The lines, numbered from 1.
  var numberedLines: [(number: Int, text: String)] {
    utf8.split(separator: 0x0A, omittingEmptySubsequences: false).enumerated().map {
      ($0 + 1, String(decoding: $1, as: UTF8.self))
    }
  }
}
