import Platform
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
  private let descriptor: FileDescriptor

  init(connectingTo endpoint: Endpoint) throws(SeshellError) {
    do {
      descriptor = try FileDescriptor.connect(toHost: endpoint.host, port: endpoint.port)
    } catch {
      throw SeshellError(
        .transportFailure,
        "Cannot reach vpcd at \(endpoint): \(error). Check that pcscd runs with the vsmartcard-vpcd driver.")
    }
  }

  deinit { descriptor.close() }

  /// Exactly `count` bytes, or `nil` once the peer has closed or `shouldStop`, polled ten times a second, says so.
  func read(_ count: Int, unless shouldStop: () throws -> Bool) rethrows -> Bytes? {
    var bytes = Bytes()
    while bytes.count < count {
      if try shouldStop() { return nil }
      // vpcd writes length and body apart; a delayed acknowledgement would stall each APDU by 44 ms.
      descriptor.acknowledgeAtOnce()
      guard descriptor.waitUntilReadable(timeout: .milliseconds(100)) else { continue }
      do {
        let received = try descriptor.read(upTo: count - bytes.count)
        if received.isEmpty { return nil }
        bytes += received
      } catch {
        guard error == .interrupted else { return nil }
      }
    }
    return bytes
  }

  /// A peer that has gone is noticed by the next `read`.
  func write(_ bytes: Bytes) {
    var rest = bytes[...]
    while !rest.isEmpty {
      do {
        rest = rest.dropFirst(try descriptor.send(rest))
      } catch {
        guard error == .interrupted else { return }
      }
    }
  }
}
