import Support

/// A `postgresql://` URL, which may hold passwords. It need not be well formed. It prints without them.
package struct PostgresURL: Sendable, CustomStringConvertible {
  let text: String

  /// `nil` if the text has another scheme, or none.
  package init?(_ text: String) {
    guard text.hasPrefix("postgresql://") || text.hasPrefix("postgres://") else { return nil }
    self.text = text
  }

  /// The URL without its user and its parameters.
  package var description: String { scheme + Parts(text.dropFirst(scheme.count)).place }

  /// The same server, user and parameters, with no password.
  package var withoutPasswords: String {
    let parts = Parts(text.dropFirst(scheme.count))
    var user = ""
    if let account = parts.account { user = account.prefix { $0 != ":" } + "@" }
    let parameters = parts.parameters.filter { !Self.isPassword(parameter: $0) }
    let query = parameters.isEmpty ? "" : "?" + parameters.joined(separator: "&")
    return scheme + user + parts.place + query
  }

  /// Whether `text` has such a URL with a password, perhaps in quotes or after an option's name.
  package static func holdsPassword(_ text: String) -> Bool { !passwords(in: text).isEmpty }

  /// libpq's message, unless that quotes a password, as it does from a URL that it cannot read.
  func safeMessage(_ message: String) -> String {
    let pieces = Self.passwords(in: text).flatMap { password in
      password.split { !$0.isLetter && !$0.isNumber }
    }
    let quotesPassword = pieces.contains { piece in piece.count > 2 && message.contains(piece) }
    guard quotesPassword, !message.contains("FATAL") else { return message }
    return "the URL is malformed; signs in a password are written with %, as in %40 for @"
  }

  private var scheme: String { String(text.prefix { $0 != "/" }) + "//" }

  private static func isPassword(parameter: Substring) -> Bool {
    let name = parameter.prefix { $0 != "=" }
    // A name may be written with % too.
    return name.contains("password") || name.contains("secret") || name.contains("%")
  }

  private static func passwords(in text: String) -> [Substring] {
    let parts = Parts(text.drop { $0 != "/" }.dropFirst(2))
    let inAccount = parts.account?.drop { $0 != ":" } ?? ""
    let inParameters = parts.parameters.filter(isPassword).map { parameter in parameter.drop { $0 != "=" } }
    return ([inAccount] + inParameters).map { $0.dropFirst() }.filter { !$0.isEmpty }
  }
}

/// What follows a URL's scheme.
private struct Parts {
  /// `USER` or `USER:PASSWORD`.
  let account: Substring?
  /// The host and the database.
  let place: Substring
  let parameters: [Substring]

  init(_ text: Substring) {
    // People write passwords with a bare @ or ?, so the account ends at the last @ that is in no parameter.
    let firstParameter = text.indices.first { index in
      guard text[index] == "?" else { return false }
      let parameters = text[index...].dropFirst()
      let hasName = parameters.drop { $0.isLetter || $0 == "_" }.first == "="
      let followsPlace = text[..<index].contains { $0 == "@" || $0 == "/" }
      return hasName && (followsPlace || parameters.contains("password="))
    }
    let beforeParameters = text[..<(firstParameter ?? text.endIndex)]
    var rest = text
    if let end = beforeParameters.lastIndex(of: "@") {
      account = text[..<end]
      rest = text[end...].dropFirst()
    } else {
      account = nil
    }
    place = rest.prefix { $0 != "?" }
    parameters = rest.dropFirst(place.count + 1).split(separator: "&")
  }
}
