import VirtualElement

extension VirtualCardRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .waitForHolder: "Wait for it to end, or stop the `virtual serve` that holds the card."
    case .resumeAfterPowerCut(let card):
      "The power of \(card) was cut, as `virtual tear` asked. It is back now."
    }
  }
}
