import Cryptography
import Glibc
import Keystore
import Scripting
import Support

/// The options that several `key` commands share.
extension Signature.Option {
  static func keyType(_ kinds: String) -> Self {
    .init("type", kinds, "What kind of key it is; scp is a card's key set")
  }

  static let keyCheckValue = Self("kcv", "HEX", "Refuse the key unless it has this check value")
  static let masterSet = Self(
    "diversify", "emv|visa2|kdf3", "Make an scp key set a master set, from which each card's keys derive")
  static let tokenPlace = [
    Self(
      "token", "NAME",
      "The PKCS#11 token; its PIN is asked for, or is in SESHELL_TOKEN_PIN or SESHELL_TOKEN_PIN_FILE"),
    Self("module", "FILE", "The token's PKCS#11 library; also SESHELL_PKCS11_MODULE"),
    Self(
      "object", "NAME",
      "The key's name in the token; by default LABEL, or for scp LABEL-enc,LABEL-mac,LABEL-dek"),
  ]
}

extension Invocation {
  /// The first operand as a key's label.
  func keyLabel() throws -> String {
    try Keystore.validate(self[0])
    return self[0]
  }

  /// One of the kinds that the command's `--type` lists.
  func keyKind() throws -> KeyKind {
    let listed = signature.options.first { $0.name == "type" }?.value?.split(separator: "|") ?? []
    guard let kind = options["type"].flatMap(KeyKind.init), listed.contains(kind.rawValue[...]) else {
      throw signature.misuse("Give one of the types with --type.")
    }
    return kind
  }

  func keyCheckValue() throws -> Bytes? { try options["kcv"].map(Bytes.init(hex:)) }

  func keyDiversification(for kind: KeyKind?) throws -> KeySet.Diversification? {
    let method = options["diversify"].flatMap(KeySet.Diversification.init)
    guard !has("diversify") || (method != nil && kind == .scp) else {
      throw signature.misuse("--diversify takes one of its methods, and goes with --type scp.")
    }
    return method
  }

  /// A key typed in place of a file's name would be echoed in "no such file".
  func keyFileName(_ path: String) throws -> String {
    guard (try? Bytes(hex: path))?.count ?? 0 < 8 || Files.exists(path), !path.contains("-----") else {
      throw signature.misuse("Give the name of a file, not a key.")
    }
    return path
  }

  /// `nil` without `--token`.
  func tokenReference(label: String, kind: KeyKind) throws -> TokenReference? {
    guard let token = options["token"] else {
      guard !has("module"), !has("object") else {
        throw signature.misuse("--module and --object go with --token.")
      }
      return nil
    }
    guard var module = options["module"] ?? TokenReference.defaultModule else {
      throw signature.misuse("Name the token's PKCS#11 library with --module or SESHELL_PKCS11_MODULE.")
    }
    // The path is stored, and must mean the same from any folder. A bare name is the dynamic linker's to find.
    if !module.hasPrefix("/"), module.contains("/") || Files.exists(module), let folder = getcwd(nil, 0) {
      module = String(cString: folder) + "/" + module
      free(folder)
    }
    let named = options["object"].map { kind == .scp ? $0.split(separator: ",").map(\.trimmed) : [$0] }
    let usual = kind == .scp ? ["enc", "mac", "dek"].map { "\(label)-\($0)" } : [label]
    return try TokenReference(module: module, token: token, objects: named ?? usual)
  }
}

extension KeyRecord {
  /// A key set's values come in threes, under AES and then under 3DES.
  var checkText: String {
    guard kind == .scp else { return checkValues.joined() }
    let names = token == nil ? ["AES", "3DES"] : [diversification?.algorithm.rawValue ?? ""]
    return zip(names, stride(from: 0, to: checkValues.count, by: 3))
      .map { "\($0) \(checkValues[$1...].prefix(3).joined(separator: " "))" }.joined(separator: ", ")
  }

  /// The algorithm, and the token if one holds the key.
  var summary: String { algorithm + (token.map { " in token \($0.token)" } ?? "") }

  func report(_ verb: String) -> Report {
    let place = token.map {
      JSON.object([
        "name": .text($0.token), "module": .text($0.module), "objects": .array($0.objects.map(JSON.text)),
      ])
    }
    let certified = kind != .cert && !certificate.isEmpty ? " with its certificate" : ""
    return Report(
      [
        "label": .text(label), "type": .text(kind.rawValue), "algorithm": .text(algorithm),
        "kcv": .optional(checkValues.first), "checkValues": .array(checkValues.map(JSON.text)),
        "certificate": .bool(!certificate.isEmpty), "token": place ?? .null,
      ], lines: ["\(verb) \(label): \(summary)\(certified), check value \(checkText)."])
  }
}
