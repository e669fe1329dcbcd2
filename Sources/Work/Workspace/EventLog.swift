import Credentials
import FoundationEssentials
import Synchronization

/// The session's latest events, until they are taken. Timers add to it from other threads.
package final class EventLog: Sendable {
  package struct Entry: Sendable {
    package let time: Date
    package let event: CredentialSession.Event
  }

  private static let capacity = 256

  private let entries = Mutex<[Entry]>([])

  func add(_ event: CredentialSession.Event, at time: Date) {
    entries.withLock { entries in
      if entries.count == Self.capacity { entries.removeFirst() }
      entries.append(Entry(time: time, event: event))
    }
  }

  /// The events since the last call, oldest first.
  package func take() -> [Entry] {
    entries.withLock { entries in exchange(&entries, with: []) }
  }
}
