import GlobalPlatform
import ISO7816
import Scripting
import Support

/// One of a card's data objects, as JSON and as rows of a table. `gp info` and `decode trace` show these.
struct CardDataSection {
  let json: JSON
  var rows: [[String]] = []

  /// Adds a row, if there is anything to say in it.
  private mutating func add(_ title: String, _ text: String?) {
    if let text { rows.append([title, text]) }
  }
}

extension CardDataSection {
  private static let hashNames: [UInt8: String] = [1: "SHA-1", 2: "SHA-256", 3: "SHA-384", 4: "SHA-512"]

  init?(_ title: String, _ text: String?) {
    guard let text else { return nil }
    self.init(json: .text(text), rows: [[title, text]])
  }

  init?(largestDataFieldIn fci: Bytes) {
    guard let size = SelectionAnswer(fci).largestDataField else { return nil }
    self.init(json: .number(size), rows: [["Largest data field", "\(size) bytes"]])
  }

  init(_ data: RecognitionData, output: Output) {
    if !data.isStandard {
      output.notice("The card's recognition data is not standard, and was read leniently.")
    }
    let channels = data.secureChannels.map { channel in
      JSON.object(["scp": .text(channel.scp.hex), "i": .text(channel.implementation.hex)])
    }
    json = .object([
      "gpVersion": .optional(data.platformVersion), "scp": .array(channels), "chip": .optional(data.chip),
    ])
    add("GlobalPlatform", data.platformVersion)
    add("Chip", data.chip)
    for channel in data.secureChannels {
      add("Protocol", "SCP\(channel.scp.hex) i=\(channel.implementation.hex)")
    }
  }

  init(_ data: CardCapabilities) {
    let channels = data.secureChannels.map { channel in
      JSON.object([
        "scp": .text(channel.scp.hex), "i": .texts(channel.implementations.map(\.hex)),
        "aesBits": .array(channel.aesBits.map(JSON.number)),
      ])
    }
    json = .object([
      "scp": .array(channels), "domainPrivileges": .optional(data.domainPrivileges?.hex),
      "applicationPrivileges": .optional(data.applicationPrivileges?.hex),
      "loadFileHashes": .optional(data.loadFileHashes?.hex),
    ])
    for channel in data.secureChannels {
      let implementations = channel.implementations.map(\.hex).joined(separator: ",")
      let keySizes = channel.aesBits.map { bits in " AES-\(bits)" }.joined()
      add("Supports", "SCP\(channel.scp.hex) i=\(implementations)\(keySizes)")
    }
    func names(of privileges: Bytes) -> String { Privileges(bytes: privileges).names.joined(separator: ", ") }
    add("Domain privileges", data.domainPrivileges.map(names(of:)))
    add("Applet privileges", data.applicationPrivileges.map(names(of:)))
    let hashes = data.loadFileHashes?.map { code in Self.hashNames[code] ?? code.hex }
    add("Load file hashes", hashes?.joined(separator: ", "))
  }

  init(_ data: CardResources) {
    json = .object([
      "applications": .optionalNumber(data.applications),
      "freePersistent": .optionalNumber(data.freePersistent),
      "freeTransient": .optionalNumber(data.freeTransient),
    ])
    if let count = data.applications { add("Applications", String(count)) }
    if let size = data.freePersistent { add("Free memory", "\(size) bytes") }
    if let size = data.freeTransient { add("Free RAM", "\(size) bytes") }
  }

  init(_ keys: [KeyInformation]) {
    let items = keys.map { key in
      let components = key.components.map { component in
        JSON.object(["type": .text(component.type.hex), "length": .number(component.length)])
      }
      return JSON.object([
        "id": .text(key.id.hex), "version": .text(key.version.hex), "components": .array(components),
      ])
    }
    json = .array(items)
    for key in keys { add("Key", "version \(key.version.hex), id \(key.id.hex), \(key.algorithm)") }
  }

  init(_ cplc: CPLC) {
    json = .members(cplc.fields.map { field in (field.name, .text(field.value.hex)) })
    for field in cplc.fields { add("CPLC \(field.name)", field.value.hex) }
  }
}
