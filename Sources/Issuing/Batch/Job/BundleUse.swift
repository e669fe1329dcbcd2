import Bundles
import FoundationEssentials
import Support

/// A bundle that a batch's script provisions, or whose scripts it runs.
struct BundleUse: Sendable {
  /// Enough to tell one version of a file from another.
  private static let digestSize = 8

  let bundle: AppletBundle
  /// The start of each file's SHA-256, in hex, by the file's name.
  let digests: [String: String]
  /// Those of its scripts that the batch may run.
  var scripts: Set<BundleScript> = []
  /// False where the script does not show which of several bundles a command speaks to.
  var isCertain = false

  init(_ bundle: AppletBundle) throws {
    self.bundle = bundle
    digests = try bundle.digests().mapValues { $0.prefix(Self.digestSize).hex }
  }

  var configuration: UUID { bundle.manifest.configuration }
}
