import PCSC

extension ReaderRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .startDaemon: "Start it (`sudo systemctl start pcscd`), or use --reader virtual."
    case .plugInReader: "Plug one in, or use --reader virtual."
    case .reconnectReader: "Plug it in and check `readers`."
    case .nameReader: "Name one with --reader."
    case .acceptAnyProtocol: "Leave out --protocol."
    case .tryOtherProtocol: "It may be a memory card, or need another --protocol."
    case .reinsertSilentCard: "Reinsert it, or raise --timeout."
    }
  }
}
