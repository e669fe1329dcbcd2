import Support

extension CAPFile {
  /// A part of a CAP file. The raw value is its tag.
  package enum Component: UInt8, CaseIterable, Sendable {
    case header = 1
    case directory = 2
    case applet = 3
    case imports = 4
    case constantPool = 5
    case classes = 6
    case method = 7
    case staticField = 8
    case referenceLocation = 9
    case export = 10
    case descriptor = 11
    case debug = 12
    case staticResources = 13

    /// The order in which a card expects the components that it needs.
    package static let loadOrder: [Component] = [
      .header, .directory, .imports, .applet, .classes, .method, .staticField, .export, .constantPool,
      .referenceLocation, .staticResources,
    ]

    static let required = loadOrder.filter { ![.applet, .export, .staticResources].contains($0) }

    /// The name in messages, and of the component's file in an archive.
    package var name: String {
      switch self {
      case .header: "Header"
      case .directory: "Directory"
      case .applet: "Applet"
      case .imports: "Import"
      case .constantPool: "ConstantPool"
      case .classes: "Class"
      case .method: "Method"
      case .staticField: "StaticField"
      case .referenceLocation: "RefLocation"
      case .export: "Export"
      case .descriptor: "Descriptor"
      case .debug: "Debug"
      case .staticResources: "StaticResources"
      }
    }

    /// A cursor over this component's contents, whose errors name the component.
    package func reader(_ contents: Bytes) -> ByteReader {
      ByteReader(contents, subject: "The \(name) component", code: .invalidFile)
    }

    /// The contents behind the component's tag and size.
    package func framing(_ contents: Bytes) -> Bytes {
      [rawValue] + contents.count.bigEndianBytes(sizeWidth) + contents
    }

    var sizeWidth: Int { self == .staticResources ? 4 : 2 }

    static let extendedFormat = SeshellError(
      .invalidFile, "It is in the extended CAP format, and only the compact format is supported.")

    /// What the Header component's contents start with.
    private static let magic: Bytes = [0xDE, 0xCA, 0xFF, 0xED]
    /// Where the Header's flags lie in load data, and the one that marks the extended format.
    private static let flagsOffset = 9
    private static let extendedFlag: UInt8 = 0x08
    private static let firstCustomTag: UInt8 = 128

    /// Cuts load data into components. Custom ones are passed over.
    static func split(_ data: Bytes) throws(SeshellError) -> [Component: Bytes] {
      guard data.first == header.rawValue, data.dropFirst(3).starts(with: magic) else {
        throw SeshellError(.invalidFile, "It is not a CAP file: no Header component starts it.")
      }
      // The extended format has wider sizes, so it must be told apart before any other size is read.
      if data.count > flagsOffset, data[flagsOffset] & extendedFlag != 0 { throw extendedFormat }
      var reader = ByteReader(data, subject: "The load data", code: .invalidFile)
      var components: [Component: Bytes] = [:]
      while !reader.isAtEnd {
        let tag = try reader.byte()
        let component = Component(rawValue: tag)
        guard component != nil || tag >= firstCustomTag else {
          throw reader.malformed("no component has tag \(tag)")
        }
        let size = try reader.bytes(component?.sizeWidth ?? 2).bigEndianValue
        let contents = try reader.bytes(Int(size))
        if let component, components.updateValue(contents, forKey: component) != nil {
          throw reader.malformed("the \(component.name) component comes twice")
        }
      }
      return components
    }
  }
}
