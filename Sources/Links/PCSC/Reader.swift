import CPCSC
import ISO7816
import Support

/// A PC/SC reader as it was when listed.
package struct Reader: Sendable {
  package let name: String
  /// The ATR of the card in it, or `nil` if it is empty or mute.
  package let atr: ATR?
  /// Whether some program is connected to its card.
  package let isInUse: Bool
  /// Whether it reports a card that gives no answer to reset, as an empty SAM slot does.
  package let isMute: Bool

  package init(name: String, atr: ATR?, isInUse: Bool = false, isMute: Bool = false) {
    self.name = name
    self.atr = atr
    self.isInUse = isInUse
    self.isMute = isMute
  }

  /// Whether the reader with exactly this name has a card in it. It has none if the daemon does not answer.
  package static func holdsCard(_ name: String) -> Bool {
    guard let readers = try? all() else { return false }
    return readers.contains { $0.name == name && $0.atr != nil }
  }

  /// Every reader, in the daemon's order. It connects to no card, so a busy one cannot hold it up.
  package static func all(timeout: Double = PCSCTransport.defaultTimeout) throws(SeshellError) -> [Reader] {
    // A queue of its own, so that a listing which hangs holds up no other thread's, nor any later one.
    let calls = BlockingCalls(label: "seshell.readers")
    let outcome = calls.perform(within: min(timeout, PCSCTransport.busyWait)) {
      Result { () throws(SeshellError) in try list() }
    }
    if let outcome { return try outcome.get() }
    try Interrupt.check()
    throw SeshellError(
      .serviceUnavailable, "The PC/SC daemon does not answer. Restart it (`sudo systemctl restart pcscd`).")
  }

  private static func list() throws(SeshellError) -> [Reader] {
    var context = SCARDCONTEXT()
    try PCSCStatus(SCardEstablishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &context)).check()
    defer { SCardReleaseContext(context) }
    // pcscd holds 16 readers with names of 128 bytes; one call leaves no gap for the list to change in.
    var names = [CChar](repeating: 0, count: 1 << 15)
    var size = DWORD(names.count)
    let status = PCSCStatus(SCardListReaders(context, nil, &names, &size))
    if status == .noReaders { return [] }
    try status.check()
    return names.prefix(Int(size)).split(separator: 0).map { name in
      var state = SCARD_READERSTATE()
      (name + [0]).withUnsafeBufferPointer { terminated in
        state.szReader = terminated.baseAddress
        // A reader that vanished meanwhile leaves the state empty, and so shows as holding no card.
        SCardGetStatusChange(context, 0, &state, 1)
      }
      let atr = withUnsafeBytes(of: state.rgbAtr) { ATR(Bytes($0.prefix(Int(state.cbAtr)))) }
      let isPresent = state.dwEventState & DWORD(SCARD_STATE_PRESENT) != 0
      let isMute = isPresent && state.dwEventState & DWORD(SCARD_STATE_MUTE) != 0
      return Reader(
        name: String(decoding: name.map(UInt8.init(bitPattern:)), as: UTF8.self),
        atr: isPresent && !isMute ? atr : nil,
        isInUse: state.dwEventState & DWORD(SCARD_STATE_INUSE | SCARD_STATE_EXCLUSIVE) != 0, isMute: isMute)
    }
  }

  /// The reader that `wanted` names: in full, by index from 0, or by a part that only one name has.
  /// With no name, the only reader that holds a card.
  package static func choose(_ wanted: String?, among readers: [Reader]) throws(SeshellError) -> Reader {
    guard !readers.isEmpty else { throw PCSCStatus.noReaders.error(reader: "") }
    let listing = readers.enumerated().map { index, reader in "\(index): \(reader.name)" }.joined(
      separator: "; ")
    let matches: [Reader]
    if let wanted {
      if let exact = readers.first(where: { $0.name == wanted }) { return exact }
      if wanted.count <= 2, let index = Int(wanted) {
        matches = readers.indices.contains(index) ? [readers[index]] : []
      } else {
        matches = readers.filter { $0.name.lowercased().contains(wanted.lowercased()) }
      }
      if matches.isEmpty {
        throw SeshellError(.noReader, "No reader matches \"\(wanted)\". Choose one of these. \(listing)")
      }
    } else {
      matches = readers.filter { $0.atr != nil }
      if matches.isEmpty {
        let error = PCSCStatus.noCard.error(reader: readers.count == 1 ? readers[0].name : "any reader")
        guard let mute = readers.first(where: \.isMute) else { throw error }
        throw error.adding("\(mute.name) gives no answer: if a card is in it, check which way it faces.")
      }
    }
    guard matches.count == 1 else {
      var problem = "hold a card"
      if let wanted { problem = "match \"\(wanted)\"" }
      throw SeshellError(.invalidInput, "Several readers \(problem).").advising(ReaderRemedy.nameReader)
        .adding(listing)
    }
    return matches[0]
  }
}
