import ISO7816
import Support

/// The two halves of INSTALL [for install and make selectable] (GlobalPlatform 2.3.1, 11.5.2.1).
extension ContentRequest {
  /// This installation, leaving the application installed but not selectable.
  package var withoutMakingSelectable: ContentRequest {
    ContentRequest(
      name: name, target: target, ins: ins, p1: p1 & ~InstallRole.makeSelectable, body: body,
      receiptSubject: receiptSubject,
      remedy: remedy, advice: advice)
  }

  package static func makeSelectable(_ instance: AID, privileges: Privileges) -> ContentRequest {
    install(
      "INSTALL [for make selectable]", of: instance, p1: InstallRole.makeSelectable,
      [[], [], instance.bytes, privileges.bytes, []], receipt: [])
  }
}
