import Platform
import Support
import TestSupport
import Testing

struct PlatformTests {
  @Test func aFailedCallThrowsItsCause() throws {
    let folder = try TemporaryFolder()
    let path = folder.path + "/file"
    #expect(throws: SystemError.noSuchFile) { try FileDescriptor.open(path, .readOnly) }
    try FileSystem.createFile(path, mode: 0o600)
    #expect(throws: SystemError.alreadyExists) { try FileSystem.createFile(path, mode: 0o600) }
    #expect(SystemError.noSuchFile.description == "No such file or directory")
  }

  @Test func overwritingLeavesThePositionAlone() throws {
    let folder = try TemporaryFolder()
    let (path, file) = try FileSystem.createUniqueFile(prefix: folder.path + "/")
    defer { file.close() }
    try Files.write([1, 2, 3], to: file)
    try file.overwrite([9], at: 0)
    try Files.write([4], to: file)
    #expect(try Files.read(path, limit: 4) == [9, 2, 3, 4])
    #expect(try file.status().mode == 0o600)
    try FileSystem.removeFile(path)
    #expect(try file.status().isDeleted)
  }

  @Test func twoOpeningsOfOneFileSeeEachOthersLocks() throws {
    let folder = try TemporaryFolder()
    let first = try FileDescriptor.open(folder.path + "/lock", .readWrite, .create(mode: 0o600))
    defer { first.close() }
    let second = try FileDescriptor.open(folder.path + "/lock", .readWrite)
    defer { second.close() }
    #expect(try first.tryToLock())
    #expect(try !second.tryToLock())
    try first.lockShared(byte: 7)
    #expect(try second.isLockedByOthers(byte: 7))
    #expect(try !second.isLockedByOthers(byte: 8))
    #expect(try !first.isLockedByOthers(byte: 7))
  }

  @Test(arguments: [
    ("exit $CODE", ChildProcess.Ending.exited(code: 42)),
    ("kill -TERM $$", .killed(signal: Signal.terminate.number)),
    // Its input is empty.
    ("read line", .exited(code: 1)),
  ])
  func aChildTellsHowItEnded(command: String, ending: ChildProcess.Ending) throws {
    let child = try ChildProcess(shellCommand: command, environment: [("CODE", "42")], output: .standardError)
    #expect(try child.wait() == ending)
  }

  @Test func theLastSecondOfALeapDayIsInIt() {
    let day = CalendarDay(secondsSince1970: 1_709_251_199)
    #expect([day.year, day.month, day.day] == [2024, 2, 29])
  }
}
