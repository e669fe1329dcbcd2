import ISO7816
import Support

// The package `org.globalplatform.upgrade` 1.1 (GlobalPlatform Amendment H).
extension API {
  /// The methods of `OnUpgradeListener`.
  enum UpgradeToken {
    static let onSave: UInt8 = 0
    static let onCleanup: UInt8 = 1
    static let onRestore: UInt8 = 2
    static let onConsolidate: UInt8 = 3
  }

  static let upgradeClasses: [JavaClass] = [
    element, mappedElement, upgradeListener, upgradeManager, simpleElementObject, mappedElementObject,
    savedApplet,
  ]

  static let upgradeListener: JavaClass = Package.upgrade.declareInterface(2, "OnUpgradeListener")

  /// What the runtime keeps of an instance between two versions of its package. No applet sees one.
  static let savedApplet: JavaClass = Package.upgrade.declareClass(
    258, "SavedApplet", cells: 2, references: 0..<2)

  private static let upgradeManager: JavaClass = Package.upgrade.declareClass(
    3, "UpgradeManager",
    statics: [
      .function(0, "isUpgrading", cells: 0) { call in .boolean(call.machine.upgradedPackage != nil) },
      .function(1, "getPreviousPackageVersion", cells: 0) { call in
        let version = try previousPackage(call).version
        return .short(Int(version.major) << 8 | Int(version.minor))
      },
      .function(2, "checkPreviousPackageAID", cells: 3) { call in
        .boolean(try previousPackage(call).aid.bytes == call.bytes(0))
      },
      .function(3, "createElement", cells: 3) { call in .reference(try createElement(call)) },
      .function(4, "matchMappedElement", cells: 1) { call in try matchMappedElement(call) },
      .function(5, "nonNullReference", cells: 0) { _ in .reference(SystemObject.nonNullReference) },
    ])

  private static func previousPackage(_ call: Call) throws -> UpgradedPackage {
    guard let package = call.machine.upgradedPackage else { throw JavaException.system(.illegalUse) }
    return package
  }

  private static func matchMappedElement(_ call: Call) throws -> Slot {
    let object = try call.reference(0)
    guard object != 0 else { return .null }
    try call.machine.charge(call.heap.handleEnd)
    for element in call.heap.mappedElements(in: call.machine.owner.context) {
      if try call.heap.cell(ElementCell.mappedObject, of: element) == object { return .reference(element) }
    }
    return .null
  }
}
