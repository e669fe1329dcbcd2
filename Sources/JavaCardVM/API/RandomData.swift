import Support

extension API {
  static let randomData: JavaClass = Package.security.declareClass(
    14, "RandomData",
    statics: [
      // Algorithm 4 promises a sequence that follows from its seed, which this generator does not give.
      .function(0, "getInstance", cells: 1) {
        try $0.newAlgorithm(systemRandom, supported: $0.machine.platform.randomAlgorithms)
      },
      .constructor(1),
    ],
    virtuals: randomMethods.map(\.abstract))

  /// One cell: the algorithm.
  static let systemRandom = Package.security.declareClass(
    260, "RandomData", extends: randomData, cells: 1, virtuals: randomMethods)

  private static let randomMethods: [NativeMethod] = [
    .procedure(1, "generateData", cells: 4) { try generate($0) },
    // A seed only adds to the entropy, of which the generator has enough.
    .procedure(2, "setSeed", cells: 4) { _ = try $0.bytes(1) },
    .function(3, "nextBytes", cells: 4) { call in
      try generate(call)
      return .short(try call.short(2) + call.short(3))
    },
    getAlgorithm(4),
  ]

  private static func generate(_ call: Call) throws {
    let count = try call.bytes(1).count
    guard count > 0 else { throw JavaException.crypto(.illegalValue) }
    try call.machine.charge(100)
    try call.put(call.machine.randomness.bytes(count), 1)
  }
}
