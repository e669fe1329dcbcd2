import Support

/// What to do about a command that the link to the card cannot carry.
package enum LinkRemedy: Remedy {
  case avoidT0
  case avoidExtendedAPDU

  package var advice: String {
    switch self {
    case .avoidT0: "Send short ones, or use a reader and a card that speak T=1."
    case .avoidExtendedAPDU:
      "This was an extended APDU, which many readers cannot carry: send a chain of short ones."
    }
  }
}
