import CAPFile
import ISO7816
import Support

/// What INSTALL [for install and make selectable] creates.
package struct Installation: Sendable {
  package let loadFile: AID
  package let module: AID
  package let instance: AID
  package let privileges: Privileges
  /// The applet's own parameters, without their `C9` tag.
  package let parameters: Bytes
  /// The contents of the system parameters' `EF` tag.
  package let systemParameters: Bytes

  package init(
    loadFile: AID, module: AID, instance: AID, privileges: Privileges = [], parameters: Bytes = [],
    systemParameters: Bytes = []
  ) {
    self.loadFile = loadFile
    self.module = module
    self.instance = instance
    self.privileges = privileges
    self.parameters = parameters
    self.systemParameters = systemParameters
  }
}

/// Loading, installing and deleting (GlobalPlatform 2.3.1, 11.2, 11.5 and 11.6). All need a secure channel.
extension SecurityDomain {
  package func load(_ cap: CAPFile) throws {
    let blocks = TLV(0xC4, cap.loadData).bytes.chunks(of: channel.capacity)
    // The domain is named although it is the default, because some cards insist.
    let fields = [cap.packageAID.bytes, aid.bytes, [], [], []].flatMap(\.lengthPrefixed)
    do {
      try send("INSTALL [for load] of \(cap.packageAID)", ins: 0xE6, p1: 0x02, p2: 0, data: fields)
    } catch let error as SeshellError where error.code == .cardRefused {
      throw error.adding("The load file may be on the card already; see `gp list`.")
    }
    for (index, block) in blocks.enumerated() {
      do {
        // Past 255 the block number wraps, which is how cards take files over about 60 kB.
        try send(
          "LOAD block \(index + 1) of \(blocks.count)", ins: 0xE8, p1: index == blocks.count - 1 ? 0x80 : 0,
          p2: UInt8(truncatingIfNeeded: index), data: block)
      } catch let error as SeshellError where error.code == .cardRefused {
        let imports = cap.imports.map { "\($0.aid) \($0.version)" }.joined(separator: ", ")
        throw error.adding(
          "Check that the card has Java Card \(cap.javaCardVersion ?? "of the CAP's version") "
            + "and the packages that the CAP imports: \(imports).")
      }
    }
  }

  package func install(_ installation: Installation) throws {
    let system = installation.systemParameters.isEmpty ? [] : TLV(0xEF, installation.systemParameters).bytes
    let fields = [
      installation.loadFile.bytes, installation.module.bytes, installation.instance.bytes,
      installation.privileges.bytes, TLV(0xC9, installation.parameters).bytes + system, [],
    ]
    do {
      try send(
        "INSTALL of \(installation.instance)", ins: 0xE6, p1: 0x0C, p2: 0,
        data: fields.flatMap(\.lengthPrefixed))
    } catch let error as SeshellError where error.code == .cardRefused {
      throw error.adding(
        "The AID may be taken, or the applet may lack memory or an algorithm, or reject its parameters.")
    }
  }

  /// Loads a file and installs each applet under its own AID. If the card refuses one, the file is removed again.
  package func loadAndInstall(_ cap: CAPFile, parameters: Bytes) throws {
    try load(cap)
    do {
      for applet in cap.appletAIDs {
        try install(
          Installation(loadFile: cap.packageAID, module: applet, instance: applet, parameters: parameters))
      }
    } catch let error as SeshellError {
      let isRemoved = error.statusWord != nil && (try? delete(cap.packageAID, withDependants: true)) != nil
      throw error.adding(
        isRemoved
          ? "The load file was removed again."
          : "The load file \(cap.packageAID) is still on the card; see `gp list`.")
    }
  }

  /// Deletes an application or a load file; `withDependants` takes a load file's applications with it.
  package func delete(_ target: AID, withDependants: Bool = false) throws {
    try send(
      "DELETE of \(target)", ins: 0xE4, p1: 0, p2: withDependants ? 0x80 : 0,
      data: TLV(0x4F, target.bytes).bytes)
  }
}
