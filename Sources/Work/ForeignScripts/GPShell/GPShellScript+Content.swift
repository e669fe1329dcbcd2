import CAPFile
import CardManagement
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// GPShell's statements that list or change a card's content.
extension GPShellScript {
  /// Memory quotas by their options, with their tags (GlobalPlatform 2.3.1, tables 11-48 and 11-49).
  private enum Quota: String {
    case code = "nvCodeLimit"
    case volatileData = "vDataLimit"
    case persistentData = "nvDataLimit"

    var tag: UInt32 {
      switch self {
      case .code: 0xC6
      case .volatileData: 0xC7
      case .persistentData: 0xC8
      }
    }
  }

  private static let systemParametersTag: UInt32 = 0xEF
  /// A SIM's toolkit parameters are system parameters (ETSI TS 102 226, 8.2.1.3.2.1).
  private static let simParametersTag: UInt32 = 0xCA
  /// The bits of STORE DATA's P1.
  private static let encryptionBits: UInt8 = 0x60
  private static let formatBits: [UInt8: StoreFormat] = [0x00: StoreFormat.none, 0x08: .dgi, 0x10: .tlv]

  mutating func content(_ line: inout GPShellLine) throws -> Action? {
    switch line.name {
    case "get_status":
      let elements: [String: [RegistryEntry.Kind]] = [
        "80": [.issuerDomain], "40": [.application], "20": [.loadFile], "10": [.loadFileWithModules],
        "e0": [.issuerDomain, .application, .loadFile],
      ]
      let kinds = try line.required(line.choice("element", elements), "element")
      // Either format gives the same list, and the one that the card takes is found by asking it.
      _ = try line.choice("format", ["0": 0, "2": 2])
      return { try $0.list(kinds) }
    case "delete":
      let aid = try line.required(line.aid("AID"), "AID")
      let cascade: DeletionScope = isOpenPlatform ? .oneByOne : .cascade
      return { try $0.delete(aid, cascade: cascade) }
    case "install": return try install(&line)
    case "install_for_load":
      let package = try line.required(line.aid("pkgAID"), "pkgAID")
      let domain = try line.aid("sdAID")
      let limits = try Self.limits(&line, [.code, .volatileData, .persistentData])
      announcedLoad = (package, domain, Self.loadParameters(limits))
      return { _ in Report() }
    case "load":
      guard let announced = announcedLoad else { throw line.problem("needs `install_for_load` first.") }
      announcedLoad = nil
      let loading = try Self.loading(&line, package: announced.package, parameters: announced.parameters)
      return { run in try run.perform([.load(loading, into: announced.domain ?? run.manager().domain.aid)]) }
    case "install_for_install":
      let module = try line.required(line.aid("AID"), "AID")
      let file = try line.required(line.aid("pkgAID"), "pkgAID")
      let privileges = try Self.privileges(&line)
      let limits = try Self.limits(&line, [.volatileData, .persistentData])
      let request = ContentRequest.install(
        try line.aid("instAID") ?? module, module: module, loadFile: file, privileges: privileges,
        parameters: try Self.installParameters(&line, limits: limits))
      return { try $0.perform([request.withoutMakingSelectable], granting: privileges) }
    case "install_for_make_selectable":
      let instance = try line.required(line.aid("instAID"), "instAID")
      let privileges = try Self.privileges(&line)
      return { try $0.perform([.makeSelectable(instance, privileges: privileges)], granting: privileges) }
    case "install_for_personalization":
      let aid = try line.required(line.aid("AID"), "AID")
      return { try $0.perform([.personalize(aid)]) }
    case "store_data": return try storeData(&line)
    default: return nil
    }
  }

  private func install(_ line: inout GPShellLine) throws -> Action {
    let code = try Self.limits(&line, [.code])
    let data = try Self.limits(&line, [.volatileData, .persistentData])
    let package = try line.aid("pkgAID")
    let loading = try Self.loading(&line, package: package, parameters: Self.loadParameters(code + data))
    let cap = loading.cap
    let domain = try line.aid("sdAID")
    let module = try line.aid("AID")
    let instance = try line.aid("instAID")
    let privileges = try Self.privileges(&line)
    let parameters = try Self.installParameters(&line, limits: data)
    var modules = cap.appletAIDs.filter { module == nil || $0 == module }
    // One instance AID can serve only one applet, and GPShell gives it to the first.
    if instance != nil { modules = Array(modules.prefix(1)) }
    guard !modules.isEmpty || (module == nil && instance == nil) else {
      throw line.problem("names an applet that its file does not hold.")
        .advising(ForeignScriptRemedy.listApplets)
    }
    let installs = modules.map { module in
      ContentRequest.install(
        instance ?? module, module: module, loadFile: cap.packageAID, from: cap, privileges: privileges,
        parameters: parameters)
    }
    return { run in
      try run.perform(
        [.load(loading, into: domain ?? run.manager().domain.aid)] + installs, granting: privileges)
    }
  }

  private func storeData(_ line: inout GPShellLine) throws -> Action {
    let data = try line.required(line.bytes("data"), "data")
    // Both options are bits of P1, and GPShell's manual and examples disagree on which is which.
    let bits = try (line.byte("dataFormat") ?? 0) | (line.byte("dataEncryption") ?? 0)
    let isEncrypted = bits & Self.encryptionBits == Self.encryptionBits
    let otherBits = isEncrypted ? bits & ~Self.encryptionBits : bits
    guard let format = Self.formatBits[otherBits], !data.isEmpty else {
      throw line.problem(
        "needs data, and supports only 0, 0x08, 0x10 and 0x60 in -dataFormat and -dataEncryption.")
    }
    let wantsAnswer = try line.choice("responseDataExpected", ["0": false, "1": true]) ?? false
    return { run in
      let stored = DataToStore(data, format: format, isEncrypted: isEncrypted, wantsAnswer: wantsAnswer)
      let answer = try run.manager().storeInSelection(stored, name: "the script's data")
      var lines = ["Stored \(data.count) bytes."]
      if !answer.isEmpty { lines.append(answer.hex) }
      return Report(["data": .text(answer.hex)], lines: lines)
    }
  }

  private static func loading(_ line: inout GPShellLine, package: AID?, parameters: Bytes) throws -> Loading {
    let path = try line.required(line.text("file"), "file")
    let cap = try CAPFile(path: path)
    guard package == nil || package == cap.packageAID else {
      throw line.problem(
        "loads the package \(cap.packageAID), which is not the one in -pkgAID. Correct that.")
    }
    var loading = try Loading(cap, withDescriptor: true)
    loading.parameters = parameters
    return loading
  }

  private static func installParameters(_ line: inout GPShellLine, limits: Bytes) throws -> InstallParameters
  {
    let forApplet = try line.bytes("instParam") ?? []
    let forDomain = try line.bytes("sdParam") ?? []
    var system = limits
    if let forSIM = try line.bytes("simSpecParam") { system += TLV(simParametersTag, forSIM).bytes }
    return InstallParameters(
      application: forApplet + forDomain, system: system,
      uicc: try line.bytes("uiccSystemSpecParam") ?? [])
  }

  private static func privileges(_ line: inout GPShellLine) throws -> Privileges {
    Privileges(bytes: [try line.byte("priv") ?? 0])
  }

  /// The quotas that the line has, as system parameters. Zero means none.
  private static func limits(_ line: inout GPShellLine, _ quotas: [Quota]) throws -> Bytes {
    var parameters = Bytes()
    for quota in quotas {
      guard let size = try line.number(quota.rawValue, in: 0...Int(Int32.max)), size > 0 else { continue }
      let length = size > Int16.max ? 4 : 2
      parameters += TLV(quota.tag, size.bigEndianBytes(length)).bytes
    }
    return parameters
  }

  private static func loadParameters(_ limits: Bytes) -> Bytes {
    limits.isEmpty ? [] : TLV(systemParametersTag, limits).bytes
  }
}
