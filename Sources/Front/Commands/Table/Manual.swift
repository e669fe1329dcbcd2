import Scripting
import Support

/// The whole command table as a document.
enum Manual: String {
  case markdown, man

  private static let summary = "manage applets and credentials on secure elements, and talk to them"
  private static let introduction = """
    With no command, seshell opens a shell, or reads commands from a pipe. \
    A command is the same at the prompt, in a script and as arguments, and options go before or after it.
    """
  private static let exitCodes = [
    ("0", "Every command succeeded"),
    ("1", "The card or the session refused, an expectation failed, or a batch has failed rows"),
    ("2", "Bad usage or a bad file"), ("3", "The reader or the link failed"),
    ("4", "A key or the passphrase is wrong or missing"),
  ]

  func lines(functions: [Function]) -> [String] {
    var lines = start + paragraph(Self.introduction)
    lines +=
      heading("Options")
      + list((Settings.startOptions + Settings.commandOptions).map { ($0.usage, $0.summary) })
    for (title, statements) in CommandTable.reference.groups {
      lines += heading(title)
      for signature in statements.map(\.signature) {
        lines += subheading(([signature.name] + signature.operands).joined(separator: " "))
        lines += paragraph(signature.summary + ".") + list(signature.options.map { ($0.usage, $0.summary) })
        lines += signature.example.map(code) ?? []
      }
    }
    lines += heading("Script functions") + list(functions.map { ($0.usage, $0.summary) })
    return lines + heading("Exit status") + list(Self.exitCodes) + end
  }

  private var start: [String] {
    switch self {
    case .markdown:
      ["# Command reference", "", "`make docs` writes this page from the command table."] + code(Launch.usage)
    case .man:
      [
        ".TH SESHELL 1 \"\" \"seshell \(ShowVersion.number)\"", ".SH NAME", "seshell \\- \(Self.summary)",
        ".SH SYNOPSIS",
      ]
        + [Self.roff(Launch.usage), ".SH DESCRIPTION"]
    }
  }

  private var end: [String] {
    self == .man
      ? heading("See also")
        + paragraph("The guides in share/doc/seshell, such as /usr/share/doc/seshell/README.md.") : []
  }

  private func heading(_ text: String) -> [String] {
    self == .man ? [".SH \(Self.roff(text.uppercased()))"] : ["", "## \(text)"]
  }

  private func subheading(_ text: String) -> [String] {
    self == .man ? [".SS \(Self.roff(text))"] : ["", "### `\(text)`"]
  }

  private func paragraph(_ text: String) -> [String] {
    self == .man ? [".PP", Self.roff(text)] : ["", text]
  }

  private func code(_ text: String) -> [String] {
    self == .man ? [".PP", "Example:", ".B \(Self.roff(text))"] : ["", "```", text, "```"]
  }

  private func list(_ items: [(term: String, meaning: String)]) -> [String] {
    if self == .man { return items.flatMap { [".TP", ".B \(Self.roff($0))", Self.roff($1)] } }
    return items.isEmpty ? [] : [""] + items.map { "- `\($0)`: \($1)" }
  }

  private static func roff(_ text: String) -> String {
    let escapes: [Unicode.Scalar: String] = [
      "\\": "\\e", "-": "\\-", "\"": "\\(dq", "'": "\\(aq", "`": "\\(ga",
    ]
    return "\\&"
      + text.unicodeScalars.map {
        escapes[$0] ?? ($0.isASCII ? String($0) : "\\[u\(UInt16(clamping: $0.value).hex)]")
      }.joined()
  }
}
