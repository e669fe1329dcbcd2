import Workspace

extension WorkspaceRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .nameHome: "Name a folder with --home or SESHELL_HOME."
    case .chooseHomeBackup: "Name a file from `backup`; one from `key backup` goes to `key restore`."
    case .restoreElsewhere: "Restore into a new folder with --home, or move this one aside."
    case .giveConsent: "Add --yes to give it unattended."
    case .confirm(let card): "To go on, add --irreversible \(card)."
    case .startAnotherSession: "The next command does so."
    case .detachEmulation: "`emulate --detach` lasts for a later `tap`."
    case .nameOneReader: "--reader is given twice, and only `batch` takes several readers."
    case .nameEachReaderOnce: "--reader names one reader twice. See `readers`."
    case .nameCardOfHopper: "Only `batch` takes a hopper. Name one of its cards; see `virtual list`."
    case .leaveReplay: "Run that without replay:FILE."
    case .replay(let reader): "Use --reader \(reader)."
    case .leaveProtocolOpen: "Leave out --protocol."
    case .listVirtualCards: "See `virtual list`."
    case .nameVirtualCard: "Name one; `virtual list` shows them."
    case .useVirtualCard: "Use --reader virtual."
    case .clearSnapshot(let name): "Restore that if you need it, then `virtual delete \(name) --snapshot`."
    case .keepPowerCut: "Take `virtual tear` and `virtual restore` out of it."
    case .lendKeys: "The rehearsal starts with no keys; --with-keys lends it yours."
    }
  }
}
