// A loyalty card in software. It gives its member number to one reader, and then ends.
//
// Usage: swift run HostCard HOST:PORT REGISTRY
// Then, in vpcd's reader: seshell -c 'raw; select F053455348AA01; 80CA000100'

import FoundationEssentials
import SeshellKit

guard CommandLine.arguments.count == 3 else { fatalError("Usage: HostCard HOST:PORT REGISTRY") }

var configuration = CardSession.Configuration(
  vpcd: CommandLine.arguments[1], prefixes: [try AID(hex: "F053455348AA")],
  registry: URL(filePath: CommandLine.arguments[2]))
configuration.showPresentmentNotice = { print($0) }

let session = try await CardSession(configuration: configuration)
await session.setAlertMessage("Hold near the till.")

for await event in session.eventStream {
  switch event {
  case .readerDetected:
    try await session.startEmulation()
  case .received(let apdu) where apdu.command.ins == 0xA4:
    try await apdu.respond(response: ResponseAPDU(status: .success))
  case .received(let apdu) where apdu.command.ins == 0xCA:
    try await apdu.respond(response: ResponseAPDU(data: Array("member 1042".utf8), status: .success))
    await session.stopEmulation(status: .success)
    await session.invalidate()
  case .received(let apdu):
    try await apdu.respond(response: Data([0x6D, 0x00]))
  case .sessionInvalidated(let reason):
    print("Ended: \(reason)")
  default:
    break
  }
}
