import GlobalPlatform
import ISO7816
import Scripting
import Support

/// How every listing of a card's content shows an entry.
extension RegistryEntry {
  package var json: JSON {
    .object([
      "aid": .text(aid.description),
      "state": .text(lifeCycleName),
      "privileges": .texts(privileges.names),
      "loadFile": .optional(loadFile?.description),
      "version": .optional(versionText),
      "domain": .optional(domain?.description),
      "modules": .texts(modules),
      "unreadable": .optional(unreadable.isEmpty ? nil : unreadable.hex),
    ])
  }

  /// All but its AID and its state, in a line.
  /// - Parameter lister: The domain that listed it, which goes without saying.
  package func details(listedBy lister: AID?) -> String {
    var parts: [String] = []
    if let loadFile {
      parts.append("from \(loadFile)")
    } else if let versionText {
      parts.append("version \(versionText)")
    }
    if let domain, domain != lister { parts.append("in \(domain)") }
    parts += modules.map { module in "module \(module)" }
    parts += privileges.names
    if !unreadable.isEmpty { parts.append("unreadable \(unreadable.hex)") }
    return parts.joined(separator: ", ")
  }

  private var versionText: String? { version?.map(String.init).joined(separator: ".") }
}
