import PKCS11

extension TokenRemedy: CommandLineRemedy {
  var commandLineAdvice: String {
    switch self {
    case .nameModule: "Name the token's library with --module or SESHELL_PKCS11_MODULE."
    case .makeKeyWithOwnTool: "It is read-only; make the key with its own tool, then use `key attach`."
    case .attachOrRenameObject: "Use it with `key attach`, or choose another name with --object."
    case .checkConnection: "Check the token and its connection, or raise --timeout."
    }
  }
}
