import CAPFile
import Cryptography
import GlobalPlatform
import ISO7816
import Platform
import Support
import TestSupport
import VirtualElement

/// The project's own files, of which seeds are made.
enum Material {
  /// The files with this ending among the bundles, the test applets and the examples.
  static func paths(ending: String) -> [String] {
    let bundles = ["Applets", "Tests/Applets"].flatMap { parent in
      Files.names(in: "\(Fixtures.root)/\(parent)").map { "\(parent)/\($0)" }
    }
    return (bundles + ["Examples"]).map { "\(Fixtures.root)/\($0)" }.flatMap { folder in
      Files.names(in: folder).filter { $0.hasSuffix(ending) }.map { "\(folder)/\($0)" }
    }.sorted()
  }

  static func files(ending: String) throws -> [Bytes] {
    try paths(ending: ending).map { try Files.read($0, limit: 1 << 20) }
  }

  static func package(_ name: String, in folder: String = "Tests/Applets") throws -> CAPFile {
    try CAPFile(path: "\(Fixtures.root)/\(folder)/\(name)/\(name).cap")
  }
}

extension TemporaryFolder {
  /// Writes a file for a parser that takes only paths, and returns its path.
  @discardableResult
  func write(_ contents: Bytes, as name: String) throws -> String {
    // Foundation and `Files.replace` wait for the disk, which takes longer than the parsing.
    let file = try FileDescriptor.open("\(path)/\(name)", .writeOnly, .create(mode: 0o600), .truncate)
    defer { file.close() }
    try Files.write(contents, to: file)
    return "\(path)/\(name)"
  }
}

extension Randomness {
  /// With it, a recorded handshake fits every later run.
  static let fixed = Randomness { count in (0..<count).map { UInt8(truncatingIfNeeded: $0 + 1) } }
}

extension CardChannel {
  func openWithTestKeys(level: UInt8) throws {
    options.level = SecurityLevel(rawValue: level)
    try openSecureChannel([CandidateKeys(name: "test", keys: .test())])
  }
}

/// A new virtual card that keeps what passes between it and the host.
final class TappedCard: CardTransport {
  let name = "tapped card"
  let atr = ATR([0x3B, 0x80, 0x01, 0x81])
  let isPresent = true
  let transmissionProtocol = TransmissionProtocol.t1
  var exchanges: [(command: Bytes, answer: Bytes)] = []
  private let card: VirtualCard
  private let folder: TemporaryFolder

  init(_ profile: VirtualCard.Profile = .init()) throws {
    folder = try TemporaryFolder()
    card = try VirtualCard(path: folder.path + "/card.db", name: name, profile: profile, randomness: .fixed)
  }

  /// The issuer domain, in a secure channel whose level leaves commands and answers as they are.
  func authenticated() throws -> SecurityDomain {
    let domain = try SecurityDomain(on: CardChannel(self, randomness: .fixed))
    try domain.channel.openWithTestKeys(level: 0)
    exchanges = []
    return domain
  }

  func transmit(_ command: Bytes) throws -> Bytes {
    let answer = try card.wired.transmit(command)
    exchanges.append((command, answer))
    return answer
  }

  func reset() throws { try card.wired.reset() }
  func beginExclusive() {}
  func endExclusive() {}
}

extension SecurityDomain {
  /// Loads a package and installs its applets.
  func add(_ file: CAPFile) throws {
    _ = try perform(.load(Loading(file), into: aid))
    for module in file.appletAIDs {
      _ = try perform(.install(module, module: module, loadFile: file.packageAID))
    }
  }
}
