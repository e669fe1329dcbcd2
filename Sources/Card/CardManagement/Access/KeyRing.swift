import Cryptography
import GlobalPlatform
import Keystore
import Support

/// Finds key sets by the names that `--keys` takes: `LABEL` or `@test`, then optionally `:` and a
/// diversification, or `none`, in place of the one that the set was stored with.
package struct KeyRing {
  /// The public test key, which is in no keystore. No label starts with `@`.
  package static let testName = "@test"

  package let keystore: Keystore

  package init(keystore: Keystore) { self.keystore = keystore }

  /// Throws unless `name` has the right form. It is not quoted, in case a key was typed in its place.
  package static func validate(_ name: String) throws(SeshellError) { _ = try parts(of: name) }

  package func keySet(_ name: String) throws -> KeySet {
    let (label, method) = try Self.parts(of: name)
    let stored = label == Self.testName ? try KeySet.test() : try keystore.keySet(label)
    return method.map { stored.diversifying(KeySet.Diversification(rawValue: $0)) } ?? stored
  }

  /// The label under which the keystore holds `keys`, which it is given if it has not got them yet.
  func store(_ keys: KeySet, labelPrefix: String) throws -> String {
    let stem = try labelPrefix + SymmetricKey(.aes, keys.enc).checkValue().hex
    let taken = Set(try keystore.records().map(\.label))
    var label = stem
    var number = 1
    while taken.contains(label) {
      if case .keySet(let stored) = try keystore.key(label), stored == keys { return label }
      number += 1
      label = "\(stem)-\(number)"
    }
    try keystore.add(.keySet(keys), label: label)
    return label
  }

  /// The sets that are still in the keystore. It throws only if none is.
  func candidates(_ known: [KnownKeys]) throws -> [CandidateKeys] {
    var found = [CandidateKeys]()
    var missing = [SeshellError]()
    for set in known {
      do {
        found.append(CandidateKeys(name: set.name, keys: try keySet(set.name), version: set.version))
      } catch let error as SeshellError where error.code == .keyNotFound {
        missing.append(error)
      }
    }
    if found.isEmpty, let error = missing.first {
      throw error.adding("This card is remembered as holding it.")
    }
    return found
  }

  /// Tries every stored key set and the test key, with every diversification, against one answer from the card.
  /// Returns a sentence that names the one that fits, or says that none does.
  func search(for handshake: Handshake) -> String {
    let labels = ((try? keystore.records()) ?? []).filter { $0.kind == .scp }.map(\.label)
    var obstacle = ""
    for label in [Self.testName] + labels {
      do {
        let stored = try keySet(label)
        for method in [stored.diversification]
          + ([nil] + KeySet.Diversification.allCases).filter({ $0 != stored.diversification })
        {
          // A master set in a token cannot be used undiversified, which only means that it does not fit.
          guard (try? handshake.fits(stored.diversifying(method))) == true else { continue }
          let name = label + (method == stored.diversification ? "" : ":\(method?.rawValue ?? "none")")
          return "Its answer fits \(label == Self.testName ? "the public test key" : label)"
            + "\(method.map { " with \($0) diversification" } ?? ""): use --keys \(name)."
        }
      } catch {
        obstacle = " Not every stored set could be tried: \(SeshellError(error))"
        if SeshellError(error).code == .wrongPassphrase
          || SeshellError(error).code == .userCanceledAuthorization
        {
          break
        }
      }
    }
    return
      "No key set here fits it, with any diversification. Import the card's with `key import LABEL --type scp`, and pass --keys LABEL; or, if it has several sets, choose one with --key-version."
      + obstacle
  }

  /// A key set's name without the diversification that may follow it.
  package static func label(in name: some StringProtocol) -> String { String(name.prefix { $0 != ":" }) }

  private static func parts(of name: String) throws(SeshellError) -> (label: String, method: String?) {
    let label = label(in: name)
    let method = label == name ? nil : String(name.dropFirst(label.count + 1))
    if label != testName { try Keystore.validate(label) }
    guard method.map({ $0 == "none" || KeySet.Diversification(rawValue: $0) != nil }) != false else {
      throw SeshellError(.invalidInput, "After a key set's label and a colon comes emv, visa2, kdf3 or none.")
    }
    return (label, method)
  }
}
