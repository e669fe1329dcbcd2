import ISO7816
import Support

/// The install parameters field of INSTALL [for install] (GlobalPlatform 2.3.1, table 11-49).
package struct InstallParameters: Sendable {
  private static let applicationTag: UInt32 = 0xC9
  private static let systemTag: UInt32 = 0xEF
  /// ETSI TS 102 226, 8.2.1.3.2.2.
  private static let uiccTag: UInt32 = 0xEA

  /// The field as it is sent.
  package let bytes: Bytes

  /// Each part is the value of its object, without the tag.
  package init(application: Bytes = [], system: Bytes = [], uicc: Bytes = []) {
    var objects = [TLV(Self.applicationTag, application)]
    if !system.isEmpty { objects.append(TLV(Self.systemTag, system)) }
    if !uicc.isEmpty { objects.append(TLV(Self.uiccTag, uicc)) }
    bytes = objects.flatMap(\.bytes)
  }

  /// A field that is sent as it is.
  package init(whole: Bytes) { bytes = whole }

  /// The parameters that the applet's `install` method gets; `nil` if the field has none.
  package var application: Bytes? {
    TLV.parseLeading(bytes).objects.first { $0.tag == Self.applicationTag }?.value
  }

  /// Whether the field, and the system parameters in it, are whole objects.
  package var isWellFormed: Bool {
    guard let objects = try? TLV.parse(bytes) else { return false }
    return objects.allSatisfy { $0.tag != Self.systemTag || (try? TLV.parse($0.value)) != nil }
  }

  /// Whether `bytes` are objects with an applet's parameters among them, and so most likely a whole field.
  package static func isWholeField(_ bytes: Bytes) -> Bool {
    guard let objects = try? TLV.parse(bytes) else { return false }
    return objects.contains { $0.tag == applicationTag }
  }
}
