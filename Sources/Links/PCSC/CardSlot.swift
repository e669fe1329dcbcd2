import CPCSC
import Support

/// Watches cards come and go in one reader, without connecting to them.
package final class CardSlot {
  private let reader: String
  private var context = SCARDCONTEXT()
  private var state = DWORD(SCARD_STATE_UNAWARE)

  package init(reader: String) throws(SeshellError) {
    self.reader = reader
    try PCSCStatus(SCardEstablishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &context)).check()
  }

  deinit { SCardReleaseContext(context) }

  /// Waits a moment for a change, and returns a number that differs for each insertion, or `nil` while the reader
  /// is empty. The first call does not wait.
  package func look() throws(SeshellError) -> UInt? {
    var request = SCARD_READERSTATE()
    request.dwCurrentState = state
    let status = reader.withCString { name in
      request.szReader = name
      return PCSCStatus(SCardGetStatusChange(context, DWORD(BlockingCalls.slice * 1000), &request, 1))
    }
    if status != .timeout {
      try status.check(reader: reader)
      state = request.dwEventState & ~DWORD(SCARD_STATE_CHANGED)
    }
    if state & DWORD(SCARD_STATE_UNKNOWN) != 0 { throw PCSCStatus.unknownReader.error(reader: reader) }
    // pcsc-lite counts insertions and removals in the upper half, so a quick swap is not missed.
    return state & DWORD(SCARD_STATE_PRESENT) != 0 ? UInt(state >> 16) : nil
  }
}
