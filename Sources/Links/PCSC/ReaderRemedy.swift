import Support

/// What to do about a reader, its daemon or the card in it.
package enum ReaderRemedy: Remedy {
  case startDaemon
  case plugInReader
  case reconnectReader
  case nameReader
  case acceptAnyProtocol
  case tryOtherProtocol
  case reinsertSilentCard

  package var advice: String {
    switch self {
    case .startDaemon: "Start it (`sudo systemctl start pcscd`), or use `SecureElement.virtual(at:)`."
    case .plugInReader: "Plug one in, or use `SecureElement.virtual(at:)`."
    case .reconnectReader: "Plug it in and check `SecureElement.readerNames()`."
    case .nameReader: "Name one in `SecureElement.reader(_:)`."
    case .acceptAnyProtocol: "Let the reader choose the protocol."
    case .tryOtherProtocol: "It may be a memory card, or need another protocol."
    case .reinsertSilentCard: "Reinsert it."
    }
  }
}
