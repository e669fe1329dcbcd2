import GlobalPlatform
import ISO7816
import Support

/// What STORE DATA sends, in as many blocks as it needs.
package struct DataToStore {
  let bytes: Bytes
  let format: StoreFormat
  let isEncrypted: Bool
  let wantsAnswer: Bool

  /// - Parameter isEncrypted: Only marks the data as encrypted.
  package init(_ bytes: Bytes, format: StoreFormat, isEncrypted: Bool, wantsAnswer: Bool) {
    self.bytes = bytes
    self.format = format
    self.isEncrypted = isEncrypted
    self.wantsAnswer = wantsAnswer
  }
}

/// Storing data in a domain or an application.
extension CardManager {
  /// Stores data in `application`, or with `nil` in the domain, and returns the answer's data.
  ///
  /// The domain passes the data on, unless the secure channel is to the application itself. Data for the
  /// domain may change the card's identity, so that is read again, which ends the secure channel.
  package func store(_ data: DataToStore, in application: AID?, isSelected: Bool = false) throws -> Bytes {
    if let application, !isSelected { try perform(.personalize(application)) }
    do {
      let recipient = application ?? domain.aid
      let answer = try storeInSelection(data, name: recipient.description)
      if application == nil { try access.followIdentity(of: card) }
      return answer
    } catch let error as SeshellError where error.isRefusalByCard && data.format == .none {
      throw error.advising(ManagementRemedy.markDataFormat)
    }
  }

  /// Sends only the STORE DATA commands, to whatever receives them now, and leaves the secure channel open.
  /// - Parameter name: What a refusal calls the data.
  package func storeInSelection(_ data: DataToStore, name: String) throws -> Bytes {
    try access.channel.storeData(
      data.bytes, format: data.format, name: name, isEncrypted: data.isEncrypted,
      wantsAnswer: data.wantsAnswer)
  }
}
