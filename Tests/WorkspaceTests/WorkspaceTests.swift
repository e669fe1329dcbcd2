import CAPFile
import CardManagement
import Credentials
import Cryptography
import ForeignScripts
import GlobalPlatform
import Scripting
import Support
import Synchronization
import TestSupport
import Testing
import VirtualElement
import Workspace

/// A front with no options of its own, as a program that uses the library is.
private final class KeptMessages: Messages {
  let lines = Mutex<[String]>([])

  func notice(_ text: String) { diagnostic(text) }
  func diagnostic(_ line: String) { lines.withLock { lines in lines.append(line) } }
  func progress(done: Int, total: Int) {}
  func advice(for remedy: any Remedy) -> String { remedy.advice }
}

struct WorkspaceTests {
  private let folder: TemporaryFolder
  private let messages = KeptMessages()

  init() throws {
    folder = try TemporaryFolder()
  }

  private func makeWorkspace(reader: String = "virtual", ask: User.Asking? = nil) throws -> Workspace {
    var settings = Settings()
    settings.home = folder.path
    settings.readers = [reader]
    let user = User(settings: CurrentSettings(settings), ask: ask)
    return try Workspace(user: user, messages: messages) { _ in Secret("test".utf8) }
  }

  private func provisionBadge(in workspace: Workspace) throws -> Credential {
    let badge = try #require(workspace.catalog.bundles.first { $0.manifest.name == "Badge" })
    return try workspace.withSession { core in
      try core.credentials.provision(badge.manifest.configuration, name: "Office")
    }
  }

  @Test func aReadersNameComesBackAsItWasGiven() throws {
    for name in ["virtual", "virtual:spare", "replay:a.trace"] {
      #expect(try ReaderChoice(name).name == name)
    }
    #expect(errorCode { try ReaderChoice("hopper:demo") } == .invalidInput)
  }

  @Test(arguments: ["", "../other", ".hidden", "two words", String(repeating: "a", count: 65)])
  func aCardsNameCannotLeaveItsFolder(name: String) throws {
    #expect(errorCode { try Home(folder.path).virtualCard(name) } == .invalidInput)
  }

  @Test func withNobodyToAskConsentIsRefusedInWordsThatNameNoOption() throws {
    let user = try makeWorkspace().user
    let error = try #require(failure { try user.requireConsent(to: "delete Office") })
    #expect(error.code == .accessDenied && !error.message.contains("--"))
    user.settings.value.consents = true
    try user.requireConsent(to: "delete Office")
    // Consent in general does not cover what cannot be undone.
    #expect(errorCode { try user.requireIdentity(of: "AB12", because: "It is final.") } == .accessDenied)
  }

  @Test(arguments: [("y", true), ("YES", true), ("", false), ("no", false), ("yep", false)])
  func onlyAPlainYesIsConsent(answer: String, agrees: Bool) throws {
    let user = try makeWorkspace { _ in answer }.user
    #expect(errorCode { try user.requireConsent(to: "delete Office") } == (agrees ? nil : .accessDenied))
  }

  @Test func onlyAFailureOfTheLinkLosesTheCard() throws {
    let workspace = try makeWorkspace()
    let credential = try provisionBadge(in: workspace)
    try workspace.withSession { core in try core.wired.enter(credential) }
    let elsewhere = failure {
      try workspace.withSession { _ in throw SeshellError(.noReader, "Another reader.") }
    }
    #expect(elsewhere?.isCardLost == false)
    #expect(try workspace.withSession { core in core.state } != .management)
    try workspace.withSession { core in try core.returnToManagement() }
    try workspace.virtualCards.card(named: Home.defaultVirtualCard).cutPower(atWrite: 1)
    let torn = failure { try workspace.withSession { core in try core.credentials.delete(credential) } }
    #expect(torn?.isCardLost == true)
  }

  @Test func aCardOutlivesItsSession() throws {
    let first = try makeWorkspace()
    let credential = try provisionBadge(in: first)
    try first.close(hasShownFailures: false)
    let listed = try makeWorkspace().withSession { core in try core.credentials.list() }
    #expect(listed.map(\.identifier) == [credential.identifier])
  }

  @Test func theTraceFollowsTheSettingsWhileTheCardIsOpen() throws {
    let workspace = try makeWorkspace()
    func listContent() throws { _ = try workspace.managingCard { try $0.domain.status(of: .application) } }
    func commandsTraced() -> Int { messages.lines.withLock { lines in lines.count { $0.hasPrefix(">") } } }
    try listContent()
    #expect(commandsTraced() == 0)
    workspace.settings.traces = true
    try listContent()
    #expect(commandsTraced() > 2)
  }

  @Test func aGPShellScriptMeetsTheSameSafeguardsAsACommand() throws {
    let workspace = try makeWorkspace()
    let instance = try #require(provisionBadge(in: workspace).instances.first)
    let source = """
      card_connect
      open_sc -security 1 -key 404142434445464748494A4B4C4D4E4F
      delete -AID \(Bytes(instance.instanceAID).hex)
      """
    let script = try GPShellScript(source, path: "delete.txt", variables: [:])
    let interpreter = Interpreter(table: StatementTable([]), functions: workspace.functions) { _ in }
    #expect(errorCode { try script.run(in: workspace, by: interpreter) { Report() } } == .accessDenied)
    #expect(try workspace.withSession { core in try core.credentials.list() }.count == 1)
  }

  @Test func aTearTestWithoutWritesOrWithoutACheckFails() throws {
    let workspace = try makeWorkspace()
    let reading = TearTest.Job("reading") {
      _ = try workspace.withSession { core in try core.inspector.info() }
    }
    let idle = TearTest.Job("idle") {}
    let unwritten = failure { try TearTest(of: idle, checkedBy: reading, in: workspace).run() }
    #expect(unwritten?.message.contains("idle made 0 persistent writes") == true)
    let unchecked = failure { try TearTest(of: reading, checkedBy: idle, in: workspace).run() }
    #expect(unchecked?.message.contains("idle sent the card no command") == true)
    #expect(workspace.home.snapshots.isEmpty)
  }
}
