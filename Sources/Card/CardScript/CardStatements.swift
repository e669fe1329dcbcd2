import Decoding
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// A card as scripts see it: wired mode, raw mode, or a terminal's field.
package protocol ScriptCard {
  var channel: CardChannel { get }
  /// Throws if the command is not allowed here.
  func permit(_ command: CommandAPDU) throws
  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel
}

extension ScriptCard {
  package func transmit(_ command: CommandAPDU) throws -> ResponseAPDU {
    try permit(command)
    return try channel.transmit(command)
  }
}

/// The statements that talk to a card.
package struct CardStatements {
  /// Lends the card for the length of one statement.
  package typealias Access = (_ body: (any ScriptCard) throws -> Report) throws -> Report

  private let withCard: Access
  private let unifiesSuccess: Bool

  /// - Parameter unifiesSuccess: Sets `sw` to `9000` after any success, for scripts that must work on any card.
  package init(unifiesSuccess: Bool = false, withCard: @escaping Access) {
    self.unifiesSuccess = unifiesSuccess
    self.withCard = withCard
  }

  package var all: [Statement] { [apdu, select, openChannel, closeChannel, store] }

  private static let answerOptions: [Signature.Option] = [
    .init("expect", "SW", "The status words that count as success: 9000, 6A8X, a list with commas, or any"),
    .init("save", "VAR", "Keep the answer's data in a variable"),
  ]

  private var apdu: Statement {
    let signature = Signature(
      "apdu", ["HEX..."], summary: "Send an APDU; a line of hex does the same",
      options: Self.answerOptions + [
        .init("data", "HEX", "The data for a four-byte header; Lc is filled in"),
        .init("le", "HEX", "The Le byte for a four-byte header"),
        .init("chain", nil, "Send long data as a chain of short commands, not as one extended APDU"),
      ], example: "apdu 80CA9F7F00 --save cplc"
    ).declaring { effects, _ in
      effects.placeInBatch = .anywhere
      effects.hexUse = .apdu
    }
    return Statement(signature) { try exchange(Self.command(from: $0), $0) }
  }

  private var select: Statement {
    let signature = Signature(
      "select", ["[AID...]"], summary: "Select an application by its AID or the start of it",
      options: Self.answerOptions + [.init("next", nil, "Select the next application that matches")],
      example: "select A000000151000000"
    ).declaring { effects, _ in
      effects.placeInBatch = .anywhere
      effects.hexUse = .cardData
    }
    return Statement(signature) { invocation in
      let name = try invocation.hex()
      guard name.count <= 16 else {
        throw signature.misuse("An AID has at most 16 bytes, not \(name.count).")
      }
      return try exchange(.select(name, next: invocation.has("next")), invocation)
    }
  }

  private var openChannel: Statement {
    let signature = Signature(
      "secure open", summary: "Open a secure channel; APDUs are wrapped until it closes",
      options: [
        .init("level", "HEX", "00, 01, 03, 10, 11, 13 or 33; the default is the best that the card offers")
      ])
    return Statement(signature) { invocation in
      let level = try invocation.options["level"].map(SecurityLevel.init(parsing:))
      return { _ in
        try withCard { card in
          let channel = try card.openSecureChannel(level: level)
          let name = channel.protocolName
          let version = channel.keyVersion.hex
          let isPseudoRandom = try channel.symmetric.map {
            try $0.handshake.isPseudoRandom(keys: $0.keys.keys, aid: card.channel.selectedName ?? [])
          }
          return Report(
            [
              "protocol": .text(name), "level": .text(channel.level.description),
              "keyVersion": .text(version), "pseudoRandomChallenge": .bool(isPseudoRandom ?? false),
            ],
            lines: ["\(name) is open at level \(channel.level) with key version \(version)."])
        }
      }
    }
  }

  private var closeChannel: Statement {
    Statement(
      Signature("secure close", summary: "Close the secure channel by selecting the application again")
    ) { _ in
      { _ in
        try withCard { card in
          try card.channel.closeSecureChannel()
          return Report()
        }
      }
    }
  }

  private var store: Statement {
    let signature = Signature(
      "store", ["DGI", "[HEX...]"], summary: "Send a data grouping by STORE DATA",
      options: [
        .init("encrypt", nil, "Encrypt the value, which must be whole blocks, under the channel's data key"),
        .init("key", "VAR", "In place of HEX, send the key whose handle is in this variable, encrypted"),
        .init("last", nil, "Mark it as the end of the sequence"),
      ], example: "store 0101 CAFE --last"
    ).declaring { effects, _ in effects.carriesSecret = true }
    return Statement(signature) { invocation in
      let dgi = try Bytes(hex: invocation[0])
      let value = try invocation.hex(from: 1)
      guard dgi.count == 2, value.count <= 0xFFFF else {
        throw signature.misuse("A DGI is two bytes, and its value has at most 65,535.")
      }
      let variable = invocation.options["key"]
      guard (variable == nil) == (invocation.operands.count > 1), variable.map(Script.isName) != false else {
        throw signature.misuse("Give the value as HEX, or name a key's variable with --key.")
      }
      let encrypts = invocation.has("encrypt") || variable != nil
      return { interpreter in
        try withCard { card in
          var sent = value
          if encrypts {
            guard let secure = card.channel.secureChannel else {
              throw SeshellError(
                .invalidSessionState, "--\(variable == nil ? "encrypt" : "key") needs `secure open` first.")
            }
            sent =
              try variable.map { try interpreter.key(in: $0, encryptedBy: secure) } ?? secure.encrypt(value)
          }
          try card.channel.storeData(
            dgi: UInt16(dgi.bigEndianValue), value: sent, isEncrypted: encrypts,
            isLast: invocation.has("last"))
          return Report(["dgi": .text(dgi.hex)], lines: ["Stored DGI \(dgi.hex)."])
        }
      }
    }
  }

  private static func command(from invocation: Invocation) throws -> CommandAPDU {
    let bytes = try invocation.hex()
    guard !invocation.has("chain") || bytes.first.map({ $0 & 0x10 == 0 }) != false else {
      throw invocation.signature.misuse("--chain sets the class byte's bit 10 itself, so leave that clear.")
    }
    guard invocation.has("data") || invocation.has("le") else { return try CommandAPDU(bytes: bytes) }
    let le = try invocation.options["le"].map(Bytes.init(hex:))
    guard bytes.count == 4, le == nil || le?.count == 1 else {
      throw invocation.signature.misuse("--data and --le go with a header of four bytes, and Le is one byte.")
    }
    return try CommandAPDU(
      cla: bytes[0], ins: bytes[1], p1: bytes[2], p2: bytes[3],
      data: Bytes(hex: invocation.options["data"] ?? ""),
      expectedLength: le?.first.map { $0 == 0 ? 256 : Int($0) })
  }

  private func exchange(_ command: CommandAPDU, _ invocation: Invocation) throws -> Statement.Action {
    let expected = try invocation.options["expect"].map(StatusPattern.init)
    let variable = try invocation.variableToSave()
    return { interpreter in
      try withCard { card in
        let start = ContinuousClock.now
        let response = try invocation.has("chain") ? card.transmitChain(command) : card.transmit(command)
        let tenths = Int((ContinuousClock.now - start) / .microseconds(100))
        let data = response.data
        let status = response.status
        let meaning = Instruction(header: command.header).meaning(of: status)
        interpreter.variables["data"] = .bytes(data)
        let hasSucceeded = status.isSuccess(of: command)
        let countsAs9000 = hasSucceeded && expected?.matches(.success) != false
        let seen = countsAs9000 && unifiesSuccess ? StatusWord.success : status
        interpreter.variables["sw"] = .bytes([seen.sw1, seen.sw2])
        if let variable { interpreter.variables[variable] = .bytes(data) }
        if let expected, !expected.matches(status), !countsAs9000 {
          var error = SeshellError(
            .expectationFailed,
            "Expected \(expected) for \(command.header.hex), but the card answered \(status) (\(meaning)).",
            statusWord: status.value)
          error.responseData = data
          throw error
        }
        let letsScriptGoOn =
          hasSucceeded || SecurityDomain.isLockedDomain(selectedBy: command, answer: response)
        if expected == nil, !interpreter.isAtPrompt, !letsScriptGoOn {
          let refusal = response.refusal(of: "the command \(command.header.hex)", meaning: meaning)
          guard command.isExtended, status == .wrongLength else { throw refusal }
          throw refusal.adding("The card or the reader may take only short APDUs: try --chain.")
        }
        let tree = (TLVNode.recognized(in: data) ?? []).flatMap(\.lines).map { "  " + $0 }
        return Report(
          ["data": .text(data.hex), "sw": .text(status.description)],
          lines: (data.isEmpty ? [] : [data.hex]) + tree + [
            "\(status) \(meaning) (\(tenths / 10).\(tenths % 10) ms)"
          ], status: status)
      }
    }
  }
}

extension Interpreter {
  fileprivate func key(in variable: String, encryptedBy channel: SecureChannel) throws -> Bytes {
    let handle = try value(ofVariable: variable)
    return try functions.recorded("store", [handle, .text(variable)]) {
      .bytes(try channel.encrypt(KeyFunctions.symmetricKey(handle)))
    }.asBytes()
  }
}
