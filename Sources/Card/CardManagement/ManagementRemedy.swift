import Support

/// The next steps after a failure to reach or to change a card.
package enum ManagementRemedy: Remedy {
  case nameVersionInUse

  package var advice: String {
    switch self {
    case .nameVersionInUse: "Name that version, or authenticate with the one that is to go."
    }
  }
}
