import Support

/// What the wallet's server recommends to the issuer for one request.
package enum RiskPath: String, CaseIterable, Sendable {
  /// Provision at once.
  case green
  /// Verify the holder first.
  case yellow
  /// Suspected fraud: verify the holder, and not in the app that made the request.
  case orange

  /// How a one-time code reaches the holder.
  package enum Method: String, CaseIterable, Sendable {
    case sms, call, app
  }

  package var reasonCode: String? { self == .orange ? "0G" : nil }

  /// The path to take. An issuer may promote yellow with its activation data, and never orange.
  func decided(promoting: Bool, hasActivationData: Bool, method: Method) throws(SeshellError) -> RiskPath {
    switch self {
    case .orange where promoting:
      throw SeshellError(
        .pathNotAllowed, "An issuer may not promote the orange path (reason 0G). Use the one-time code.")
    case .orange where method == .app:
      throw SeshellError(
        .pathNotAllowed, "The orange path (reason 0G) offers no in-app verification."
      ).advising(PaymentRemedy.verifyOutsideApp)
    case .yellow where promoting && !hasActivationData:
      throw SeshellError(
        .pathNotAllowed,
        "Promoting yellow to green takes the issuer's activation data."
      ).advising(PaymentRemedy.addActivationData)
    case .yellow where promoting: return .green
    default: return self
    }
  }
}
