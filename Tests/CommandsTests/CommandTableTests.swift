import Scripting
import Testing

@testable import Commands

struct CommandTableTests {
  private let table = StatementTable(CommandTable.reference.statements, commonOptions: CommandOptions.all)

  private func effects(of line: String) throws -> Effects {
    try table.resolve(#require(Script(line).commands.first)).invocation.effects
  }

  @Test func noTwoCommandsShareANameAndNoCommandHasAnOptionTwice() {
    let signatures = CommandTable.signatures
    #expect(Set(signatures.map(\.name)).count == signatures.count)
    for signature in signatures {
      #expect(Set(signature.options.map(\.name)).count == signature.options.count, "\(signature.name)")
    }
  }

  @Test func everyExampleIsAValidUseOfItsOwnCommand() throws {
    let everyOption = StatementTable(
      CommandTable.reference.statements, commonOptions: CommandOptions.all + StartOptions.all)
    var checked = 0
    for signature in CommandTable.signatures {
      guard let example = signature.example, let words = try Script(example).commands.first else { continue }
      let (statement, invocation) = try everyOption.resolve(words)
      #expect(statement.signature.name == signature.name)
      #expect(throws: Never.self, "\(example)") { _ = try statement.prepare(invocation) }
      checked += 1
    }
    #expect(checked > 40)
  }

  @Test func aCommandsEffectsFollowItsArguments() throws {
    #expect(try effects(of: "gp put-keys site").replacesCardKeys)
    #expect(try !effects(of: "gp put-keys site --add").replacesCardKeys)
    #expect(try !effects(of: "gp put-keys site --sd A000000151000001").replacesCardKeys)
    #expect(try effects(of: "wired Office").question == nil)
    #expect(try effects(of: "wired Office --authorize").question?.command == "wired --authorize")
    #expect(try effects(of: "delete Office --yes").isConsented)
  }

  /// Ledgers hold these texts, so they cannot change.
  @Test func aDeletionIsNamedWithAllThatSaysWhat() throws {
    #expect(try effects(of: "delete Office --yes").deletion == "delete Office")
    let keys = try effects(of: "gp delete-keys 01 --sd A000000151000001 --id 13")
    #expect(keys.deletion == "gp delete-keys 01 --id 13 --sd A000000151000001")
  }
}
