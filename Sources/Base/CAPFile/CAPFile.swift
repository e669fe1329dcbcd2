import ISO7816
import Support

/// One Java Card package in the compact CAP format, versions 2.1 to 2.3 (Java Card VM specification, chapter 6).
///
/// Reading checks the file's framing and the parts that a host needs. Classes and bytecode are the card's to check.
package struct CAPFile: Sendable {
  /// A version of a package or of the CAP format.
  package struct Version: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let major: UInt8
    package let minor: UInt8

    package init(major: UInt8, minor: UInt8) {
      self.major = major
      self.minor = minor
    }

    package var description: String { "\(major).\(minor)" }

    package static func < (left: Version, right: Version) -> Bool {
      (left.major, left.minor) < (right.major, right.minor)
    }
  }

  package struct Applet: Hashable, Sendable {
    package let aid: AID
    /// Where the applet's `install` method starts in the Method component.
    package let installMethodOffset: Int
  }

  /// The most bytes that a file may have, and the most that its components may unpack to.
  package static let sizeLimit = 4 << 20

  package let formatVersion: Version
  package let packageAID: AID
  package let packageVersion: Version
  package let applets: [Applet]
  /// The imported packages, in the order of their package tokens.
  package let imports: [Import]
  private let components: [Component: Bytes]

  /// Reads a `.cap` archive or plain load data, such as an `.ijc` file. `name` stands for the file in errors.
  package init(archive: Bytes, name: String) throws(SeshellError) {
    do throws(SeshellError) {
      guard archive.count <= Self.sizeLimit else { throw Self.tooLarge }
      let isZIP = archive.starts(with: "PK".utf8)
      try self.init(components: Component.split(isZIP ? CAPArchive(archive).joinedComponents() : archive))
    } catch {
      throw error.at(name).adding(Self.advice)
    }
  }

  /// Reads the archive or load data in the file at `path`.
  package init(path: String) throws(SeshellError) {
    try self.init(archive: Files.read(path, limit: Self.sizeLimit), name: path)
  }

  /// Reads components that follow one another, as LOAD carries them.
  package init(loadData: Bytes) throws(SeshellError) {
    do throws(SeshellError) {
      guard loadData.count <= Self.sizeLimit else { throw Self.tooLarge }
      try self.init(components: Component.split(loadData))
    } catch {
      throw error.adding(Self.advice)
    }
  }

  package var appletAIDs: [AID] { applets.map(\.aid) }

  /// The oldest Java Card release that has the imported `javacard.framework`; `nil` if that is not known.
  package var javaCardVersion: String? {
    let framework = imports.first { $0.aid == AID(rid: 0xA0_0000_0062, pix: [1, 1]) }
    let releases = [
      "1.0": "2.1.1", "1.1": "2.2.0", "1.2": "2.2.1", "1.3": "2.2.2", "1.4": "3.0.1", "1.5": "3.0.4",
      "1.6": "3.0.5", "1.8": "3.1.0", "1.9": "3.2.0",
    ]
    guard let framework else { return nil }
    return releases[framework.version.description]
  }

  /// The components in load order, without Descriptor and Debug: the Load File Data Block.
  package var loadData: Bytes {
    Component.loadOrder.flatMap { component in self[component].map(component.framing) ?? [] }
  }

  /// The Descriptor component as it may follow the load data; empty if the file has none.
  package var descriptor: Bytes { self[.descriptor].map(Component.descriptor.framing) ?? [] }

  /// A component's contents, without its tag and size.
  package subscript(component: Component) -> Bytes? { components[component] }

  static let tooLarge = SeshellError(.invalidFile, "It is larger than the limit of \(sizeLimit) bytes.")
  private static let advice = "Check that it is the right file, or convert the package again."

  private init(components: [Component: Bytes]) throws(SeshellError) {
    self.components = components
    if let missing = Component.required.first(where: { components[$0] == nil }) {
      throw SeshellError(.invalidFile, "The CAP file has no \(missing.name) component.")
    }

    var header = Component.header.reader(components[.header] ?? [])
    _ = try header.bytes(4)
    formatVersion = try header.version()
    guard formatVersion.major == 2, (1...3).contains(formatVersion.minor) else {
      throw SeshellError(.invalidFile, "CAP format \(formatVersion) is not supported, only 2.1 to 2.3.")
    }
    _ = try header.byte()
    packageVersion = try header.version()
    packageAID = try header.aid()

    var importList = Component.imports.reader(components[.imports] ?? [])
    var imports: [Import] = []
    for _ in 0..<(try importList.byte()) {
      let version = try importList.version()
      imports.append(Import(aid: try importList.aid(), version: version))
    }
    self.imports = imports

    var appletList = Component.applet.reader(components[.applet] ?? [0])
    var applets: [Applet] = []
    for _ in 0..<(try appletList.byte()) {
      applets.append(Applet(aid: try appletList.aid(), installMethodOffset: Int(try appletList.uint16())))
    }
    self.applets = applets
    try checkDirectory()
  }

  /// The Directory lists every component's size, which shows up a lost optional component.
  private func checkDirectory() throws(SeshellError) {
    var directory = Component.directory.reader(components[.directory] ?? [])
    _ = try directory.bytes(4)
    let checked = Component.applet.rawValue...Component.export.rawValue
    for component in Component.allCases where checked.contains(component.rawValue) {
      let listed = Int(try directory.uint16())
      let actual = components[component]?.count ?? 0
      guard listed == actual else {
        throw SeshellError(
          .invalidFile, "The \(component.name) component has \(actual) bytes; the Directory lists \(listed).")
      }
    }
  }
}

extension ByteReader {
  fileprivate mutating func version() throws(SeshellError) -> CAPFile.Version {
    let minor = try byte()
    return CAPFile.Version(major: try byte(), minor: minor)
  }

  fileprivate mutating func aid() throws(SeshellError) -> AID {
    let bytes = try lengthPrefixed()
    guard let aid = try? AID(bytes) else { throw malformed("an AID has \(bytes.count) bytes, not 5 to 16") }
    return aid
  }
}
