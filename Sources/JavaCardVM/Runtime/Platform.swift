import CAPFile
import ISO7816

/// The card that the machine stands in for. A real one lacks part of what the machine can do; the gaps are
/// those in JCAlgTest's results for a J3H145 and a J3R180. The raw value is stored.
package enum Platform: Int, Sendable {
  case generic, jcop3, jcop4

  /// `RandomData`'s algorithms from 3 up came with Java Card 3.0.5.
  var randomAlgorithms: [UInt8] { self == .jcop3 ? [1, 2] : [1, 2, 3, 5, 6] }

  var hasTransientEllipticKeys: Bool { self != .jcop3 }

  /// Refuses a package that was built for a later Java Card, which the version of `javacard.framework` tells.
  func checkVersion(of file: CAPFile) throws {
    guard self != .generic else { return }
    let (minor, name): (UInt8, String) = self == .jcop3 ? (5, "3.0.4") : (6, "3.0.5")
    if file.imports.contains(where: { $0.aid == API.Package.framework.aid && $0.version.minor > minor }) {
      throw Refusal(StatusWord(0x6438), "The card has Java Card \(name). Build the package for that version.")
    }
  }
}
