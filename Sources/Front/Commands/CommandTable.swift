import Batch
import CardScript
import Scripting
import Support

/// One command: how it is written, its validated arguments, and what it does.
protocol Command {
  static var signature: Signature { get }
  /// Validates the arguments, with no effects.
  init(_ invocation: Invocation) throws
  func run(in workspace: Workspace, by interpreter: Interpreter) throws -> Report
}

/// The one table of commands, in the groups and the order that help shows.
struct CommandTable {
  let groups: [(title: String, statements: [Statement])]

  /// `workspace` is asked for only when a command runs.
  init(workspace: @escaping () throws -> Workspace) {
    /// `shared` declares the effects that all of these commands have.
    func bound(_ commands: any Command.Type..., shared: Signature.Declaration? = nil) -> [Statement] {
      commands.map { type in
        Statement(shared.map(type.signature.declaring) ?? type.signature) { invocation in
          let command = try type.init(invocation)
          return { try command.run(in: workspace(), by: $0) }
        }
      }
    }
    let notInBatch: Signature.Declaration = { effects, _ in
      effects.placeInBatch = .nowhere(advice: "Run it by itself.")
    }
    let takingCardData: Signature.Declaration = { effects, _ in effects.hexUse = .cardData }
    let card = CardStatements { body in try workspace().withSession { try body($0.wired.scriptCard()) } }
    groups = [
      ("Readers and cards", bound(ListReaders.self, ShowInfo.self, ShowStatus.self, ResetCard.self)),
      (
        "Credentials",
        bound(
          ListCatalog.self, AddBundle.self, ListCredentials.self, Provision.self, DeleteCredential.self,
          Recover.self, ShowLog.self)
      ),
      (
        "Wired mode",
        bound(
          EnterWired.self, EnterRaw.self, EndMode.self, ExchangeKeys.self, Personalize.self, Maintain.self)
          + card.all
      ),
      ("Card emulation", bound(Emulate.self, Tap.self)),
      (
        "Presentment",
        bound(
          CheckEligibility.self, ChooseDefault.self, Watch.self, AcquireAssertion.self, ReleaseAssertion.self,
          ShowAssertion.self, ShowEvents.self, Wait.self)
      ),
      ("Payments", bound(PayByQR.self, VerifyPayment.self)),
      (
        "In-app provisioning",
        bound(IssuerEncrypt.self, WalletChallenge.self, WalletAdd.self, WalletCheck.self)
      ),
      (
        "Keys",
        bound(
          ListKeys.self, ImportKey.self, CombineKey.self, GenerateKey.self, AttachKey.self, ExportKey.self,
          RequestCertificate.self, CertifyKey.self, DeleteKey.self, BackUpKeys.self, RestoreKeys.self,
          ChangePassphrase.self, shared: notInBatch)
      ),
      (
        "Card content",
        bound(
          ListContent.self, ShowCardData.self, InstallCAP.self, LoadCAP.self, Instantiate.self,
          DeleteContent.self, CreateDomain.self, Extradite.self, UpdateRegistry.self, StoreRawData.self,
          LockApplication.self, UnlockApplication.self, SetLifeCycle.self, shared: takingCardData)
      ),
      ("The card's keys", bound(PutKeys.self, PutKey.self, PutCertificates.self, DeleteCardKeys.self)),
      (
        "The contactless registry",
        bound(
          ListContactless.self, ActivateContactless.self, DeactivateContactless.self, shared: takingCardData)
      ),
      (
        "Decoding",
        bound(
          DecodeTLV.self, DecodeAPDU.self, DecodeStatus.self, DecodeATR.self, DecodeCAP.self, DecodeQR.self,
          DecodeTrace.self
        )
      ),
      ("Logical channels", bound(OpenChannel.self, UseChannel.self, CloseChannel.self)),
      (
        "Virtual cards",
        bound(
          ListVirtualCards.self, CreateVirtualCard.self, DeleteVirtualCard.self, ServeVirtualCard.self,
          SnapshotVirtualCard.self, RestoreVirtualCard.self, ShowVirtualMemory.self, TearVirtualCard.self,
          TestTearing.self, AddSymbols.self, shared: notInBatch)
      ),
      ("Making bundles", bound(NewBundle.self, CheckBundle.self)),
      (
        "Batches",
        bound(
          RunBatch.self, ShowBatchStatus.self, NameCardsRow.self, ReleaseRow.self, ReissueRow.self,
          WriteBatchReport.self, SyncRevocations.self, shared: notInBatch) + BatchStatements.all
      ),
      ("Scripts and the shell", bound(RunScript.self) + ScriptStatements.all),
      ("The program", bound(Help.self, Doctor.self, ShowVersion.self, CompleteWords.self)),
    ]
  }

  /// The table for reading only, as help and completion do.
  static var reference: CommandTable {
    CommandTable { throw SeshellError(.internalError, "The reference table runs no commands.") }
  }

  /// The commands, each with options such as `--yes` in force while it runs. `onEnd` is told its settings.
  static func statements(for workspace: Workspace, onEnd: @escaping (Settings) -> Void = { _ in })
    -> StatementTable
  {
    let statements = CommandTable { workspace }.statements.map { statement in
      Statement(statement.signature) { [user = workspace.user] invocation in
        let outer = user.settings
        var inner = outer
        try inner.apply(
          invocation.options.filter { option in Settings.commandOptions.contains { $0.name == option.key } })
        let action = try statement.prepare(invocation)
        return { [inner] interpreter in
          user.settings = inner
          defer {
            user.settings = outer
            onEnd(inner)
          }
          do {
            return try action(interpreter)
          } catch let error as SeshellError {
            throw error.forCommandLine
          }
        }
      }
    }
    return StatementTable(statements, commonOptions: Settings.commandOptions)
  }

  var statements: [Statement] { groups.flatMap(\.statements) }

  static var signatures: [Signature] { reference.statements.map(\.signature) }
}
