extension Collection<String> {
  /// The items with commas, for a message. Of a long list it gives the first few and the number of the others.
  package var abridged: String {
    let shownOfMany = 5
    // "And 1 more" would be no shorter than the item itself.
    guard count > shownOfMany + 1 else { return joined(separator: ", ") }
    return prefix(shownOfMany).joined(separator: ", ") + " and \(count - shownOfMany) more"
  }
}
