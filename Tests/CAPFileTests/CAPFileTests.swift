import CAPFile
import ISO7816
import Support
import TestSupport
import Testing

struct CAPFileTests {
  let archive: Bytes
  let cap: CAPFile

  init() throws {
    archive = try Files.read(Fixtures.root + "/Tests/Applets/Echo/Echo.cap", limit: CAPFile.sizeLimit)
    cap = try CAPFile(archive: archive, name: "Echo.cap")
  }

  @Test func readsWhatTheConverterWasTold() throws {
    #expect(cap.packageAID.description == "F0534553540100")
    #expect(cap.packageVersion.description == "1.2")
    #expect(cap.formatVersion.description == "2.1")
    #expect(cap.appletAIDs.map(\.description) == ["F053455354010001"])
    #expect(
      Set(cap.imports.map { "\($0.aid) \($0.version)" }) == ["A0000000620101 1.5", "A0000000620001 1.0"])
    #expect(cap.javaCardVersion == "3.0.4")
  }

  @Test func loadDataIsInLoadOrderAndReadsBack() throws {
    var reader = ByteReader(cap.loadData, subject: "Load data", code: .invalidFile)
    var tags = Bytes()
    while !reader.isAtEnd {
      tags.append(try reader.byte())
      _ = try reader.bytes(Int(reader.uint16()))
    }
    #expect(tags == [1, 2, 4, 3, 6, 7, 8, 5, 9])
    #expect(try CAPFile(archive: cap.loadData, name: "Echo.ijc").loadData == cap.loadData)
    #expect(try CAPFile(loadData: cap.loadData + [11, 0, 1, 0, 0x80, 0, 0]).loadData == cap.loadData)
  }

  @Test func namesTheCauseOfARefusal() throws {
    func changed(_ index: Int, _ value: UInt8) -> Bytes {
      cap.loadData.enumerated().map { $0.offset == index ? value : $0.element }
    }
    func without(_ lost: CAPFile.Component) -> Bytes {
      CAPFile.Component.loadOrder.filter { $0 != lost }.flatMap { cap[$0].map($0.framing) ?? [] }
    }
    let cases: [(Bytes, String)] = [
      ([], "not a CAP file"), (changed(3, 0), "not a CAP file"), (changed(7, 4), "format 2.4"),
      (changed(9, 0x0C), "extended CAP format"), (changed(12, 2), "an AID has 2 bytes"),
      (without(.method), "no Method component"), (without(.applet), "Applet component has 0 bytes"),
      (cap.loadData + cap.loadData, "comes twice"), (archive.dropLast(30), "archive cannot be read"),
      (Bytes(repeating: 1, count: CAPFile.sizeLimit + 1), "larger than the limit"),
    ]
    for (bytes, cause) in cases {
      let error = try #require(failure { try CAPFile(archive: bytes, name: "x.cap") })
      #expect(error.code == .invalidFile)
      #expect(error.message.hasPrefix("x.cap: ") && error.message.contains(cause))
    }
  }

  @Test func stopsUnpackingAtTheLimit() throws {
    let bomb = try Files.read(Fixtures.root + "/Tests/Applets/zeros-8MB.zip", limit: 20_000)
    #expect(failure { try CAPFile(archive: bomb, name: "x") }?.message.contains("unpacks to more") == true)
  }

  @Test func refusesEveryTruncation() {
    let data = cap.loadData
    for count in data.indices {
      #expect(errorCode { try CAPFile(loadData: Bytes(data[..<count])) } == .invalidFile)
    }
  }

  @Test func aDamagedArchiveIsRefusedOrReadsTheSame() {
    var generator = SeededGenerator(seed: 1)
    for _ in 0..<1000 {
      var damaged = archive
      damaged[Int.random(in: damaged.indices, using: &generator)] ^= .random(in: 1...255, using: &generator)
      do {
        let read = try CAPFile(archive: damaged, name: "x")
        #expect(read.loadData == cap.loadData)
      } catch {
        #expect(error.code == .invalidFile)
      }
    }
  }
}
