import ISO7816
import Support

/// Where a reader's command goes. The element's field and a host card share this first step.
enum Routing {
  /// It goes nowhere, and gets this answer.
  case refused(StatusWord)
  /// A SELECT by name, which the filter decides on.
  case selection(CommandAPDU)
  /// It is for the selected application.
  case application(CommandAPDU)

  init(_ bytes: Bytes, isAnySelected: Bool) {
    guard let command = try? CommandAPDU(bytes: bytes) else {
      self = .refused(.wrongLength)
      return
    }
    self =
      if command.logicalChannel != 0 || command.ins == 0x70 {
        .refused(.channelNotSupported)
      } else if command.ins == 0xA4, command.p1 == 0x04 {
        .selection(command)
      } else if isAnySelected {
        .application(command)
      } else {
        .refused(.noApplicationSelected)
      }
  }
}

extension StatusWord {
  static let channelNotSupported = StatusWord(0x6881)
  static let noApplicationSelected = StatusWord(0x6999)
}
