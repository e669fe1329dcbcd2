internal import Glibc

/// The thread that makes the call.
package enum CurrentThread {
  /// Blocks the thread. A signal ends the wait early.
  package static func sleep(for duration: Duration) {
    let (seconds, attoseconds) = duration.components
    var time = timespec(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
    nanosleep(&time, nil)
  }
}
