import GlobalPlatform
import ISO7816
import Support

/// What becomes of the applications that were installed from a load file.
package enum DeletionScope: Sendable {
  /// They stay, so the card refuses if there are any.
  case targetOnly
  /// They go with it, in one command if the card takes that.
  case cascade
  /// They go with it in exactly one command, for which a token has been signed.
  case cascadeAsSigned
  /// They are deleted first, for a card that is known to have no cascade.
  case oneByOne
}

/// The deletion of an application, a domain or a load file: what would go with it, and carrying it out.
/// It needs a secure channel to the card.
struct Deletion {
  /// Sends a request, with a token if the domain needs one.
  typealias Sender = (ContentRequest) throws -> Void

  let target: AID
  /// The applications that the card lists as coming from the load file, or as being in the domain.
  let dependants: [AID]
  /// The card's applications; `nil` if it would not list them.
  let applications: RegistryListing?
  private let scope: DeletionScope
  private let card: IdentifiedCard
  private let access: CardAccess
  private let credentials: [any InstalledCredential]

  /// Reads the card, and changes nothing. A card that will not list must still let things be deleted.
  init(of target: AID, scope: DeletionScope, on card: IdentifiedCard, access: CardAccess) throws {
    self.target = target
    self.scope = scope
    self.card = card
    self.access = access
    let listing = try Self.applications(on: card).map { given in
      try access.directory.addingOmitted(to: given, on: card, through: access)
    }
    applications = listing
    let entries = listing?.entries ?? []
    let tied = entries.filter { entry in entry.loadFile == target || entry.domain == target }
    dependants = tied.map(\.aid).filter { $0 != target }
    credentials = try access.directory.credentials(on: card, listing: listing, registry: access.registry)
  }

  var cascades: Bool { scope != .targetOnly }
  var knowsAllApplications: Bool { applications?.isComplete ?? false }

  /// The names of the credentials that the deletion would destroy.
  var lostCredentials: [String] {
    guard cascades || dependants.isEmpty else { return [] }
    return credentials.filter { $0.needs(target) }.map(\.name)
  }

  /// Deletes, and writes the credentials that went to the history.
  func perform(send: Sender) throws {
    var deleted: [AID] = []
    let outcome = Result {
      try access.delete(target, scope: scopeToSend, on: card, applications: installedFromTarget) { request in
        try send(request)
        deleted.append(request.target)
      }
    }
    // Some may have gone even if a later request failed.
    let lost = try recordLoss(of: deleted)
    guard case .failure(let error) = outcome else { return }
    if deleted.isEmpty { throw error }
    var gone = deleted.map(\.description).abridged
    if !lost.isEmpty { gone += ", with the credentials \(lost.joined(separator: ", "))" }
    throw SeshellError(error).adding("These had been deleted already: \(gone).")
  }

  private static func applications(on card: IdentifiedCard) throws -> RegistryListing? {
    do {
      return try card.domain.status(of: .application)
    } catch let error as SeshellError where error.isRefusalByCard {
      return nil
    }
  }

  private var scopeToSend: DeletionScope {
    guard scope == .cascade || scope == .oneByOne else { return scope }
    if access.channel.link.revision == .first { return .cascadeAsSigned }
    // Some cards refuse the cascade flag for an application, which has nothing that could go with it.
    if let entry = applications?.entry(for: target), !entry.privileges.contains(.securityDomain) {
      return .targetOnly
    }
    return scope
  }

  /// Those that are known to come from the load file. The legacy format names no application's load file.
  private func installedFromTarget() throws -> [AID] {
    let recorded = credentials.flatMap { $0.applications(from: target) }
    let entries = applications?.entries ?? []
    var modules: [AID] = []
    if entries.contains(where: { $0.loadFile == nil }) {
      modules = try card.domain.status(of: .loadFileWithModules).entry(for: target)?.modules ?? []
    }
    let installed = entries.filter { entry in
      if let loadFile = entry.loadFile { return loadFile == target }
      return recorded.contains(entry.aid) || modules.contains(entry.aid)
    }
    return installed.map(\.aid)
  }

  /// Returns the names of the credentials that were lost.
  private func recordLoss(of deleted: [AID]) throws -> [String] {
    for aid in deleted { try access.forgetContent(aid, on: card) }
    let lost = try credentials.filter { credential in
      try credential.recordLoss(of: deleted, in: access.registry)
    }
    return lost.map(\.name)
  }
}

extension CardAccess {
  /// The statuses with which a card says that it does not know the cascade flag.
  private static let unknownCascade: [StatusWord] = [
    .wrongParameters, .wrongP1P2, .functionNotSupported, .wrongData,
  ]

  /// Drops what is on record for a domain, an application or a load file that has been deleted.
  func forgetContent(_ aid: AID, on card: IdentifiedCard) throws {
    try forgetDomain(aid, on: card)
    try registry.forgetImports(of: aid, card: card.identity.text)
  }

  /// Sends the DELETE commands for `target`. Open Platform 2.0.1 (9.2.2) has no cascade, so there a load
  /// file's `applications` are deleted one by one.
  func delete(
    _ target: AID, scope: DeletionScope, on card: IdentifiedCard, applications: () throws -> [AID],
    send: Deletion.Sender
  ) throws {
    switch scope {
    case .targetOnly:
      return try send(.delete(target))
    case .cascadeAsSigned:
      return try send(.delete(target, withDependants: true))
    case .cascade:
      do {
        return try send(.delete(target, withDependants: true))
      } catch let error as SeshellError
        where Self.unknownCascade.contains(where: { $0.value == error.statusWord })
      {
        try authenticateAgain(to: card)
      }
    case .oneByOne:
      break
    }
    for application in try applications().reversed() { try send(.delete(application)) }
    try send(.delete(target))
  }
}
