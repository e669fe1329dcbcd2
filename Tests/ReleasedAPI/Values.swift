// A client of everything that was public in release 0.1.0. It is only compiled, without access to the package's
// own declarations, so a break of that API fails the build. Add to it, and change nothing that is here.
import FoundationEssentials
import SeshellKit

/// Compiles only if `value` has exactly this type.
func has<Value>(_ type: Value.Type, _ value: Value) {}

func isValue<Value: Hashable & Sendable>(_ types: Value.Type) {}

func isSendable<Value: Sendable>(_ type: Value.Type) {}

func isPrintableValue<Value: Hashable & Sendable & CustomStringConvertible>(_ type: Value.Type) {}

func wireValues() throws(SeshellError) {
  isPrintableValue(AID.self)
  has([UInt8].self, try AID([1, 2, 3, 4, 5]).bytes)
  has(String.self, try AID(hex: "").description)

  isPrintableValue(ATR.self)
  has([UInt8].self, ATR([]).bytes)

  isValue(CommandAPDU.self)
  _ = try CommandAPDU(cla: 0, ins: 0)
  _ = try CommandAPDU(cla: 0, ins: 0, p1: 0, p2: 0, data: [], expectedLength: nil, extended: false)
  let command = try CommandAPDU(bytes: [])
  has([UInt8].self, [command.cla, command.ins, command.p1, command.p2] + command.data + command.bytes)
  has(Int?.self, command.expectedLength)
  has(Bool.self, command.isExtended)

  isValue(ResponseAPDU.self)
  has([UInt8].self, ResponseAPDU(status: .success).data + ResponseAPDU(data: [], status: .success).bytes)
  has(StatusWord.self, try ResponseAPDU(bytes: []).status)

  isPrintableValue(StatusWord.self)
  let status = StatusWord(0x9000)
  has(UInt16.self, status.value)
  has([UInt8].self, [status.sw1, status.sw2])
  has(String.self, status.meaning)

  isValue(TLV.self)
  let object = TLV(0x4F, [])
  has(UInt32.self, object.tag)
  has([UInt8].self, object.value + object.bytes)
  has(Bool.self, object.isConstructed)
  has([TLV].self, try TLV.parse([]))
  has([UInt8]?.self, TLV.find(0x4F, in: []))
}

func errors(_ error: SeshellError) {
  isPrintableValue(ErrorCode.self)
  has((any Error & Sendable & CustomStringConvertible).self, error)
  has(CredentialSession.ErrorCode.self, error.code)
  has([String].self, [error.message, error.description])
  has(Bool.self, error.isOutcomeUnknown)
  has(UInt16?.self, error.statusWord)
  has(Bool.self, ErrorCode.noCard ~= (error as any Error))
  has(
    [ErrorCode].self,
    [
      .accessDenied, .userCanceledAuthorization, .featureUnavailable, .ineligible, .conditionsNotSatisfied,
      .credentialDoesNotExist, .instanceDoesNotExist, .invalidCredentialState, .invalidSessionState,
      .sessionInvalidated, .commandNotSupported, .insufficientSpace, .internalError, .cardRefused,
      .invalidResponse, .expectationFailed, .scriptFailed, .tooManyFailures, .invalidInput,
      .invalidProductConfigID, .invalidFile, .storageFailure, .serviceUnavailable, .readerPermissionDenied,
      .noReader, .noCard, .resourceUnavailable, .acquiredResourceRelinquished, .transportFailure, .wrongKey,
      .keyNotFound, .wrongPassphrase, .systemNotAvailable, .maxSessionDurationReached, .emulationStopped,
      .transmissionError, .radioDisabled,
    ])
}

func credentials(_ credential: Credential, _ instance: InstanceInfo, _ recovery: Recovery) {
  isValue(Credential.self)
  isValue(Credential.State.self)
  has((any Identifiable<UUID>).self, credential)
  has([UUID].self, [credential.identifier, credential.configuration, credential.id, recovery.identifier])
  has([String].self, [credential.name, recovery.name])
  switch credential.state {
  case .installed(instances: let instances): has([InstanceInfo].self, instances)
  case .installationPending, .installationFailed: break
  }

  isValue(InstanceInfo.self)
  has(
    [Data].self,
    [
      instance.instanceAID, instance.packageAID, instance.moduleAID, instance.securityDomainAID,
      instance.securityDomainKeyInfo, instance.lifeCycleState,
    ])
  has([String].self, InstanceType.allCases.map(\.rawValue))
  switch instance.instanceType {
  case .standalone, .headApplication, .groupApplication: break
  }

  isValue(Recovery.self)
  has(Bool.self, recovery.isInstalled)
}

func elements(_ info: SecureElementInfo, at url: URL) throws {
  isSendable(SecureElement.self)
  has([SecureElement].self, [.reader(), .reader("name"), .virtual(at: url)])
  has([String].self, try SecureElement.readerNames())

  isValue(SecureElementInfo.self)
  has((any Codable).self, info)
  has([String].self, [info.cardIdentifier, info.hardwareReleaseVersionInfo])
  has(Data?.self, info.secureElementPlatformSigningCertificate)
  has([Data].self, [info.issuerDomainAID, info.answerToReset])
  has(Bool.self, info.hasContactlessRegistry)
}

func clocks(_ assertion: PresentmentIntentAssertion) {
  isSendable(ManualClock.self)
  isSendable(SessionClock.self)
  let manual = ManualClock(startingAt: ManualClock().now)
  manual.advance(by: .seconds(1))
  has([SessionClock].self, [.system, SessionClock(manual)])

  isSendable(PresentmentIntentAssertion.self)
  isValue(PresentmentIntentAssertion.State.self)
  assertion.relinquish()
  switch assertion.state {
  case .active, .invalid: break
  }
}
