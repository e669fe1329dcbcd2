import Support

/// What to do about a recording that cannot be made.
package enum TraceRemedy: Remedy {
  case recordElsewhere

  package var advice: String {
    switch self {
    case .recordElsewhere: "Give the recording another name."
    }
  }
}
