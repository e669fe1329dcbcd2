import CardManagement
import GlobalPlatform
import ISO7816
import Support

/// Reads what a session's card is and what it holds, and changes nothing.
package final class CardInspector {
  private unowned let core: SessionCore
  /// The answer of the last `info()` in management.
  private var lastInfo: SecureElementInfo?

  init(core: SessionCore) { self.core = core }

  /// Outside management, where reading would deselect the credential, this is the last answer.
  package func info() throws -> SecureElementInfo {
    if core.connection != nil, let lastInfo { return lastInfo }
    let access = try core.managementAccess(for: "Reading the card's information")
    let info = try access.withCard(access.info)
    lastInfo = info
    return info
  }

  /// The sequence counter of the instance's security domain.
  func securityDomainCounter(of instance: InstanceInfo) throws -> Int {
    let channel = try core.managementAccess(for: "Reading the counter").channel
    let counter = try channel.link.exclusively {
      let domain = try SecurityDomain(on: channel, aid: AID(Bytes(instance.securityDomainAID)))
      return try domain.data(DataTag.sequenceCounter)
    }
    guard let counter, (1...4).contains(counter.count) else {
      throw SeshellError(.featureUnavailable, "This security domain keeps no sequence counter.")
    }
    return Int(counter.bigEndianValue)
  }

  /// It needs the card's keys.
  package func contents() throws -> CardContents {
    try core.managementAccess(for: "Reading the card").asOwner { card in
      try CardContents(
        applications: card.domain.completeStatus(of: .application).entries.map(\.aid),
        loadFiles: card.domain.completeStatus(of: .loadFile).entries.map(\.aid))
    }
  }

  /// The card's keys are used only if none of them can be selected.
  package func holdsAny(of applications: [AID]) throws -> Bool {
    let access = try core.managementAccess(for: "Reading the card")
    let isAnySelectable = try access.withCard { card in
      try applications.contains { try access.isSelectable($0, on: card) }
    }
    return try isAnySelectable || contents().applications.contains(where: applications.contains)
  }

  /// The AIDs to offer for completion: those that the card has named, and those of its known credentials.
  package func knownAIDs() throws -> [AID] {
    guard let card = core.lastCard else { return [] }
    let access = try core.access()
    var aids = Array(access.channel.seenAIDs)
    for record in try access.registry.records(card: card) {
      aids += record.applications + record.loadFiles.map(\.aid)
    }
    return aids
  }
}
