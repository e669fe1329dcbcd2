import Credentials
import FoundationEssentials
import Synchronization

/// The session's events that `events` has not shown yet. Timers add to it from other threads.
final class EventLog: Sendable {
  private static let capacity = 256

  private let entries = Mutex<[(time: Date, event: CredentialSession.Event)]>([])

  func add(_ event: CredentialSession.Event, at time: Date) {
    entries.withLock { $0 = $0.suffix(Self.capacity - 1) + [(time, event)] }
  }

  func take() -> [(time: Date, event: CredentialSession.Event)] {
    entries.withLock { entries in
      defer { entries = [] }
      return entries
    }
  }
}
