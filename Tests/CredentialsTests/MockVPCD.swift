import Dispatch
import Glibc
import Support
import Testing

/// The reader's end of the vpcd protocol, on a free port of the loopback interface.
final class MockVPCD: @unchecked Sendable {
  let address: String
  private let listener = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
  /// Used only on `queue`, since it blocks.
  private var peer: Int32?
  private let queue = DispatchQueue(label: "mock vpcd")

  init() throws {
    var place = sockaddr_in()
    place.sin_family = sa_family_t(AF_INET)
    place.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
    var size = socklen_t(MemoryLayout<sockaddr_in>.size)
    var patience = timeval(tv_sec: 120, tv_usec: 0)
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, socklen_t(MemoryLayout<timeval>.size))
    let isListening = withUnsafeMutablePointer(to: &place) { [listener] in
      $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
        bind(listener, $0, size) == 0 && listen(listener, 1) == 0 && getsockname(listener, $0, &size) == 0
      }
    }
    address = "127.0.0.1:\(place.sin_port.bigEndian)"
    try #require(isListening)
  }

  deinit { for descriptor in [listener, peer ?? -1] { close(descriptor) } }

  /// The answers, one for each APDU. An empty one means that the card has gone.
  func send(_ commands: String...) async throws -> [String] {
    let messages = try commands.map { try Bytes(hex: $0) }
    return await onQueue { peer in messages.map { Self.exchange($0, with: peer).hex } }
  }

  /// Returns once the card has dealt with it, which its next ATR shows.
  func dropField() async {
    await onQueue { peer in
      Glibc.send(peer, [0, 1, 0] as Bytes, 3, Int32(MSG_NOSIGNAL))
      _ = Self.exchange([4], with: peer)
    }
  }

  func hangUp() async { await onQueue { _ = shutdown($0, Int32(SHUT_RDWR)) } }

  private func onQueue<Result: Sendable>(_ body: @escaping @Sendable (Int32) -> Result) async -> Result {
    await withCheckedContinuation { continuation in
      queue.async {
        let peer = self.peer ?? accept(self.listener, nil, nil)
        self.peer = peer
        continuation.resume(returning: body(peer))
      }
    }
  }

  private static func exchange(_ message: Bytes, with peer: Int32) -> Bytes {
    func read(_ count: Int) -> Bytes {
      var bytes = Bytes(repeating: 0, count: count)
      return count > 0 && recv(peer, &bytes, count, Int32(MSG_WAITALL)) == count ? bytes : []
    }
    Glibc.send(peer, message.count.bigEndianBytes(2) + message, message.count + 2, Int32(MSG_NOSIGNAL))
    return read(Int(read(2).bigEndianValue))
  }
}
