import Support

/// Parsed commands: a file, a line from the prompt, or the program's arguments.
package struct Script {
  package static let sizeLimit = 16 << 20

  let steps: [Step]
  /// The file's name, for errors; `nil` leaves positions out of them.
  package let name: String?
  /// The files that it includes, directly or not. In a bundle they are relative to the bundle's folder.
  package let includedFiles: [String]

  /// Throws `invalidInput` for bad syntax.
  package init(_ source: String, name: String? = nil, firstLine: Int = 1) throws(SeshellError) {
    try self.init(source, name: name, firstLine: firstLine, includes: Includes())
  }

  /// `source` is the text of the file at `path`, beside which its includes are looked for.
  package init(_ source: String, path: String) throws(SeshellError) {
    try self.init(source, name: path, includes: Includes(startingAt: path))
  }

  /// A bundle's script, which can include only what is in the bundle's folder.
  package init(file name: String, inBundle folder: String) throws(SeshellError) {
    try self.init(
      String(textFile: "\(folder)/\(name)", limit: Self.sizeLimit), name: name,
      includes: Includes(startingAt: name, inBundle: folder))
  }

  init(_ source: String, name: String?, firstLine: Int = 1, includes: Includes) throws(SeshellError) {
    var parser = Parser(source, line: firstLine, includes: includes)
    self.name = name
    do {
      steps = try parser.script()
    } catch {
      guard let name else { throw error }
      throw error.at("\(name):\(parser.line)")
    }
    includedFiles = includes.files
  }

  /// One command from words that a shell has already split. Nothing in them is expanded.
  package init(arguments: [String]) {
    steps = [Step(line: 1, action: .command(arguments.map { Word(parts: [.bare($0)]) }))]
    name = nil
    includedFiles = []
  }

  /// Some of the steps of `script`.
  init(_ steps: ArraySlice<Step>, of script: Script) {
    self.steps = Array(steps)
    name = script.name
    includedFiles = []
  }

  /// `start`, and as many lines from `nextLine` as it needs because it stops inside a block or after a `\`.
  /// Each line is parsed once. Bad syntax ends the reading, and is left for `init` to report.
  package static func completing(_ start: String, with nextLine: @escaping () throws -> String?) throws
    -> String
  {
    var source = start
    var failure: (any Error)?
    var parser = Parser(start, line: 1, includes: nil) {
      guard failure == nil else { return nil }
      do {
        guard let line = try nextLine() else { return nil }
        source += "\n" + line
        return line
      } catch {
        failure = error
        return nil
      }
    }
    do {
      _ = try parser.script()
    } catch {
      if error.code == .cancelled { throw error }
    }
    if let failure { throw failure }
    return source
  }

  /// Whether `text` can name a variable.
  package static func isName(_ text: String) -> Bool {
    guard let first = text.first, !first.isNumber else { return false }
    return text.unicodeScalars.allSatisfy(\.isNameCharacter) && !Parser.reserved.contains(text)
  }

  /// The variable that `NAME=VALUE` sets. A dash would be a minus in an expression, so it becomes an underscore.
  package static func variable(for name: String) -> String {
    guard name.first != "-", name.utf8.contains(UInt8(ascii: "-")) else { return name }
    return String(name.map { $0 == "-" ? "_" : $0 })
  }

  func locate(_ error: any Error, at step: Step) -> SeshellError {
    guard let name else { return SeshellError(error) }
    return SeshellError(error).at("\(name):\(step.line)")
  }
}

extension Unicode.Scalar {
  var isNameCharacter: Bool {
    switch self {
    case "a"..."z", "A"..."Z", "0"..."9", "_": true
    default: false
    }
  }
}
