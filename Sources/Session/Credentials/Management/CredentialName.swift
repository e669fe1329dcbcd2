import FoundationEssentials
import Masking
import Support

/// What a user calls a credential: its name or its identifier.
struct CredentialName {
  let text: String
  /// Whether the start of either will do.
  let acceptsPrefix: Bool

  func fits(_ credential: Credential) -> Bool { isExactly(credential) || isStart(of: credential) }

  /// The one that fits, where an exact match goes before any other.
  func choose(among all: [Credential]) throws(SeshellError) -> Credential {
    var matches = all.filter(isExactly)
    if matches.isEmpty { matches = all.filter(isStart) }
    if matches.count > 1 {
      throw SeshellError(
        .invalidInput, "\"\(text)\" fits \(matches.map(\.name).abridged). Give more of it, or an identifier.")
    }
    if let match = matches.first { return match }
    let names = all.map(\.name)
    let missing = SeshellError(
      .credentialDoesNotExist,
      "No credential named \"\(Redaction.quotable(text))\" was found.\(names.suggestion(for: text))")
    if all.isEmpty { throw missing.advising(CredentialRemedy.provisionFirst) }
    throw missing.advising(CredentialRemedy.chooseListed(examples: names.prefix(5).joined(separator: ", ")))
  }

  private func isExactly(_ credential: Credential) -> Bool {
    credential.name == text || credential.identifier.text == text.lowercased()
  }

  private func isStart(of credential: Credential) -> Bool {
    guard acceptsPrefix, !text.isEmpty else { return false }
    return credential.name.hasPrefix(text) || credential.identifier.text.hasPrefix(text.lowercased())
  }
}
