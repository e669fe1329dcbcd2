import Cryptography
import Keystore
import Platform
import Scripting
import Support

/// The options that several `key` commands share.
enum KeyOptions {
  static let typeSummary = "What kind of key it is; scp is a card's key set"
  static let checkValue = Option.hex("kcv", "Refuse the key unless it has this check value")
  static let masterSet = Option.diversification(
    "Make an scp key set a master set, from which each card's keys derive")

  static let token = Option.text(
    "token", "NAME",
    "The PKCS#11 token; its PIN is asked for, or is in SESHELL_TOKEN_PIN or SESHELL_TOKEN_PIN_FILE")
  static let module = Option.file("module", "The token's PKCS#11 library; also SESHELL_PKCS11_MODULE")
  static let object = Option.text(
    "object", "NAME",
    "The key's name in the token; by default LABEL, or for scp LABEL-enc,LABEL-mac,LABEL-dek")
  static let tokenPlace: [any AnyOption] = [token, module, object]

  static func type(among kinds: [KeyKind]) -> Option<KeyKind> {
    Option.choice("type", among: kinds, typeSummary)
  }
}

extension Invocation {
  /// The first operand as a key's label.
  func keyLabel() throws -> String {
    try Keystore.validate(self[0])
    return self[0]
  }

  func keyDiversification(for kind: KeyKind?) throws -> KeySet.Diversification? {
    let method = try self[KeyOptions.masterSet]
    guard method == nil || kind == .scp else { throw signature.misuse("--diversify goes with --type scp.") }
    return method
  }

  /// A key typed in place of a file's name would be echoed in "no such file".
  func keyFileName(_ path: String) throws -> String {
    let asBytes = (try? Bytes(hex: path)) ?? []
    let isHexKey = asBytes.count >= 8 && !Files.exists(path)
    let isPEM = path.contains("-----")
    guard !isHexKey, !isPEM else { throw signature.misuse("Give the name of a file, not a key.") }
    return path
  }

  /// `nil` without `--token`.
  func tokenReference(label: String, kind: KeyKind) throws -> TokenReference? {
    guard let token = try self[KeyOptions.token] else {
      guard !has(KeyOptions.module), !has(KeyOptions.object) else {
        throw signature.misuse("--module and --object go with --token.")
      }
      return nil
    }
    return try TokenReference(
      module: tokenModule(), token: token, objects: tokenObjects(label: label, kind: kind))
  }

  private func tokenModule() throws -> String {
    guard let module = try self[KeyOptions.module] ?? TokenReference.defaultModule else {
      throw signature.misuse("Name the token's PKCS#11 library with --module or SESHELL_PKCS11_MODULE.")
    }
    // The path is stored, and must mean the same from any folder. A bare name is the dynamic linker's to find.
    let isRelativePath = !module.hasPrefix("/") && (module.contains("/") || Files.exists(module))
    guard isRelativePath, let folder = CurrentProcess.workingFolder else { return module }
    return "\(folder)/\(module)"
  }

  private func tokenObjects(label: String, kind: KeyKind) throws -> [String] {
    let named = try self[KeyOptions.object]
    guard kind == .scp else { return [named ?? label] }
    guard let named else { return ["\(label)-enc", "\(label)-mac", "\(label)-dek"] }
    return named.split(separator: ",").map(\.trimmed)
  }
}
