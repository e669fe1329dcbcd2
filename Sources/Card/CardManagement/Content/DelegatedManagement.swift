import GlobalPlatform
import Support

/// The tokens and receipts of one operation (GlobalPlatform 2.3.1, 9.1.3.3). Most domains need neither.
package final class DelegatedManagement {
  package let tokenKey: ManagementKey?
  package private(set) var receipts: [Receipt] = []
  private let receiptKey: ManagementKey?
  private var givenTokens: ArraySlice<Bytes>

  /// - Parameter tokens: Those that someone else signed, one for each request, in order.
  package init(tokenKey: ManagementKey? = nil, tokens: [Bytes] = [], receiptKey: ManagementKey? = nil) {
    self.tokenKey = tokenKey
    self.receiptKey = receiptKey
    givenTokens = tokens[...]
  }

  package var verifiesReceipts: Bool { receiptKey != nil }

  /// Whether the next request must be exactly the one that someone else signed.
  var hasGivenToken: Bool { !givenTokens.isEmpty }

  /// Checks the card's answer to `request`, and keeps its receipt.
  package func verify(_ answer: Bytes, for request: ContentRequest) throws {
    guard let receiptKey, let receipt = try Receipt(answer: answer) else {
      throw SeshellError(
        .invalidResponse,
        "There is no receipt for \(request.name). "
          + "The card gives one only to a delegated domain, and needs a receipt key."
      )
    }
    guard try receipt.confirms(request, key: receiptKey) else {
      throw SeshellError(.wrongKey, "The receipt for \(request.name) does not verify.").advising(
        ManagementRemedy.checkReceiptKey)
    }
    receipts.append(receipt)
  }

  func send(_ request: ContentRequest, to domain: SecurityDomain) throws {
    let token = try givenTokens.popFirst() ?? ownToken(for: request)
    let answer = try domain.perform(request, token: token)
    guard verifiesReceipts else {
      // Some cards answer with bytes of their own, which matter only to someone who expects a receipt.
      if let receipt = try? Receipt(answer: answer) { receipts.append(receipt) }
      return
    }
    do {
      try verify(answer, for: request)
    } catch {
      throw SeshellError(error).adding("The card has carried the command out; its answer was \(answer.hex).")
    }
  }

  /// Empty without a token key.
  func ownToken(for request: ContentRequest) throws -> Bytes {
    guard let tokenKey else { return [] }
    return try tokenKey.sign(request.tokenInput)
  }
}
