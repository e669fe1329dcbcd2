import Support

/// What to do about a virtual card that is in use, or has lost its power.
package enum VirtualCardRemedy: Remedy {
  case waitForHolder
  /// A whole message.
  case resumeAfterPowerCut(card: String)

  package var advice: String {
    switch self {
    case .waitForHolder: "Wait for it to end, or stop it."
    case .resumeAfterPowerCut(let card):
      "The power of \(card) was cut, as had been asked for. It is back now."
    }
  }
}
