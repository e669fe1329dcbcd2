import FoundationEssentials
import Platform
import Support

/// Where a replay or a rehearsal writes: an empty registry and a copy of the encrypted keystore, which go when it
/// ends.
package struct ScratchHome {
  package let home: Home

  /// With `nil`, it starts with no keystore.
  package init(copying real: Home?) throws {
    let folder = EnvironmentVariables.nonEmptyValue(of: "TMPDIR") ?? "/tmp"
    do {
      home = try Home(FileSystem.createUniqueFolder(prefix: folder + "/seshell-scratch-"))
    } catch {
      throw SeshellError(.storageFailure, "Cannot make a temporary folder: \(error). Set TMPDIR.")
    }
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

  package func remove() { try? FileManager.default.removeItem(atPath: home.path) }
}
