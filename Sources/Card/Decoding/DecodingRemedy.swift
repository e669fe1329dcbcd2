import Support

/// What to do about a trace that cannot be followed.
package enum DecodingRemedy: Remedy {
  case checkKeys

  package var advice: String {
    switch self {
    case .checkKeys: "Check the keys and their diversification."
    }
  }
}
