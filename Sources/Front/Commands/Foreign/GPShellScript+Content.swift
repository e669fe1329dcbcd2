import CAPFile
import CardManagement
import Credentials
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// GPShell's statements that list or change a card's content.
extension GPShellScript {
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
      announcedLoad = (
        try line.required(line.aid("pkgAID"), "pkgAID"), try line.aid("sdAID"),
        Self.loadParameters(try Self.limits(&line, ["nvCodeLimit", "vDataLimit", "nvDataLimit"]))
      )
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
      let limits = try Self.limits(&line, ["vDataLimit", "nvDataLimit"])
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
    let code = try Self.limits(&line, ["nvCodeLimit"])
    let data = try Self.limits(&line, ["vDataLimit", "nvDataLimit"])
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
      throw line.problem("names an applet that its file does not hold. `decode cap` lists them.")
    }
    let installs = modules.map {
      ContentRequest.install(
        instance ?? $0, module: $0, loadFile: cap.packageAID, from: cap, privileges: privileges,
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
    let formats: [UInt8: StoreFormat] = [0x00: StoreFormat.none, 0x08: .dgi, 0x10: .tlv]
    let isEncrypted = bits & 0x60 == 0x60
    guard let format = formats[isEncrypted ? bits & ~0x60 : bits], !data.isEmpty else {
      throw line.problem(
        "needs data, and supports only 0, 0x08, 0x10 and 0x60 in -dataFormat and -dataEncryption.")
    }
    let wantsAnswer = try line.choice("responseDataExpected", ["0": false, "1": true]) ?? false
    return { run in
      let stored = DataToStore(data, format: format, isEncrypted: isEncrypted, wantsAnswer: wantsAnswer)
      let answer = try run.manager().storeInSelection(stored, name: "the script's data")
      return Report(
        ["data": .text(answer.hex)],
        lines: ["Stored \(data.count) bytes."] + (answer.isEmpty ? [] : [answer.hex]))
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
    // A SIM's toolkit parameters are system parameters (ETSI TS 102 226, 8.2.1.3.2.1).
    let forSIM = try line.bytes("simSpecParam").map { TLV(0xCA, $0).bytes } ?? []
    return InstallParameters(
      application: forApplet + forDomain, system: limits + forSIM,
      uicc: try line.bytes("uiccSystemSpecParam") ?? [])
  }

  private static func privileges(_ line: inout GPShellLine) throws -> Privileges {
    Privileges(bytes: [try line.byte("priv") ?? 0])
  }

  /// Memory quotas as system parameters (GlobalPlatform 2.3.1, tables 11-48 and 11-49). Zero means none.
  private static func limits(_ line: inout GPShellLine, _ options: [String]) throws -> Bytes {
    var parameters = Bytes()
    for option in options {
      guard let size = try line.number(option, in: 0...0x7FFF_FFFF), size > 0 else { continue }
      let tag: UInt32 = option == "nvCodeLimit" ? 0xC6 : option == "vDataLimit" ? 0xC7 : 0xC8
      parameters += TLV(tag, size.bigEndianBytes(size > 0x7FFF ? 4 : 2)).bytes
    }
    return parameters
  }

  private static func loadParameters(_ limits: Bytes) -> Bytes {
    limits.isEmpty ? [] : TLV(0xEF, limits).bytes
  }
}
