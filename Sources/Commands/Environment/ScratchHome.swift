import FoundationEssentials
import Glibc
import Support

/// Where a replay writes: an empty registry and a copy of the encrypted keystore, which go when it ends.
struct ScratchHome {
  let home: Home

  init(copying real: Home) throws {
    var template = Array("\(Settings.environment("TMPDIR") ?? "/tmp")/seshell-replay-XXXXXX".utf8CString)
    guard
      let path = template.withUnsafeMutableBufferPointer({
        $0.baseAddress.flatMap(mkdtemp).map { String(cString: $0) }
      })
    else {
      throw SeshellError(
        .storageFailure, "Cannot make a folder for the replay: \(Files.lastError). Set TMPDIR.")
    }
    home = try Home(path)
    guard Files.exists(real.keystore) else { return }
    do {
      try Data(contentsOf: URL(filePath: real.keystore)).write(to: URL(filePath: home.keystore))
    } catch {
      remove()
      throw SeshellError(
        .storageFailure, "Cannot copy \(real.keystore) for the replay. Check its permissions and TMPDIR.")
    }
  }

  func remove() { try? FileManager.default.removeItem(atPath: home.path) }
}
