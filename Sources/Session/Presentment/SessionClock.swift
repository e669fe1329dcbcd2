import Dispatch
import FoundationEssentials
import Synchronization

/// What a session measures its time limits with, and dates its certificates and history by.
public struct SessionClock: Sendable {
  package let date: @Sendable () -> Date
  package let instant: @Sendable () -> ContinuousClock.Instant
  /// Calls the closure, on any thread, once `instant` has advanced by the duration.
  package let schedule: @Sendable (Duration, @escaping @Sendable () -> Void) -> Void

  /// The machine's clocks.
  public static let system: SessionClock = SessionClock(date: { Date() }, instant: { .now })

  /// A clock that moves only when `manual` is advanced.
  public init(_ manual: ManualClock) {
    date = { manual.now }
    instant = { manual.instant }
    schedule = { delay, action in manual.schedule(after: delay, action) }
  }

  package init(
    date: @escaping @Sendable () -> Date, instant: @escaping @Sendable () -> ContinuousClock.Instant
  ) {
    self.date = date
    self.instant = instant
    schedule = { delay, action in
      // A little late, so that the deadline has surely passed by then.
      let seconds = delay / .seconds(1) + 0.01
      DispatchQueue.global().asyncAfter(deadline: .now() + seconds, execute: action)
    }
  }
}

/// Time that stands still until it is advanced, for testing the presentment rules without waiting for them.
public final class ManualClock: Sendable {
  private struct State {
    var elapsed = Duration.zero
    var timers: [(due: Duration, action: @Sendable () -> Void)] = []
  }

  private let start: Date
  private let origin = ContinuousClock.now
  private let state = Mutex(State())

  /// A clock that shows `start`.
  public init(startingAt start: Date = Date()) { self.start = start }

  /// The time that it shows.
  public var now: Date { start + state.withLock { $0.elapsed } / .seconds(1) }

  var instant: ContinuousClock.Instant { origin + state.withLock { $0.elapsed } }

  /// Moves it forward, and lets each limit that passes on the way take effect. It never goes back.
  public func advance(by duration: Duration) {
    let end = state.withLock { $0.elapsed } + max(duration, .zero)
    while let action = nextAction(until: end) { action() }
  }

  func schedule(after delay: Duration, _ action: @escaping @Sendable () -> Void) {
    state.withLock { state in state.timers.append((state.elapsed + delay, action)) }
  }

  /// Moves to the earliest timer and takes it out, or to `end` if none is due by then.
  private func nextAction(until end: Duration) -> (@Sendable () -> Void)? {
    state.withLock { state in
      let timers = state.timers
      let earliest = timers.indices.min { first, second in timers[first].due < timers[second].due }
      guard let earliest, timers[earliest].due <= end else {
        state.elapsed = max(state.elapsed, end)
        return nil
      }
      state.elapsed = max(state.elapsed, timers[earliest].due)
      return state.timers.remove(at: earliest).action
    }
  }
}
