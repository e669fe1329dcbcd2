/// The fields that a script has exported. One that is exported again takes the last place.
struct Exports {
  private var byName: [String: (order: Int, value: JSON)] = [:]
  private var count = 0

  var fields: [(name: String, value: JSON)] {
    let ordered = byName.sorted { $0.value.order < $1.value.order }
    return ordered.map { name, field in (name, field.value) }
  }

  mutating func add(_ fields: [(name: String, value: JSON)]) {
    for (name, value) in fields {
      count += 1
      byName[name] = (count, value)
    }
  }
}
