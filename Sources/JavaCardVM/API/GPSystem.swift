import ISO7816
import Support

// `org.globalplatform`, which hands the work to the card's `CardServices`.
extension API {
  static let globalPlatformClasses = [application, personalization, secureChannel, domainChannel, gpSystem]

  static let application = Package.globalPlatform.declareInterface(0, "Application", extends: shareable)
  static let personalization = Package.globalPlatform.declareInterface(
    8, "Personalization", extends: shareable)
  private static let secureChannel = Package.globalPlatform.declareInterface(
    2, "SecureChannel", extends: shareable)

  private static let gpSystem = Package.globalPlatform.declareClass(
    3, "GPSystem",
    statics: [
      .constructor(0),
      .function(1, "getCardContentState", cells: 0) { call in
        // An applet that is still being installed has no entry yet, and is INSTALLED.
        .byte(
          try call.machine.applet(call.machine.owner).flatMap { try call.services.lifeCycle(of: $0.aid) }
            ?? 0x03)
      },
      .function(2, "getCardState", cells: 0) { .byte(try $0.services.cardLifeCycle) },
      .function(4, "getSecureChannel", cells: 0) { _ in .reference(SystemObject.secureChannel) },
      .function(8, "setCardContentState", cells: 1) { call in
        guard let applet = call.machine.applet(call.machine.owner) else { return .boolean(false) }
        return .boolean(try call.services.setLifeCycle(of: applet.aid, to: call.byte(0)))
      },
    ])

  /// The class of the one `SecureChannel` object, which serves whichever channel the command came in on.
  static let domainChannel = Package.globalPlatform.declareClass(
    256, "SecureChannel", implements: [(shareable, []), (secureChannel, Array(1...7))],
    virtuals: [
      .function(1, "processSecurity", cells: 2) { call in
        guard try call.reference(1) == SystemObject.apdu else { throw JavaException.nullPointer }
        try call.machine.charge(handshakeCost)
        let command = try call.exchange.command
        // The method receives the data of a command that it knows, so the applet must not have done that.
        if [0x2A, 0x50, 0x82, 0x88].contains(command.ins) { try call.receiveCommandData() }
        let answer = try call.services.processSecurity(command)
        try call.heap.write(answer, to: SystemObject.apduBuffer, at: 5)
        return .short(answer.count)
      },
      transform(2, "wrap") { services, bytes in
        guard let response = try? ResponseAPDU(bytes: bytes) else { throw Refusal(.wrongLength) }
        return try services.wrap(response)
      },
      transform(3, "unwrap") { services, bytes in
        guard let command = try? CommandAPDU(bytes: bytes) else { throw Refusal(.wrongLength) }
        let plain = try services.unwrap(command)
        if plain == command { return bytes }
        let length = plain.data.count
        return plain.header + (command.isExtended ? [0] + length.bigEndianBytes(2) : length.bigEndianBytes(1))
          + plain.data
      },
      transform(4, "decryptData") { try $0.decryptData($1) },
      transform(5, "encryptData") { try $0.encryptData($1) },
      .procedure(6, "resetSecurity", cells: 1) { try $0.services.resetSecurity() },
      .function(7, "getSecurityLevel", cells: 1) { .byte(try $0.services.securityLevel) },
    ])

  private static let handshakeCost = 2000

  /// A method that replaces a range of an array and returns the new length.
  private static func transform(
    _ token: UInt8, _ name: String, _ body: @escaping @Sendable (any CardServices, Bytes) throws -> Bytes
  ) -> NativeMethod {
    .function(token, name, cells: 4) { call in
      try call.machine.charge(500)
      return try call.put(body(call.services, call.bytes(1)), 1)
    }
  }
}

extension Call {
  fileprivate var services: any CardServices {
    get throws {
      guard let channel = machine.activity.channel else { throw JavaException.security }
      return channel.services
    }
  }
}
