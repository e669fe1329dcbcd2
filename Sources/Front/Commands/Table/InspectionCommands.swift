import CAPFile
import JavaCardVM
import Scripting
import Support

struct ShowVirtualMemory: Command {
  static let signature = Signature(
    "virtual memory", ["[CARD]"],
    summary: "Show the memory that each package and applet of a virtual card uses")

  let cardName: String?

  init(_ invocation: Invocation) { cardName = invocation.operands.first?.text }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let (name, card) = try workspace.virtualCard(cardName)
    let usage = try card.memoryUsage()
    var rows = [["OWNER", "CODE", "OBJECTS", "PERSISTENT", "ON RESET", "ON DESELECT"]]
    for package in usage.packages {
      rows.append(["package \(package.aid)", String(package.code)] + package.statics.cells)
      rows += usage.applets.filter { $0.package == package.aid }.map {
        ["  applet \($0.aid)", ""] + $0.share.cells
      }
    }
    for (title, share) in [("runtime", usage.system), ("unreachable", usage.unreachable)]
    where share.objects > 0 {
      rows.append([title, ""] + share.cells)
    }
    let packages = usage.packages.map {
      JSON.members([("aid", .text($0.aid.description)), ("code", .number($0.code))] + $0.statics.fields)
    }
    let applets = usage.applets.map {
      JSON.members(
        [("aid", .text($0.aid.description)), ("package", .text($0.package.description))] + $0.share.fields)
    }
    let free = usage.free
    let capacity = usage.capacity
    return Report(
      [
        "card": .text(name), "packages": .array(packages), "applets": .array(applets),
        "runtime": .members(usage.system.fields), "unreachable": .members(usage.unreachable.fields),
        "free": free.json, "capacity": capacity.json,
      ],
      lines: (rows.count > 1 ? Output.table(rows) : []) + [
        "Free: \(free.persistent) of \(capacity.persistent) persistent bytes, and \(free.transient) of "
          + "\(capacity.transient) transient."
      ])
  }
}

struct AddSymbols: Command {
  static let signature = Signature(
    "virtual symbols", ["CAP..."],
    summary: "Take names and lines for call stacks from these files' Debug components",
    example: "virtual symbols build/debug/MyApplet.cap")

  let paths: [String]

  init(_ invocation: Invocation) { paths = invocation.operands.map(\.text) }

  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report {
    let files = try paths.map(CAPFile.init(path:))
    for (path, file) in zip(paths, files) {
      do { try workspace.user.virtualCards.symbols.add(file, to: workspace.home) } catch {
        throw SeshellError(error).at(path)
      }
    }
    return Report(
      ["packages": .array(files.map { .text($0.packageAID.description) })],
      lines: files.map { "Call stacks now have names and lines for this build of \($0.packageAID)." })
  }
}

extension MemoryUsage.Share {
  fileprivate var cells: [String] { [objects, persistent, clearOnReset, clearOnDeselect].map(String.init) }

  fileprivate var fields: [(name: String, value: JSON)] {
    [
      ("objects", .number(objects)), ("persistent", .number(persistent)),
      ("transient", .number(clearOnReset + clearOnDeselect)), ("clearOnReset", .number(clearOnReset)),
      ("clearOnDeselect", .number(clearOnDeselect)),
    ]
  }
}

extension MemorySize {
  fileprivate var json: JSON {
    .object(["persistent": .number(persistent), "transient": .number(transient)])
  }
}
