import ISO7816
import Platform
import Support
import Testing

@testable import JavaCardVM

/// Holds the API to the export files of Oracle's and GlobalPlatform's kits, which the project cannot include.
/// `EXPORT_FILES` lists their paths, one a line.
struct ExportFileTests {
  static let paths = (EnvironmentVariables.value(of: "EXPORT_FILES") ?? "").split(separator: "\n").map(
    String.init)

  @Test(.enabled(if: !paths.isEmpty, "EXPORT_FILES names no export files."), arguments: paths)
  func theCardHasAllThatIsExported(path: String) throws {
    let file = try ExportFile(Files.read(path, limit: 1 << 20))
    let package = try #require(API.Package.all.first { $0.aid.bytes == file.aid })
    #expect(!file.classes.isEmpty)
    for exported in file.classes {
      guard let type = API.classes[JavaClass.Identifier(package: package.aid, key: exported.token)] else {
        Issue.record("\(exported.name) is missing")
        continue
      }
      #expect(type.name == exported.name && type.isInterface == exported.isInterface)
      let known = API.classes.values.filter { type.isAssignable(to: $0) }.map(\.name)
      #expect(Set(exported.supertypes).isSubset(of: known), "\(type.name)")
      // What an abstract class or an interface declares, each of the card's own classes behind it must have.
      let implementers = API.classes.values.filter { $0.identifier.key >= 256 && $0.isAssignable(to: type) }
      for method in exported.methods {
        let found: [Method?] =
          method.isStatic
          ? [type.staticMethods[method.token].map(Method.native)]
          : type.isInterface
            ? implementers.map { $0.method(method.token, of: type) }
            : ([type] + implementers).map { $0.method(method.token) }
        for candidate in found {
          guard case .native(let native) = candidate, native.name == method.name,
            native.argumentCells == method.cells
          else {
            Issue.record(
              "\(type.name).\(method.name) with token \(method.token) is missing or has other arguments")
            continue
          }
        }
      }
    }
  }
}

/// An export file of format 2.1 or 2.2 (Java Card virtual machine specification, chapter 5).
private struct ExportFile {
  typealias Member = (token: UInt8, name: String, isStatic: Bool, cells: Int)

  var aid = Bytes()
  var classes: [(token: Int, name: String, isInterface: Bool, supertypes: [String], methods: [Member])] = []

  init(_ bytes: Bytes) throws {
    var reader = ByteReader(bytes, subject: "The export file", code: .invalidFile)
    func number() throws -> Int { Int(try reader.uint16()) }
    _ = try reader.bytes(6)
    var pool: [Bytes] = []
    for _ in 0..<(try number()) {
      switch try reader.byte() {
      case 1: pool.append(try reader.bytes(number()))
      case 3: pool.append(try reader.bytes(4))
      case 7: pool.append(try reader.bytes(2))
      default: pool.append(try (reader.bytes(5), reader.lengthPrefixed()).1)
      }
    }
    func text() throws -> String { String(decoding: pool[try number()], as: UTF8.self) }
    func className() throws -> String {
      String(
        decoding: pool[Int(pool[try number()].bigEndianValue)].map { $0 == 0x2F ? 0x2E : $0 }, as: UTF8.self)
    }
    aid = pool[try number()]
    for _ in 0..<(try reader.byte()) {
      let (token, flags, name) = try (reader.byte(), number(), className())
      let supertypes =
        try (0..<number()).map { _ in try className() } + (0..<reader.byte()).map { _ in try className() }
      for _ in 0..<(try number()) {
        _ = try reader.bytes(7)
        _ = try reader.bytes(8 * number())
      }
      let methods: [Member] = try (0..<number()).map { _ in
        let (token, flags, name, descriptor) = try (reader.byte(), number(), text(), text())
        let arguments = descriptor.prefix { $0 != ")" }.matches(of: /\[*(?:L[^;]*;|[BSZI])/)
        let cells = arguments.map { $0.output == "I" ? 2 : 1 }.reduce(flags & 8 == 0 ? 1 : 0, +)
        return (token, name, flags & 8 != 0 || name == "<init>", cells)
      }
      classes.append((Int(token), name, flags & 0x200 != 0, supertypes, methods))
    }
  }
}
