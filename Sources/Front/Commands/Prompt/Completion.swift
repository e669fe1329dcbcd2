import Credentials
import GlobalPlatform
import PCSC
import Scripting
import Support

extension Program {
  /// What may follow `words` at the prompt; `nil` where a file's name belongs. It never talks to the card.
  package func completions(after words: [String], startingWith start: String) -> [String]? {
    workspace.completions(after: words, startingWith: start, inArguments: false)
  }
}

extension Workspace {
  /// With `inArguments`, the options that hold for a whole run count too, and may come before the command.
  func completions(after words: [String], startingWith start: String, inArguments: Bool) -> [String]? {
    let common = Settings.commandOptions + (inArguments ? Settings.startOptions : [])
    var words = words[...]
    while inArguments, let first = words.first,
      let option = common.first(where: { first.prefix { $0 != "=" } == "--\($0.name)" })
    {
      let count = option.value == nil || first.contains("=") ? 1 : 2
      if words.count < count { break }
      words = words.dropFirst(count)
    }
    return candidates(after: Array(words), startingWith: start, common: common).map {
      Set(
        $0.filter { $0.hasPrefix(start) || ($0.allSatisfy(\.isHexDigit) && $0.hasPrefix(start.uppercased())) }
      ).sorted()
    }
  }

  private func candidates(after words: [String], startingWith start: String, common: [Signature.Option])
    -> [String]?
  {
    let signatures = CommandTable.signatures
    let names = signatures.map { $0.name.split(separator: " ").map(String.init) }
    let matching = zip(signatures, names).filter { words.starts(with: $1) }.max { $0.1.count < $1.1.count }
    let typed = matching?.0.name == "help" ? Array(words.dropFirst()) : words
    let nextWords = names.filter { $0.count > typed.count && $0.starts(with: typed) }.map { $0[typed.count] }
    let options = (matching?.0.options ?? []) + common
    if start.hasPrefix("-") { return options.map { "--\($0.name)" } }
    func option(_ word: String) -> Signature.Option? { options.first { "--\($0.name)" == word } }
    if let placeholder = words.last.flatMap(option)?.value {
      return values(for: placeholder.filter { $0 != "." })
    }
    // `batch` is both a command and the start of others.
    guard let (signature, name) = matching, signature.name != "help",
      start.isEmpty || !nextWords.contains(where: { $0.hasPrefix(start) })
    else { return nextWords }

    let arguments = words.dropFirst(name.count)
    let position = arguments.count - arguments.compactMap(option).map { $0.value == nil ? 1 : 2 }.reduce(0, +)
    let repeating = signature.operands.last.flatMap { $0.contains("...") ? $0 : nil }
    guard let operand = signature.operands.dropFirst(max(position, 0)).first ?? repeating else {
      return nextWords
    }
    guard operand.contains("FIELD=") else { return values(for: operand.filter { $0.isLetter || $0 == "|" }) }
    return catalog.bundles.flatMap(\.manifest.fields).filter {
      $0.script.rawValue == signature.name
    }.map { $0.name + "=" }
  }

  private func values(for placeholder: String) -> [String]? {
    switch placeholder {
    case "CRED": (try? withSession { try $0.credentials.knownNames() }) ?? []
    case "UUID": catalog.bundles.map(\.manifest.configuration.text)
    case "LABEL": (try? keystore.records().map(\.label)) ?? []
    case "AID", "DOMAIN", "LOADFILE", "MODULE", "INSTANCE":
      ([SecurityDomain.usualAID] + ((try? withSession { try $0.inspector.knownAIDs() }) ?? [])).map(
        \.description)
    case "READER", "R":
      ((try? Reader.all().map(\.name)) ?? []) + ["virtual"] + home.virtualCards.map { "virtual:" + $0 }
    case "CARD": home.virtualCards
    case "SNAPSHOT": home.snapshots
    case "FILE", "FILE|URL", "ROWS", "DIR", "CAP", "SCRIPT", "CHECK": nil
    default: placeholder.contains("|") ? placeholder.split(separator: "|").map(String.init) : []
    }
  }
}
