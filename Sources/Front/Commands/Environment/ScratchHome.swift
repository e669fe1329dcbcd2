import FoundationEssentials
import Glibc
import Support

/// Where a replay or a rehearsal writes: an empty registry and a copy of the encrypted keystore, which go when it
/// ends.
struct ScratchHome {
  let home: Home

  /// With `nil`, it starts with no keystore.
  init(copying real: Home?) throws {
    var template = Array("\(Settings.environment("TMPDIR") ?? "/tmp")/seshell-scratch-XXXXXX".utf8CString)
    guard
      let path = template.withUnsafeMutableBufferPointer({
        $0.baseAddress.flatMap(mkdtemp).map { String(cString: $0) }
      })
    else {
      throw SeshellError(
        .storageFailure, "Cannot make a temporary folder: \(Files.lastError). Set TMPDIR.")
    }
    home = try Home(path)
    guard let real, Files.exists(real.keystore) else { return }
    do {
      try Data(contentsOf: URL(filePath: real.keystore)).write(to: URL(filePath: home.keystore))
    } catch {
      remove()
      throw SeshellError(
        .storageFailure,
        "Cannot copy \(real.keystore) to a temporary folder. Check its permissions and TMPDIR.")
    }
  }

  func remove() { try? FileManager.default.removeItem(atPath: home.path) }
}
