import Bundles
import Credentials
import Cryptography
import JavaCardVM
import Keystore
import Support
import VirtualElement

/// One credential's life, from provisioning to deletion, in a home and on a card that are thrown away.
final class Rehearsal {
  struct Step {
    let name: String
    let hasPassed: Bool
    var note: String?

    var result: String { hasPassed ? "passed" : "skipped" }
  }

  private let bundle: AppletBundle
  private let values: RehearsalValues
  private let usesOwnKeys: Bool
  private let scratch: ScratchHome
  private let cards = VirtualCards()
  private let card: VirtualCard
  private let session: CredentialSession
  private let printsJSON: Bool
  private var steps: [Step] = []

  /// `keysOf` is the home whose keystore the scripts get a copy of.
  init(
    of bundle: AppletBundle, values: RehearsalValues, profile: VirtualCard.Profile, keysOf real: Home?,
    user: User
  )
    throws
  {
    self.bundle = bundle
    self.values = values
    usesOwnKeys = real != nil
    printsJSON = user.settings.printsJSON
    let scratch = try ScratchHome(copying: real)
    let home = scratch.home
    do {
      // The copy is what users will provision from, so a file that it leaves out is missed here too.
      try Catalog(paths: []).add(bundle, to: home.addedBundles)
      card = try cards.open("rehearsal", in: home, profile: profile)
    } catch {
      scratch.remove()
      throw error
    }
    self.scratch = scratch
    let keystore =
      real == nil
      ? Keystore(path: home.keystore, cost: ScryptCost(n: 16, r: 1, p: 1)) { _ in Secret("rehearsal".utf8) }
      : Keystore(path: home.keystore, passphrase: user.passphrase)
    let element = SecureElement { [card] in
      .init(
        wire: ReaderChoice.traced(card.wired, for: user),
        field: ReaderChoice.traced(card.contactless, for: user, isField: true))
    }
    session = CredentialSession(
      element: element,
      configuration: .init(
        catalog: Catalog(paths: [home.addedBundles]), keystore: keystore, registryPath: home.registry))
  }

  /// The steps, and the memory that the credential took before it was deleted. Throws at the first that fails.
  func run() throws -> (steps: [Step], memory: MemorySize) {
    defer {
      try? session.perform { try $0.invalidate() }
      scratch.remove()
    }
    let configuration = bundle.manifest.configuration
    var credential: Credential?
    try step("provision") { credential = try $0.credentials.provision(configuration, name: nil) }
    guard let credential else { throw SeshellError(.internalError, "The rehearsal has no credential.") }
    try step("wired") { try $0.wired.enter(credential) }
    for script in [BundleScript.exchangeKeys, .personalize, .maintain] where bundle.has(script) {
      try step(script.rawValue, of: script) { core, fields in _ = try core.wired.run(script, fields: fields) }
    }
    if bundle.has(.authorize) {
      try step("wired --authorize", of: .authorize) { core, _ in
        try core.wired.enter(credential, authorizing: true)
      }
    }
    try session.perform { try $0.returnToManagement() }
    if bundle.canBePresented {
      try step("emulate", of: .authorize) { core, _ in try core.emulation.begin(credential, detaching: false)
      }
      if bundle.has(.tap) {
        try step("tap", of: .tap) { core, fields in _ = try core.emulation.tap(bundle: nil, fields: fields) }
      }
    }
    try step("end") { try $0.returnToManagement() }
    let usage = try card.memoryUsage()
    try step("delete") { try $0.credentials.delete(credential) }
    return (
      steps,
      MemorySize(
        persistent: usage.capacity.persistent - usage.free.persistent,
        transient: usage.capacity.transient - usage.free.transient)
    )
  }

  private func step(_ name: String, _ body: (SessionCore) throws -> Void) throws {
    do { try session.perform(body) } catch { throw failure(error, at: name) }
    steps.append(Step(name: name, hasPassed: true))
  }

  /// A step that runs a script. It is skipped, with those after it, if the script turns down made-up values
  /// before the card has refused anything.
  private func step(
    _ name: String, of script: BundleScript, _ body: (SessionCore, [String: String]) throws -> Void
  )
    throws
  {
    if let skipped = steps.first(where: { !$0.hasPassed }) {
      return steps.append(Step(name: name, hasPassed: false, note: "It depends on \(skipped.name)."))
    }
    let madeUp = values.madeUpNames(for: script).joined(separator: ", ")
    let advice = "Values were made up for \(madeUp); give real ones as FIELD=VALUE."
    do {
      try session.perform { try body($0, values.fields(for: script)) }
      steps.append(Step(name: name, hasPassed: true, note: madeUp.isEmpty ? nil : "With made-up \(madeUp)."))
    } catch let error as SeshellError where !madeUp.isEmpty {
      guard error.code == .invalidInput else { throw failure(error, at: name).adding(advice) }
      steps.append(Step(name: name, hasPassed: false, note: "\(error) \(advice)"))
    } catch {
      throw failure(error, at: name)
    }
  }

  private func failure(_ error: any Error, at step: String) -> SeshellError {
    let error = cards.explain(SeshellError(error), withStack: printsJSON).at(
      "The rehearsal failed at `\(step)`")
    return error.code == .keyNotFound && !usesOwnKeys
      ? error.adding("The rehearsal starts with no keys; --with-keys lends it yours.") : error
  }
}
