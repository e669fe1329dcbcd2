import Glibc
import Support

/// Where a vpcd listens.
package struct Endpoint: Equatable, Sendable, CustomStringConvertible {
  package let host: String
  package let port: UInt16

  /// Reads `HOST:PORT`, with an IPv6 address in brackets.
  package init(_ text: String) throws(SeshellError) {
    guard let colon = text.lastIndex(of: ":"), colon != text.startIndex,
      let port = UInt16(text[text.index(after: colon)...]), port != 0
    else {
      throw SeshellError(
        .invalidInput, "\"\(text)\" is not HOST:PORT. vpcd's usual address is localhost:35963.")
    }
    host = text[..<colon].filter { $0 != "[" && $0 != "]" }
    self.port = port
  }

  package var description: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }
}

/// An outgoing TCP connection.
final class Socket {
  private let descriptor: Int32

  init(connectingTo endpoint: Endpoint) throws(SeshellError) {
    func refusal(_ cause: String) -> SeshellError {
      SeshellError(
        .transportFailure,
        "Cannot reach vpcd at \(endpoint): \(cause). Check that pcscd runs with the vsmartcard-vpcd driver.")
    }
    var hints = addrinfo()
    hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
    var addresses: UnsafeMutablePointer<addrinfo>?
    let result = getaddrinfo(endpoint.host, String(endpoint.port), &hints, &addresses)
    guard result == 0, let first = addresses else { throw refusal(String(cString: gai_strerror(result))) }
    defer { freeaddrinfo(first) }
    var cause = ""
    for address in sequence(first: first.pointee, next: { $0.ai_next?.pointee }) {
      let candidate = socket(address.ai_family, address.ai_socktype | Int32(SOCK_CLOEXEC.rawValue), 0)
      if connect(candidate, address.ai_addr, address.ai_addrlen) == 0 {
        descriptor = candidate
        enable(TCP_NODELAY)
        return
      }
      cause = Files.lastError
      close(candidate)
    }
    throw refusal(cause)
  }

  deinit { close(descriptor) }

  /// Exactly `count` bytes, or `nil` once the peer has closed or `shouldStop`, polled ten times a second, says so.
  func read(_ count: Int, unless shouldStop: () throws -> Bool) rethrows -> Bytes? {
    var bytes = Bytes(repeating: 0, count: count)
    var filled = 0
    while filled < count {
      if try shouldStop() { return nil }
      // vpcd writes length and body apart; a delayed acknowledgement would stall each APDU by 44 ms.
      enable(TCP_QUICKACK)
      var request = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
      guard poll(&request, 1, 100) > 0 else { continue }
      let received = bytes[filled...].withUnsafeMutableBytes { recv(descriptor, $0.baseAddress, $0.count, 0) }
      guard received > 0 || (received < 0 && errno == EINTR) else { return nil }
      filled += max(received, 0)
    }
    return bytes
  }

  /// A peer that has gone is noticed by the next `read`.
  func write(_ bytes: Bytes) {
    var rest = bytes[...]
    while !rest.isEmpty {
      let sent = rest.withUnsafeBytes { send(descriptor, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) }
      if sent < 0 && errno != EINTR { return }
      rest = rest.dropFirst(max(sent, 0))
    }
  }

  private func enable(_ option: Int32) {
    var on: Int32 = 1
    setsockopt(descriptor, Int32(IPPROTO_TCP), option, &on, socklen_t(MemoryLayout<Int32>.size))
  }
}
