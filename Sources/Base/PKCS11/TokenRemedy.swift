import Support

/// What to do about a token or its module.
package enum TokenRemedy: Remedy {
  case nameModule
  case makeKeyWithOwnTool
  case attachOrRenameObject
  case checkConnection

  package var advice: String {
    switch self {
    case .nameModule: "Check the path of the token's library."
    case .makeKeyWithOwnTool: "It is read-only; make the key with its own tool, then attach it."
    case .attachOrRenameObject: "Attach that one, or choose another name."
    case .checkConnection: "Check the token and its connection."
    }
  }
}
