import CPCSC
import ISO7816
import Support

/// A PC/SC context and card handle, whose calls cannot block for ever.
///
/// PC/SC calls block for as long as a card is silent or busy, and `SCardCancel` does not end them. A call that takes too
/// long is therefore left behind, with its connection, which cleans up if the call ever returns.
final class Connection: @unchecked Sendable {
  struct Card {
    let atr: ATR
    let transmissionProtocol: TransmissionProtocol
  }

  private let calls = BlockingCalls(label: "seshell.pcsc")
  // Touched only inside `calls`, or by the owner while none is under way.
  private var watchdog: Watchdog?
  private var context: SCARDCONTEXT?
  private var handle = SCARDHANDLE()
  private var activeProtocol = DWORD()
  private var buffer = Bytes(repeating: 0, count: 65536 + 2)

  deinit {
    guard let context else { return }
    // Releasing a context alone would reset the card, and so disturb other programs.
    if handle != 0 { SCardDisconnect(handle, DWORD(SCARD_LEAVE_CARD)) }
    SCardReleaseContext(context)
  }

  /// Runs `call` on the connection's thread; `nil` if it has not returned after `seconds`, or after Ctrl-C.
  func perform<Value: Sendable>(within seconds: Double, _ call: @escaping @Sendable (Connection) -> Value)
    -> Value?
  {
    calls.perform(within: seconds) { call(self) }
  }

  /// Like `perform`, on the caller's thread where the watchdog allows. Only for calls that wait on the socket.
  func performDirectly<Value: Sendable>(
    within seconds: Double, _ call: @escaping @Sendable (Connection) -> Value
  ) -> Value? {
    guard let watchdog else { return perform(within: seconds, call) }
    return watchdog.guarding(within: seconds) { call(self) }
  }

  /// With no `wanted` protocol, either will do.
  func connect(to reader: String, protocol wanted: TransmissionProtocol?) -> PCSCStatus {
    var established = SCARDCONTEXT()
    var status = PCSCStatus.noService
    watchdog = Watchdog {
      status = PCSCStatus(SCardEstablishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &established))
    }
    guard status == .success else { return status }
    context = established
    return PCSCStatus(
      SCardConnect(
        established, reader, DWORD(SCARD_SHARE_SHARED), Self.mask(of: wanted), &handle, &activeProtocol))
  }

  func reset(protocol wanted: TransmissionProtocol?) -> PCSCStatus {
    PCSCStatus(
      SCardReconnect(
        handle, DWORD(SCARD_SHARE_SHARED), Self.mask(of: wanted), DWORD(SCARD_RESET_CARD), &activeProtocol))
  }

  func beginTransaction() -> PCSCStatus { PCSCStatus(SCardBeginTransaction(handle)) }

  func endTransaction() -> PCSCStatus { PCSCStatus(SCardEndTransaction(handle, DWORD(SCARD_LEAVE_CARD))) }

  func card() -> (PCSCStatus, Card) {
    var atr = Bytes(repeating: 0, count: Int(MAX_ATR_SIZE))
    var size = DWORD(atr.count)
    let status = PCSCStatus(SCardStatus(handle, nil, nil, nil, nil, &atr, &size))
    let kind: TransmissionProtocol = activeProtocol == DWORD(SCARD_PROTOCOL_T0) ? .t0 : .t1
    return (status, Card(atr: ATR(Bytes(atr.prefix(Int(size)))), transmissionProtocol: kind))
  }

  func transmit(_ command: Bytes) -> (PCSCStatus, Bytes) {
    var size = DWORD(buffer.count)
    let result = SCardTransmit(
      handle, shim_pci(activeProtocol), command, DWORD(command.count), nil, &buffer, &size)
    // A connection that was made just before a reset learns of it only as the loss of its protocol.
    let status = PCSCStatus(result) == .protocolMismatch ? .resetCard : PCSCStatus(result)
    return (status, result == 0 ? Bytes(buffer.prefix(Int(size))) : [])
  }

  private static func mask(of wanted: TransmissionProtocol?) -> DWORD {
    switch wanted {
    case .t0: DWORD(SCARD_PROTOCOL_T0)
    case .t1: DWORD(SCARD_PROTOCOL_T1)
    case nil: DWORD(SCARD_PROTOCOL_T0 | SCARD_PROTOCOL_T1)
    }
  }
}
