internal import Glibc

/// Memory that Swift does not manage.
package enum RawMemory {
  /// A block of zeros whose pages cost nothing until they are touched. `nil` if there is no room for it.
  package static func mapZeros(count: Int) -> UnsafeMutableRawPointer? {
    let block = mmap(nil, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    return block == MAP_FAILED ? nil : block
  }

  /// Gives back a block from `mapZeros`.
  package static func unmap(_ block: UnsafeMutableRawPointer, count: Int) { munmap(block, count) }

  /// Not in constant time, so not for secrets.
  package static func areEqual(_ first: UnsafeRawPointer, _ second: UnsafeRawPointer, count: Int) -> Bool {
    memcmp(first, second, count) == 0
  }
}
