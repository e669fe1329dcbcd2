import Support

/// What mends a failure in a home, with its readers and its virtual cards.
package enum WorkspaceRemedy: Remedy {
  case nameHome
  case chooseHomeBackup
  case restoreElsewhere
  case giveConsent
  case confirm(card: String)
  case startAnotherSession
  case detachEmulation

  case nameOneReader
  case nameEachReaderOnce
  case nameCardOfHopper
  case leaveReplay
  case replay(reader: String)
  case leaveProtocolOpen

  case listVirtualCards
  case nameVirtualCard
  case useVirtualCard
  case clearSnapshot(String)
  case keepPowerCut
  case lendKeys

  package var advice: String {
    switch self {
    case .nameHome: "Name a folder for the home."
    case .chooseHomeBackup: "Name one that is."
    case .restoreElsewhere: "Restore into a new folder, or move this one aside."
    case .giveConsent: "Give it beforehand, where nobody can be asked."
    case .confirm(let card): "To go on, confirm the card's identity, \(card)."
    case .startAnotherSession: "The next call does so."
    case .detachEmulation: "A detached emulation lasts for a later tap."
    case .nameOneReader: "Only a batch takes several readers. Name one."
    case .nameEachReaderOnce: "One reader is named twice. Name each once."
    case .nameCardOfHopper: "Only a batch takes a hopper. Name one of its cards."
    case .leaveReplay: "Do that outside the replay."
    case .replay(let reader): "Make \(reader) the reader."
    case .leaveProtocolOpen: "Let the card choose its protocol."
    case .listVirtualCards: "Check the name against those in the home."
    case .nameVirtualCard: "Name one."
    case .useVirtualCard: "Make one the reader."
    case .clearSnapshot: "Restore that if you need it, then delete it."
    case .keepPowerCut: "Have it neither set a power cut nor restore a snapshot."
    case .lendKeys: "The rehearsal starts with no keys, unless it is lent the home's."
    }
  }
}
