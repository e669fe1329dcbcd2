// A wallet that pays in a web shop. It prints the transaction that the merchant passes to the issuer.
//
// Usage: swift run WebPayment HOME CATALOG CREDENTIAL TOKEN | seshell issuer verify @- --token TOKEN
// The credential is on the default virtual card of that seshell home. SESHELL_PASSPHRASE has the passphrase.

import FoundationEssentials
import SeshellKit

let arguments = CommandLine.arguments
guard arguments.count == 5 else { fatalError("Usage: WebPayment HOME CATALOG CREDENTIAL TOKEN") }
let (home, token) = (URL(filePath: arguments[1]), Array(arguments[4].utf8))

let configuration = CredentialSession.Configuration(
  catalog: Catalog(folders: [URL(filePath: arguments[2])]),
  keystore: Keystore(url: home.appending(path: "keystore.db")) {
    ProcessInfo.processInfo.environment["SESHELL_PASSPHRASE"] ?? ""
  },
  registry: home.appending(path: "registry.db"))
let session = try await CredentialSession.startSession(
  on: .virtual(at: home.appending(path: "virtual/default.card")), configuration: configuration)

let card = try await session.credential(named: arguments[3])
guard case .installed(let instances) = card.state else { fatalError("\(card.name) is not installed.") }
try await session.performWiredTransaction(using: card, instanceAID: instances[0].instanceAID)

let day = Calendar(identifier: .gregorian).dateComponents(in: .gmt, from: Date())
let date = [day.year, day.month, day.day].map { UInt8(($0 ?? 0) % 100) }.map { ($0 / 10) << 4 | $0 % 10 }
let amount: [UInt8] = [0x00, 0x00, 0x00, 0x00, 0x05, 0x22]
let euro: [UInt8] = [0x09, 0x78]
let answer = try await session.transceive(
  CommandAPDU(
    cla: 0x80, ins: 0x7A, p1: 0x02, p2: 0x00, data: amount + euro + date + token, expectedLength: 256))
try await session.invalidate()

guard answer.status == .success else { fatalError("The card refused the payment with \(answer.status).") }
print(Data(answer.data).base64EncodedString())
