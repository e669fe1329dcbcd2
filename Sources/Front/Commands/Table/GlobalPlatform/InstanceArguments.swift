import CAPFile
import GlobalPlatform
import ISO7816
import Scripting
import Support

/// The arguments of making an instance.
struct InstanceArguments {
  static let options: [Signature.Option] = [
    .init("params", "HEX", "The applet's install parameters, without the C9 tag"),
    .init("system-params", "HEX", "System parameters, such as contactless ones, without the EF tag"),
    .init("uicc-params", "HEX", "A UICC's toolkit and access parameters, without the EA tag"),
    .init("install-params", "HEX", "In place of those three, the whole parameters field as it is"),
    .init("privileges", "LIST", "Names with commas, as `gp list` shows them, or hex"),
  ]

  private let parameters: InstallParameters
  private let privileges: Privileges
  /// Whether `--params` has the form of a whole field, as GlobalPlatformPro takes it.
  private let isWrappedTwice: Bool

  init(_ invocation: Invocation) throws {
    let application = try invocation.hex(option: "params")
    let system = try invocation.hex(option: "system-params")
    let uicc = try invocation.hex(option: "uicc-params")
    if let whole = try invocation.hex(option: "install-params") {
      guard application == nil, system == nil, uicc == nil else {
        throw invocation.signature.misuse(
          "--install-params is the whole field, so it does not go with --params, --system-params or --uicc-params."
        )
      }
      parameters = InstallParameters(whole: whole)
    } else {
      parameters = InstallParameters(application: application ?? [], system: system ?? [], uicc: uicc ?? [])
    }
    isWrappedTwice = InstallParameters.isWholeField(application ?? [])
    privileges = try invocation.privileges() ?? []
    guard (application ?? []).count <= InstallParameters.installDataLimit else {
      throw invocation.signature.misuse(InstallParameters.limitRule)
    }
    guard !privileges.contains(.securityDomain) else {
      throw invocation.signature.misuse("A domain is made with `gp create-domain`.")
    }
  }

  func warnOfLikelyMistake() {
    guard isWrappedTwice else { return }
    Output.notice(
      "--params is itself a C9 object, and goes inside another. To send a whole field as it is, use --install-params."
    )
  }

  func request(_ instance: AID, module: AID, loadFile: AID, from cap: CAPFile? = nil) -> ContentRequest {
    .install(
      instance, module: module, loadFile: loadFile, from: cap, privileges: privileges, parameters: parameters)
  }
}
