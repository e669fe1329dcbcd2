import ISO7816

// What the four bytes of a command's header mean. The card has its own copy of these numbers, so that a mistake in
// the host's cannot pass unnoticed.

/// Values and bits of the class byte (GlobalPlatform 2.3.1, 11.1.4).
enum ClassByte {
  static let interindustry: UInt8 = 0x00
  static let proprietary: UInt8 = 0x80
  static let invalid: UInt8 = 0xFF

  static let logicalChannel: UInt8 = 0x03
  /// GlobalPlatform's secure messaging.
  static let secureMessaging: UInt8 = 0x04
  /// That of GlobalPlatform or that of ISO/IEC 7816-4.
  static let anySecureMessaging: UInt8 = 0x0C
  static let chaining: UInt8 = 0x10

  /// The bits that a command to a security domain may have set.
  static let knownToDomains: UInt8 = proprietary | chaining | secureMessaging | logicalChannel
}

/// The instruction bytes that the card itself answers.
enum Instruction {
  static let performSecurityOperation: UInt8 = 0x2A
  static let initializeUpdate: UInt8 = 0x50
  static let manageChannel: UInt8 = 0x70
  static let externalAuthenticate: UInt8 = 0x82
  static let mutualAuthenticate: UInt8 = 0x82
  static let internalAuthenticate: UInt8 = 0x88
  static let select: UInt8 = 0xA4
  static let getResponse: UInt8 = 0xC0
  static let getData: UInt8 = 0xCA
  static let getDataOdd: UInt8 = 0xCB
  static let putKey: UInt8 = 0xD8
  static let storeData: UInt8 = 0xE2
  static let delete: UInt8 = 0xE4
  static let install: UInt8 = 0xE6
  static let load: UInt8 = 0xE8
  static let manageUpgrade: UInt8 = 0xEA
  static let setStatus: UInt8 = 0xF0
  /// Yubico's own.
  static let generateKey: UInt8 = 0xF1
  static let getStatus: UInt8 = 0xF2
}

/// P1 of MANAGE CHANNEL.
enum ManageChannel {
  static let open: UInt8 = 0x00
  static let close: UInt8 = 0x80
}

/// P1 of GET STATUS and SET STATUS.
enum StatusScope {
  /// The issuer domain, whose life cycle is the card's.
  static let issuerDomain: UInt8 = 0x80
  static let applications: UInt8 = 0x40
  static let loadFiles: UInt8 = 0x20
  static let loadFilesAndModules: UInt8 = 0x10
  /// For SET STATUS only.
  static let domainAndApplications: UInt8 = 0x60

  /// Those that GET STATUS takes.
  static let listable: [UInt8] = [issuerDomain, applications, loadFiles, loadFilesAndModules]
}

/// The bits of GET STATUS's P2.
enum StatusOption {
  static let nextPage: UInt8 = 0x01
  static let tagged: UInt8 = 0x02
}

/// The bits of SELECT's P2.
private enum SelectOption {
  static let nextOccurrence: UInt8 = 0x02
  static let noResponseData: UInt8 = 0x0C
  /// Those that Java Card's runtime passes over when it looks for a SELECT of its own.
  static let knownToRuntime: UInt8 = 0x1E
}

extension CommandAPDU {
  var hasProprietaryClass: Bool { cla & ClassByte.proprietary != 0 }

  /// Whether the class byte says that the command has a C-MAC.
  var claimsSecureMessaging: Bool { cla & ClassByte.secureMessaging != 0 }

  var isGetData: Bool { ins == Instruction.getData || ins == Instruction.getDataOdd }

  /// For GET DATA: the tag in P1 and P2.
  var requestedTag: UInt32 { UInt32(p1) << 8 | UInt32(p2) }

  /// Whether this is a SELECT that the card acts on. Any other goes to the selected application.
  var isRuntimeSelect: Bool {
    selectsApplication && cla & ~ClassByte.logicalChannel == 0 && p2 & ~SelectOption.knownToRuntime == 0
  }

  /// For SELECT: whether P2 asks for the match after the selected one.
  var selectsNextOccurrence: Bool { p2 & SelectOption.nextOccurrence != 0 }

  /// For SELECT: false if P2 asks for no response data.
  var wantsControlInformation: Bool { p2 & SelectOption.noResponseData != SelectOption.noResponseData }
}
