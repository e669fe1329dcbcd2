import Cryptography

/// The `Cipher.PAD_` constants.
enum CipherPadding: UInt8 {
  /// The algorithm has its own.
  case null = 0
  case none = 1
  /// ISO/IEC 9797-1, method 1.
  case zeros = 2
  /// ISO/IEC 9797-1, method 2.
  case marker = 3
  /// The same two, for that standard's MAC algorithm 3.
  case retailZeros = 4
  case retailMarker = 5
  case pkcs5 = 6
  case pkcs1 = 7
  case pss = 8
  case oaep = 9
  case iso9796 = 10
  /// ISO 9796 with message recovery.
  case recovery = 11
  case rfc2409 = 12
  case oaepSHA224 = 13
  case oaepSHA256, oaepSHA384, oaepSHA512, oaepSHA3x224, oaepSHA3x256, oaepSHA3x384, oaepSHA3x512

  /// Whether it is one of those that a block cipher can have.
  var fillsBlocks: Bool { [.none, .zeros, .marker, .pkcs5].contains(self) }
  var isRetail: Bool { self == .retailZeros || self == .retailMarker }

  var oaepHash: CardHash? {
    switch self {
    case .oaep: .sha1
    case .oaepSHA224: .sha224
    case .oaepSHA256: .sha256
    case .oaepSHA384: .sha384
    case .oaepSHA512: .sha512
    case .oaepSHA3x224: .sha3x224
    case .oaepSHA3x256: .sha3x256
    case .oaepSHA3x384: .sha3x384
    case .oaepSHA3x512: .sha3x512
    default: nil
    }
  }
}

/// What a `Cipher` computes, in the two parts by which `getInstance` can name it.
struct CipherAlgorithm: Hashable {
  /// The `CIPHER_` constants. That for CTR is from Java Card 3.1, and a JCOP 4 takes it too.
  enum Primitive: UInt8 {
    case aesCBC = 1
    case aesECB = 2
    case desCBC = 3
    case desECB = 4
    case rsa = 7
    case aesCTR = 8
    case aesGCM = 0xF1
    case aesCCM = 0xF2
  }

  let primitive: Primitive
  let padding: CipherPadding

  init(_ primitive: Primitive, _ padding: CipherPadding) {
    self.primitive = primitive
    self.padding = padding
  }

  /// From an object's first cell: an `ALG_` constant, or the constants of cipher and padding in a byte each.
  /// `nil` if they mean nothing together.
  init?(code: UInt16) {
    if let constant = UInt8(exactly: code), let named = Self.named[constant] {
      self = named
      return
    }
    guard let primitive = Primitive(rawValue: UInt8(code >> 8)),
      let padding = CipherPadding(rawValue: UInt8(code & 0xFF))
    else { return nil }
    self.init(primitive, padding)
    guard isCoherent else { return nil }
  }

  /// By their `Cipher.ALG_` constants.
  static let named: [UInt8: CipherAlgorithm] = [
    1: Self(.desCBC, .none), 2: Self(.desCBC, .zeros), 3: Self(.desCBC, .marker), 4: Self(.desCBC, .pkcs5),
    5: Self(.desECB, .none), 6: Self(.desECB, .zeros), 7: Self(.desECB, .marker), 8: Self(.desECB, .pkcs5),
    13: Self(.aesCBC, .none), 22: Self(.aesCBC, .zeros), 23: Self(.aesCBC, .marker),
    24: Self(.aesCBC, .pkcs5),
    14: Self(.aesECB, .none), 25: Self(.aesECB, .zeros), 26: Self(.aesECB, .marker),
    27: Self(.aesECB, .pkcs5),
    12: Self(.rsa, .none), 10: Self(.rsa, .pkcs1), 15: Self(.rsa, .oaep),
    0xF0: Self(.aesCTR, .none), 0xF3: Self(.aesGCM, .null), 0xF4: Self(.aesCCM, .null),
  ]

  /// Its `ALG_` constant, or 0.
  var constant: UInt8 { Self.named.first { $0.value == self }?.key ?? 0 }

  var isDES: Bool { primitive == .desCBC || primitive == .desECB }
  var isChained: Bool { primitive == .aesCBC || primitive == .desCBC }
  var isAuthenticated: Bool { primitive == .aesGCM || primitive == .aesCCM }
  var blockSize: Int { isDES ? 8 : 16 }

  func suits(_ kind: KeyKind) -> Bool {
    if primitive == .rsa { return kind.isRSA }
    return kind == (isDES ? .des : .aes)
  }

  private var isCoherent: Bool {
    switch primitive {
    case .aesCBC, .aesECB, .desCBC, .desECB: padding.fillsBlocks
    case .rsa: padding == .none || padding == .pkcs1 || padding.oaepHash != nil
    case .aesCTR: padding == .none
    case .aesGCM, .aesCCM: padding == .null
    }
  }
}
