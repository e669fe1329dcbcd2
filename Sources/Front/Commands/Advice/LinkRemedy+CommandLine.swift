import ISO7816

extension LinkRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .avoidT0: "Send short ones, or use --protocol T=1."
    case .avoidExtendedAPDU:
      "This was an extended APDU, which many readers cannot carry: send it with `apdu --chain`, "
        + "or load without --extended."
    }
  }
}
