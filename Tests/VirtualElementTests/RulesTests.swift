import CAPFile
import Support
import TestSupport
import Testing

struct RulesTests {
  /// The same CAP files gave these answers on cref. answers.txt marks the three that differ here.
  @Test func theRuntimeAnswersAsTheReferenceImplementationDoes() throws {
    let card = try TestCard()
    let host = try card.wired
    try host.provision("Library", "Rules", "Peer")
    #expect(try host.install(loadFile("Rules"), as: "F053455354100002") == "009000")
    try host.transport.reset()
    let path = Fixtures.root + "/Tests/Applets/Rules/answers.txt"
    var (exchanges, departures) = (0, 0)
    for line in try String(textFile: path, limit: 1 << 20).split(separator: "\n") where line.first != "#" {
      let words = line.split { $0 == " " || $0 == "," }
      guard words[0] != "reset" else {
        try host.transport.reset()
        continue
      }
      let departure = words.firstIndex(of: "here:").map { words[$0 + 1] }
      #expect(try host.raw(String(words[0])) == departure ?? words[1], "\(line.suffix(150))")
      exchanges += 1
      if departure != nil { departures += 1 }
    }
    #expect(exchanges > 190 && departures == 3)
  }
}
