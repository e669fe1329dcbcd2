extension Sequence<String> {
  /// ` Did you mean …?` for the word here that `typed` is most likely a slip for, or nothing if none is close.
  package func suggestion(for typed: String, prefix: String = "") -> String {
    let letters = Array(typed.lowercased().prefix(64))
    let scored = map { word in (word: word, distance: editDistance(letters, Array(word.lowercased()))) }
    let tolerance = Swift.max(1, letters.count / 3)
    var best = scored.filter { $0.distance <= tolerance }.min { $0.distance < $1.distance }
    // Failing that, it may be the start of a word.
    if best == nil, letters.count >= 3 { best = scored.first { $0.word.lowercased().starts(with: letters) } }
    guard let best else { return "" }
    return " Did you mean `\(prefix)\(best.word)`?"
  }
}

/// Insertions, deletions, replacements and swaps of neighbours each count as one.
private func editDistance(_ left: [Character], _ right: [Character]) -> Int {
  var rows = [Array(0...right.count)]
  for (i, letter) in left.enumerated() {
    var row = [i + 1]
    for (j, other) in right.enumerated() {
      var best = min(rows[i][j + 1] + 1, row[j] + 1, rows[i][j] + (letter == other ? 0 : 1))
      if i > 0, j > 0, letter == right[j - 1], left[i - 1] == other {
        best = min(best, rows[i - 1][j - 1] + 1)
      }
      row.append(best)
    }
    rows.append(row)
  }
  return rows[left.count][right.count]
}
