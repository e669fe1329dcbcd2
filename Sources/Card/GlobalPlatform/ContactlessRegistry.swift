import ISO7816
import Support

/// The selected Contactless Registry Service (GlobalPlatform Amendment C, 3.11). It needs no keys.
package struct ContactlessRegistry {
  /// One application as the service lists it.
  package struct Entry: Sendable {
    package let aid: AID
    /// 00 is deactivated, 01 activated and 80 non-activatable; `nil` if the card does not say.
    package let activation: UInt8?
    /// The head of the group that it is a member of.
    package let head: AID?
    /// The members of the group that it is the head of.
    package let members: [AID]
  }

  package static let aid = AID(rid: 0xA0_0000_0151, pix: [0x43, 0x52, 0x53, 0x00])

  private let channel: CardChannel

  /// Selects the service; `nil` on a card that has none.
  package init?(on channel: CardChannel) throws {
    let response = try channel.select(Self.aid.bytes)
    // A card hands a SELECT that matches nothing to the selected applet, which might answer 9000.
    guard response.status.isSuccess, response.selectedAID == Self.aid else { return nil }
    self.channel = channel
  }

  /// System install parameters for an application on both interfaces that starts deactivated (11.2).
  /// A member of a group names its `head`, and a head the `members` that may join it.
  package static func installParameters(head: AID? = nil, members: [AID] = []) -> Bytes {
    let group =
      (head.map { TLV(0xA0, list([$0])).bytes } ?? [])
      + (members.isEmpty ? [] : TLV(0xA1, list(members)).bytes)
    return TLV(0xA0, TLV(0x81, [0x00]).bytes + TLV(0xA5, TLV(0x82, [0xC0]).bytes).bytes).bytes
      + (group.isEmpty ? [] : TLV(0xA1, group).bytes)
  }

  /// The applications whose AIDs start with `prefix`.
  package func entries(startingWith prefix: Bytes = []) throws -> [Entry] {
    let pages = try channel.statusPages(p1: 0x40, p2: 0x00, data: TLV(0x4F, prefix).bytes)
    if let status = pages.refusal { throw status.refusal(of: "to list its contactless applications") }
    let found = TaggedEntry.all(in: pages.data, template: 0x61)
    guard pages.isComplete, found.isComplete else {
      throw SeshellError(
        .invalidResponse, "The card cut its list of contactless applications short. Reset it and try again.")
    }
    return found.entries.compactMap { tagged in
      guard let aid = tagged.aid else { return nil }
      return Entry(
        aid: aid, activation: tagged[0x9F70]?.dropFirst().first,
        head: Self.aids(in: tagged[0xA2] ?? []).first,
        members: Self.aids(in: tagged[0xA3] ?? []))
    }
  }

  package func set(_ applications: [AID], activated: Bool) throws {
    let response = try channel.transmit(
      CommandAPDU(
        cla: 0x80, ins: 0xF0, p1: 0x01, p2: activated ? 0x01 : 0x00, data: Self.list(applications),
        expectedLength: 256))
    if response.status.isSuccess { return }
    // Cards list the unknown or conflicting applications with or without a wrapper 61.
    let named = [0xA1, 0xA0, 0xA2, 0xA4].flatMap { Self.aids(in: TLV.find($0, in: response.data) ?? []) }
    throw response.status.refusal(of: "contactless \(activated ? "activation" : "deactivation")")
      .adding(
        (named.isEmpty ? "" : "It names \(named.map(\.description).joined(separator: ", ")). ")
          + "See `gp crs list`.")
  }

  private static func list(_ aids: [AID]) -> Bytes { aids.flatMap { TLV(0x4F, $0.bytes).bytes } }

  private static func aids(in list: Bytes) -> [AID] {
    TLV.parseLeading(list).objects.filter { $0.tag == 0x4F }.compactMap { try? AID($0.value) }
  }
}
