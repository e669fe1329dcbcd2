import CardScript
import Cryptography
import Foundation
import GlobalPlatform
import ISO7816
import Keystore
import Scripting
import Support
import TestSupport

private struct AgreeableCard: ScriptCard {
  let channel = CardChannel(ScriptedTransport(Array(repeating: "6F048402AABB9000", count: 16)))

  func permit(_ command: CommandAPDU) {}
  func openSecureChannel(level: SecurityLevel?) throws -> SecureChannel { try channel.openSecureChannel([]) }
}

private func functions(in folder: TemporaryFolder) -> FunctionTable {
  let keystore = Keystore(path: folder.path + "/keys.db") { _ in
    throw SeshellError(.wrongPassphrase, "There is no passphrase.")
  }
  return FunctionTable(
    keystore: keystore, randomness: .fixed, now: { Date(timeIntervalSince1970: 1_800_000_000) },
    notice: { _ in })
}

/// A call of each function, with arguments of the kinds that its parameters' names suggest.
private func calls() throws -> [String] {
  let block = "0x6F0E8402AABB9F020600000000012300"
  let examples = [
    "KEY": "test_key(\"aes\")", "COUNT": "2", "START": "1", "SIZE": "4", "NUMBER": "258", "BLOCK": "8",
    "SKIP": "0",
    "DAYS": "1", "TAG": "0x84", "DGI": "0x6F0E", "TEXT": "\"0123\"", "DIGITS": "12", "TYPE": "\"aes\"",
    "HASH": "\"sha256\"", "PAN": "\"4111111111111111\"", "PSN": "\"01\"", "ATC": "0x0001",
    "LIST": "0x9F02069A03",
    "AMOUNT": "0x000000000123", "CURRENCY": "0x0978", "LABEL": "\"a\"", "NAME": "\"CN=a\"",
  ]
  return try functions(in: TemporaryFolder()).all.map { function in
    let words = function.usage.split { "(), []".contains($0) }.map(String.init)
    return "let a = \(words[0])(\(words.dropFirst().map { examples[$0] ?? block }.joined(separator: ", ")))\n"
  }
}

extension FuzzTarget {
  static let script = FuzzTarget("script") {
    let program = """
      for i in range(3) { if i == 1 and not false { break } else { print "a${i + 1}" 'b' } }
      for b in [0x01, 0x02] { apdu 80CA00${b} --le 00 --expect 6A8X,9000 --save answer }
      select A000000151 --next
      apdu 00DB3FFF --data ${random(300)} --chain
      store 0101 CAFE --last
      expect len(answer) - 1 >= 0
      export sw=${sw}
      """
    let scripts = try Material.files(ending: ".sesh").map { file in
      String(decoding: file, as: UTF8.self).replacing(/include \S+/, with: "include part.sesh")
    }
    return try (scripts + calls() + [program]).map { Bytes($0.utf8) }
  } body: { input in
    // As a bundle's script, it can include no file outside this folder.
    let folder = try TemporaryFolder()
    try folder.write(input, as: "input.sesh")
    try folder.write(Bytes("let part = 1\n".utf8), as: "part.sesh")
    let source = try String(fileContents: input, name: "input")
    var isUnfinished = false
    _ = try Script.completing(source) {
      isUnfinished = true
      return nil
    }
    let script = try Script(file: "input.sesh", inBundle: folder.path)
    try require(!isUnfinished || source.trimmed.hasSuffix("\\"), "the prompt waits for no whole script")
    _ = script.commands

    // Names with an underscore, and those that seshell sets, stand for a bundle's fields.
    let names = source.split { !$0.isLetter && $0 != "_" }.filter { $0.contains("_") }.map(String.init)
    let given = (names + ["instance", "action", "credential"]).map { ($0, Value.bytes(Bytes(1...8))) }
    let card = AgreeableCard()
    var steps = 0
    let interpreter = Interpreter(
      table: StatementTable(CardStatements { try $0(card) }.all + ScriptStatements.all),
      functions: functions(in: folder), variables: Dictionary(given) { first, _ in first }
    ) { _ in
      steps += 1
      if steps > 64 { throw SeshellError(.cancelled, "That is enough steps.") }
    }
    // From here on a failure is the script's own, not a refusal of its text.
    guard try refusal({ try interpreter.check(script) }) == nil else { return }
    // A script may loop for as long as it likes, and a loop with no steps in it could not be stopped.
    let counts = source.components(separatedBy: "range").dropFirst()
    guard counts.allSatisfy({ $0.dropFirst(2).first == ")" && $0.dropFirst().prefix(1).isDecimal }) else {
      return
    }
    try withExtendedLifetime(folder) { _ = try refusal { try interpreter.run(script) } }
  }
}
