import Decoding

extension DecodingRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .checkKeys: "Check --keys and its diversification; several sets go with commas."
    }
  }
}
