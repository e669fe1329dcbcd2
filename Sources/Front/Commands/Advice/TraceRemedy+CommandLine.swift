import Trace

extension TraceRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .recordElsewhere: "Give --record another name."
    }
  }
}
