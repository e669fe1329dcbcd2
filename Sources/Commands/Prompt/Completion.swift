import Credentials
import GlobalPlatform
import PCSC
import Scripting
import Support

extension Program {
  /// What may follow `words` at the prompt; `nil` where a file's name belongs. It never talks to the card.
  package func completions(after words: [String], startingWith start: String) -> [String]? {
    candidates(after: words, isOption: start.hasPrefix("-")).map {
      Set(
        $0.filter { $0.hasPrefix(start) || ($0.allSatisfy(\.isHexDigit) && $0.hasPrefix(start.uppercased())) }
      ).sorted()
    }
  }

  private func candidates(after words: [String], isOption: Bool) -> [String]? {
    let signatures = CommandTable.signatures
    let names = signatures.map { $0.name.split(separator: " ").map(String.init) }
    let matching = zip(signatures, names).filter { words.starts(with: $1) }.max { $0.1.count < $1.1.count }
    let typed = matching?.0.name == "help" ? Array(words.dropFirst()) : words
    let nextWords = names.filter { $0.count > typed.count && $0.starts(with: typed) }.map { $0[typed.count] }
    guard let (signature, name) = matching, signature.name != "help" else { return nextWords }

    let options = signature.options + Settings.commandOptions
    if isOption { return options.map { "--\($0.name)" } }
    func option(_ word: String) -> Signature.Option? { options.first { "--\($0.name)" == word } }
    if let placeholder = words.last.flatMap(option)?.value {
      return values(for: placeholder.filter { $0 != "." })
    }
    let arguments = words.dropFirst(name.count)
    let position = arguments.count - arguments.compactMap(option).map { $0.value == nil ? 1 : 2 }.reduce(0, +)
    let repeating = signature.operands.last.flatMap { $0.contains("...") ? $0 : nil }
    guard let operand = signature.operands.dropFirst(max(position, 0)).first ?? repeating else {
      return nextWords
    }
    guard operand.contains("FIELD=") else { return values(for: operand.filter { $0.isLetter || $0 == "|" }) }
    return workspace.catalog.bundles.flatMap(\.manifest.fields).filter {
      $0.script.rawValue == signature.name
    }.map { $0.name + "=" }
  }

  private func values(for placeholder: String) -> [String]? {
    switch placeholder {
    case "CRED": (try? workspace.withSession { try $0.credentialNames() }) ?? []
    case "UUID": workspace.catalog.bundles.map(\.manifest.configuration.text)
    case "LABEL": (try? workspace.keystore.records().map(\.label)) ?? []
    case "AID", "DOMAIN", "LOADFILE", "MODULE", "INSTANCE":
      ([SecurityDomain.usualAID] + ((try? workspace.withSession { try $0.knownAIDs() }) ?? [])).map(
        \.description)
    case "READER": (try? Reader.all().map(\.name)) ?? []
    case "CARD": workspace.home.virtualCards
    case "SNAPSHOT": workspace.home.snapshots
    case "FILE", "FILE|URL", "ROWS", "DIR", "CAP", "SCRIPT", "CHECK": nil
    default: placeholder.contains("|") ? placeholder.split(separator: "|").map(String.init) : []
    }
  }
}
