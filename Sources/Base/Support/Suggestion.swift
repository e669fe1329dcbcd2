extension Sequence<String> {
  /// ` Did you mean …?` for the word here that `typed` is most likely a slip for, or nothing if none is close.
  package func suggestion(for typed: String, prefix: String = "") -> String {
    let letters = Array(typed.lowercased().prefix(64))
    let scored = map { (word: $0, distance: editDistance(letters, Array($0.lowercased()))) }
    let close = scored.filter { $0.distance <= Swift.max(1, letters.count / 3) }.min {
      $0.distance < $1.distance
    }
    let completed = letters.count >= 3 ? scored.first { $0.word.lowercased().starts(with: letters) } : nil
    return (close ?? completed).map { " Did you mean `\(prefix)\($0.word)`?" } ?? ""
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
