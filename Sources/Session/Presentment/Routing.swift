import ISO7816
import Support

/// Where a reader's command goes. The element's field and a host card share this first step.
package enum Routing {
  /// It goes nowhere, and gets this answer.
  case refused(StatusWord)
  /// A SELECT by name, which the filter decides on.
  case selection(CommandAPDU)
  /// It is for the selected application.
  case application(CommandAPDU)

  package init(_ bytes: Bytes, isAnySelected: Bool) {
    guard let command = try? CommandAPDU(bytes: bytes) else {
      self = .refused(.wrongLength)
      return
    }
    if command.concernsOtherChannel {
      self = .refused(.channelNotOpen)
    } else if command.isSelectByNameInAnyClass {
      self = .selection(command)
    } else if isAnySelected {
      self = .application(command)
    } else {
      self = .refused(.selectionFailed)
    }
  }
}

extension ATR {
  /// What PC/SC makes of an ISO/IEC 14443-4 card with no historical bytes.
  package static let contactless = ATR([0x3B, 0x80, 0x80, 0x01, 0x01])
}
