internal import Glibc

extension FileDescriptor {
  /// Whether a read would not block, within `timeout`. A signal ends the wait early.
  package func waitUntilReadable(timeout: Duration) -> Bool { wait(for: POLLIN, timeout: timeout) }

  /// Whether `atomicWriteSize` bytes can be written without blocking, within `timeout`. A signal ends the
  /// wait early.
  package func waitUntilWritable(timeout: Duration) -> Bool { wait(for: POLLOUT, timeout: timeout) }

  private func wait(for event: Int32, timeout: Duration) -> Bool {
    let (seconds, attoseconds) = timeout.components
    let milliseconds = seconds * 1000 + attoseconds / 1_000_000_000_000_000
    var request = pollfd(fd: rawValue, events: Int16(event), revents: 0)
    return poll(&request, 1, Int32(clamping: max(milliseconds, 0))) > 0
  }
}
