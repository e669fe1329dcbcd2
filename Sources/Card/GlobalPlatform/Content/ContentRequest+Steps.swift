import ISO7816
import Support

/// The two halves of INSTALL [for install and make selectable] (GlobalPlatform 2.3.1, 11.5.2.1).
extension ContentRequest {
  /// This installation, leaving the application installed but not selectable.
  package var withoutMakingSelectable: ContentRequest {
    ContentRequest(
      name: name, target: target, ins: ins, p1: p1 & ~0x08, body: body, receiptSubject: receiptSubject,
      advice: advice)
  }

  package static func makeSelectable(_ instance: AID, privileges: Privileges) -> ContentRequest {
    ContentRequest(
      name: "INSTALL [for make selectable] of \(instance)", target: instance, ins: 0xE6, p1: 0x08,
      body: [[], [], instance.bytes, privileges.bytes, []].flatMap { (field: Bytes) in field.lengthPrefixed },
      receiptSubject: [])
  }
}
