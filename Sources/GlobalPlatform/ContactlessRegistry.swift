import ISO7816
import Support

/// The selected Contactless Registry Service (GlobalPlatform Amendment C, 3.11). It needs no keys.
package struct ContactlessRegistry {
  package static let aid = AID(rid: 0xA0_0000_0151, pix: [0x43, 0x52, 0x53, 0x00])

  /// System install parameters for an application on both interfaces that starts deactivated (11.2).
  package static let deactivatedAtInstall = TLV(
    0xA0, TLV(0x81, [0x00]).bytes + TLV(0xA5, TLV(0x82, [0xC0]).bytes).bytes
  ).bytes

  private let channel: CardChannel

  /// Selects the service; `nil` on a card that has none.
  package init?(on channel: CardChannel) throws {
    let response = try channel.select(Self.aid.bytes)
    // A card hands a SELECT that matches nothing to the selected applet, which might answer 9000.
    guard response.status == .success, TLV.find(0x84, in: response.data) == Self.aid.bytes else { return nil }
    self.channel = channel
  }

  /// Whether the application is reachable over the contactless interface; `nil` if the registry lacks it.
  package func isActivated(_ application: AID) throws -> Bool? {
    let response = try channel.transmit(
      CommandAPDU(
        cla: 0x80, ins: 0xF2, p1: 0x40, data: TLV(0x4F, application.bytes).bytes, expectedLength: 256))
    let entry = TLV.parseLeading(response.data).objects.first {
      TLV.find(0x4F, in: $0.value) == application.bytes
    }
    return entry.flatMap { TLV.find(0x9F70, in: $0.value) }.map { $0.dropFirst().first == 0x01 }
  }

  package func set(_ applications: [AID], activated: Bool) throws {
    let command = try CommandAPDU(
      cla: 0x80, ins: 0xF0, p1: 0x01, p2: activated ? 0x01 : 0x00,
      data: applications.flatMap { TLV(0x4F, $0.bytes).bytes }, expectedLength: 256)
    try channel.transmit(command).accepted("contactless \(activated ? "activation" : "deactivation")")
  }
}
