import ISO7816
import Support

/// How many bytes of parameters an applet can be given.
///
/// Java Card's `Applet.install` gets the instance's AID, the privileges and the value of `C9`, each after a
/// length byte, and the length of them all is a signed byte.
extension InstallParameters {
  /// What the three parts may take together, with their lengths. None can be longer by itself.
  package static let installDataLimit: Int = 127
  private static let lengthBytes = 3

  /// The rule as a sentence, for where the instance's AID is not known yet.
  package static var limitRule: String {
    let usual = room(instanceSize: 0, privileges: [])
    return "An applet takes at most \(usual) bytes of parameters, less the length of its AID."
  }

  /// The most bytes of `C9` for an instance whose AID has `instanceSize` bytes.
  package static func room(instanceSize: Int, privileges: Privileges) -> Int {
    installDataLimit - lengthBytes - instanceSize - privileges.bytes.count
  }
}

extension ContentRequest {
  /// A sentence that says so, if this installs an applet with more parameters than it can be given.
  package var parameterExcess: String? {
    guard let installation, let given = installation.parameters.application,
      !installation.privileges.contains(.securityDomain)
    else { return nil }
    let room = InstallParameters.room(instanceSize: target.bytes.count, privileges: installation.privileges)
    guard given.count > room else { return nil }
    return "\(target) can be given \(room) bytes of parameters, not \(given.count)."
  }
}
