import CardManagement
import FoundationEssentials
import GlobalPlatform
import ISO7816
import Masking
import Support

extension SessionCore {
  /// The credential with this name or identifier, or with `acceptingPrefix` a unique start of either.
  ///
  /// A wrong key counts against the card, so its keys are tried only if the credential cannot be found without.
  /// - Parameter hasKeys: The caller needs the card's keys anyway.
  package func credential(named wanted: String, acceptingPrefix: Bool, hasKeys: Bool = false) throws
    -> Credential
  {
    let name = CredentialName(text: wanted, acceptsPrefix: acceptingPrefix)
    if let wired = connection {
      // Reading the card would deselect the credential, so only what is known already can be named.
      let known = try access().registry.records(card: wired.card.identity.text).installed(on: wired.card)
      let others = known.filter { $0.identifier != wired.credential.identifier }
      return try name.choose(among: [wired.credential] + others)
    }
    let access = try managementAccess(for: "Finding a credential")
    let wasGivenKeys = hasKeys || access.options.keys != nil
    if wasGivenKeys { try access.openTokensOfCardKeys() }
    let candidates = try access.withCard { card in
      try self.candidates(for: name, on: card, access: access, wasGivenKeys: wasGivenKeys)
    }
    return try name.choose(among: candidates)
  }

  private func candidates(
    for name: CredentialName, on card: IdentifiedCard, access: CardAccess, wasGivenKeys: Bool
  )
    throws -> [Credential]
  {
    let stored = try access.registry.records(card: card.identity.text)
    var known = stored.installed(on: card)
    let fitting = known.count(where: name.fits)
    // Cards with no identity share their records, so only the card can choose among several.
    if fitting == 1 || (fitting > 1 && !card.identity.isAnonymous) { return known }

    let isUnfinished = stored.contains {
      $0.unfinished != nil && name.fits($0.credential(.installationPending))
    }
    if fitting == 0, !isUnfinished, !wasGivenKeys, access.channel.link.revision > .first {
      let search = try CredentialSearch(on: card, for: configuration.catalog, access: access)
      let registered = Set(stored.map(\.identifier))
      known += search.records.filter { !registered.contains($0.identifier) }.installed(on: card)
      if search.isComplete || known.contains(where: name.fits) { return known }
    }
    do {
      try access.authenticate(to: card)
    } catch let error as SeshellError
      where (error.code.category == .key || error.code == .tooManyFailures) && !known.isEmpty
    {
      configuration.notice("Only the credentials that this home knows were searched. \(error)")
      return known
    }
    return try access.inventory(of: card, catalog: configuration.catalog).credentials()
  }
}

/// What a user calls a credential.
private struct CredentialName {
  let text: String
  let acceptsPrefix: Bool

  func fits(_ credential: Credential) -> Bool { isExactly(credential) || isStart(of: credential) }

  func choose(among all: [Credential]) throws(SeshellError) -> Credential {
    let exact = all.filter(isExactly)
    let matches = exact.isEmpty ? all.filter(isStart) : exact
    if matches.count > 1 {
      throw SeshellError(
        .invalidInput, "\"\(text)\" fits \(matches.map(\.name).abridged). Give more of it, or an identifier.")
    }
    if let match = matches.first { return match }
    let names = all.map(\.name)
    let offer =
      all.isEmpty
      ? "The card has none that can be selected; see `list` and `provision`."
      : "`list` shows them, such as \(names.prefix(5).joined(separator: ", "))."
    throw SeshellError(
      .credentialDoesNotExist,
      "No credential named \"\(Redaction.quotable(text))\" was found.\(names.suggestion(for: text)) \(offer)")
  }

  private func isExactly(_ credential: Credential) -> Bool {
    credential.name == text || credential.identifier.text == text.lowercased()
  }

  private func isStart(of credential: Credential) -> Bool {
    guard acceptsPrefix, !text.isEmpty else { return false }
    return credential.name.hasPrefix(text) || credential.identifier.text.hasPrefix(text.lowercased())
  }
}

extension [CredentialRecord] {
  /// The finished ones as credentials, without the parts that only the card's keys can read.
  fileprivate func installed(on card: IdentifiedCard) -> [Credential] {
    filter { $0.unfinished == nil }.map { record in
      let instances = record.instances.map { plan in
        InstanceInfo(
          plan: plan, securityDomainAID: Data(card.domain.aid.bytes), securityDomainKeyInfo: Data(),
          lifeCycleState: Data())
      }
      return record.credential(.installed(instances: instances))
    }
  }
}
