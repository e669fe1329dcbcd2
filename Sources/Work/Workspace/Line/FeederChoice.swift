import Batch
import PCSC
import Support

/// Where a batch takes cards from, as a user names it.
package enum FeederChoice: Equatable {
  case hopper(String)
  case reader(ReaderChoice)

  /// With no `names`, the only reader, or the only one with a card: any other might hold somebody's own token.
  /// - Parameter takingAll: Adds every PC/SC reader.
  package static func all(named names: [String], takingAll: Bool) throws -> [FeederChoice] {
    var choices = try names.map(FeederChoice.init)
    let hasDuplicate = choices.contains { choice in choices.count { $0 == choice } > 1 }
    guard !hasDuplicate else {
      throw SeshellError(.invalidInput, advising: WorkspaceRemedy.nameEachReaderOnce)
    }
    guard takingAll || names.isEmpty else { return choices }
    var readers = try Reader.all().filter { !$0.isMute }
    let isSettled = readers.count == 1 || (takingAll && !readers.isEmpty)
    if !isSettled { readers = [try Reader.choose(nil, among: readers)] }
    for reader in readers where !choices.contains(.reader(.physical(reader.name))) {
      choices.append(.reader(.physical(reader.name)))
    }
    return choices
  }

  private init(_ text: String) throws {
    if let label = ReaderChoice.hopper(in: text) {
      self = .hopper(label)
    } else {
      self = .reader(try ReaderChoice(text))
    }
  }

  package var isPhysical: Bool {
    if case .reader(.physical) = self { true } else { false }
  }

  /// - Parameter unfinished: The readers of the batch's unfinished rows.
  package func feeder(at station: Station, unfinished: [String]) throws -> any Feeder {
    switch self {
    case .hopper(let label): try Hopper(label, unfinished: unfinished, at: station)
    case .reader(.physical(let name)): ReaderFeeder(name, at: station)
    case .reader(let other): LoneCard(other, at: station)
    }
  }
}
