import Cryptography
import FoundationEssentials
import Presentment
import Support
import Trace

/// Whether a run is recorded, replayed or neither, and the time and the randomness that follow from that.
struct RecordOrReplay {
  /// `nil` for neither.
  let recording: (any Recording)?

  init() {
    recording = nil
  }

  init(_ settings: Settings, messages: any Messages) throws {
    if let path = ReaderChoice.replayPath(in: settings.reader) {
      recording = try Replay(path: path)
    } else if let path = settings.recordingPath {
      recording = try Recorder(
        path: path, keepsCardNumbers: settings.showsSecrets, wording: messages.advice(for:),
        notice: messages.notice)
    } else {
      recording = nil
    }
  }

  var replay: Replay? { recording as? Replay }

  var randomness: Randomness {
    guard let recording else { return .system }
    return Randomness { count in
      try recording.randomBytes(count) { try Randomness.system.bytes(count) }
    }
  }

  /// A replay takes place at the time of its recording.
  var clock: SessionClock {
    guard let time = replay?.time else { return .system }
    return SessionClock(
      date: { Date(timeIntervalSince1970: Double(time)) }, instant: SessionClock.system.instant)
  }
}
