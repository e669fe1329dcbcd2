import Support
import Synchronization

/// The OpenSSL contexts that have been set up for one key. Making one costs several times as much as using it on an
/// APDU. OpenSSL wipes them when they go, with the key.
struct KeyContexts: ~Copyable {
  struct Use: Equatable {
    let algorithm: SymmetricKey.Algorithm
    var isChained = false
    var isEncrypting = false
  }

  private let kept = Mutex<[(use: Use, context: AnyObject)]>([])

  /// Lends `body` the context of its type for `use`, to one thread at a time.
  func with<Context: AnyObject>(
    _ use: Use, make: () throws(SeshellError) -> Context, _ body: (Context) throws(SeshellError) -> Bytes
  ) throws(SeshellError) -> Bytes {
    try kept.withLock { kept throws(SeshellError) in
      for entry in kept where entry.use == use && type(of: entry.context) == Context.self {
        return try body(unsafeDowncast(entry.context, to: Context.self))
      }
      let context = try make()
      kept.append((use, context))
      return try body(context)
    }
  }
}
