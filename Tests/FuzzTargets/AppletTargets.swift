import CAPFile
import ISO7816
import JavaCardVM
import Support
import TestSupport

/// A machine that has loaded a package, installed its first applet and selected it, as far as it would.
private struct Machine {
  private static let memory = MemorySize(persistent: 64_000, transient: 8000)
  /// The packages that test applets import. Each needs the one before it.
  private static let libraries = Result { try ["Library", "Rules"].map { try Material.package($0) } }

  private let machine: VirtualMachine
  private let file: CAPFile
  private let channel = Channel(
    identifier: 0, isContactless: false, transmissionProtocol: .t1, services: NoDomain())

  init(_ file: CAPFile) throws {
    self.file = file
    machine = try VirtualMachine(memory: Self.memory, randomness: .fixed)
    machine.stepLimit = 5000
    let libraries = try Self.libraries.get()
    let last = libraries.lastIndex { file.imports.map(\.aid).contains($0.packageAID) } ?? -1
    try libraries.prefix(last + 1).forEach(machine.load)
    try change { try machine.load(file) }
    guard let aid = file.appletAIDs.first else { return }
    let parameters = [UInt8(aid.bytes.count)] + aid.bytes + [1, 0, 0]
    try change {
      try machine.install(aid, from: file.packageAID, as: aid, parameters: parameters, on: channel)
    }
    _ = try machine.select(aid, with: .select(aid.bytes), on: channel)
  }

  func send(_ command: CommandAPDU) throws -> StatusWord {
    try surely("a failing applet gives a status word") {
      let status = try machine.process(command, on: channel).status
      _ = machine.failure?.explanation { _ in nil }
      return status
    }
  }

  func finish() throws {
    try machine.deselect(on: channel)
    _ = try machine.memoryUsage()
    // A handle that was freed and used again is listed twice, and the store keeps one row for it.
    var (state, seen) = (machine.takeChanges(), Set<Int>())
    state.objects.removeAll { !seen.insert($0.handle).inserted }
    let restored = try VirtualMachine.restore(state, memory: Self.memory, randomness: .fixed)
    try require(restored?.availableMemory == machine.availableMemory, "what a card stores, it can read again")
    try refusal {
      try change { try machine.deletePackage(file.packageAID, includingApplets: true, on: channel) }
    }
  }

  /// Turns the card's refusal into the host's kind of error.
  private func change(_ body: () throws -> Void) throws {
    let before = (machine.availableMemory, machine.loadFiles.count, machine.appletAIDs)
    do { try body() } catch let refused as Refusal {
      try require(
        (machine.loadFiles.count, machine.appletAIDs) == (before.1, before.2), "a refusal changes no content")
      // A refused deletion has run `uninstall`, which may allocate.
      try require(!before.2.isEmpty || machine.availableMemory == before.0, "a refusal takes no memory")
      throw SeshellError(.cardRefused, refused.reason ?? refused.status.meaning)
    }
  }
}

extension FuzzTarget {
  static let cap = FuzzTarget("cap") {
    try Material.files(ending: ".cap").flatMap { archive in
      let file = try CAPFile(archive: archive, name: "seed")
      let debug = file[.debug].map(CAPFile.Component.debug.framing) ?? []
      return [archive, file.loadData + file.descriptor + debug]
    }
  } body: { input in
    let file = try CAPFile(archive: input, name: "input")
    let again = try surely("a file's load data is a file") { try CAPFile(loadData: file.loadData) }
    try require(
      again.loadData == file.loadData && again.packageAID == file.packageAID && again.applets == file.applets,
      "load data reads back the same")
    _ = file.javaCardVersion
    let symbols = try DebugSymbols(file)
    for applet in file.applets { _ = symbols?.place(at: applet.installMethodOffset) }
  }

  /// Each frame is a component behind its tag, or a command. The Directory is made to fit.
  static let bytecode = FuzzTarget("bytecode") {
    try Material.paths(ending: ".cap").map { path in
      let file = try CAPFile(path: path)
      let components = CAPFile.Component.loadOrder.compactMap { part in
        file[part].map { [part.rawValue] + $0 }
      }
      guard let machine = try? Machine(file) else { return Bytes(frames: components) }
      let known = try (0...0xFF).map {
        try CommandAPDU(cla: 0x80, ins: $0, data: Bytes(1...8), expectedLength: 256)
      }
      .filter { try ![.instructionNotSupported, .classNotSupported].contains(machine.send($0)) }
      return Bytes(frames: components + known.prefix(24).map(\.bytes))
    }
  } body: { input in
    var (components, commands) = ([CAPFile.Component: Bytes](), [CommandAPDU]())
    for frame in input.frames {
      if let component = frame.first.flatMap(CAPFile.Component.init) {
        components[component] = Bytes(frame.dropFirst())
      } else if let command = try? CommandAPDU(bytes: frame) {
        commands.append(command)
      }
    }
    let machine = try Machine(.assembled(from: components))
    for command in commands.prefix(32) { _ = try machine.send(command) }
    try machine.finish()
  }
}
