import COpenSSL
import Support

/// An RSA key as Java Card has it: a modulus with one exponent, or five CRT values with no exponent at all.
///
/// OpenSSL's keys cannot be had from so little, so the exponentiation is done on its big numbers. Applets also use
/// it as a calculator, and the numbers therefore need not make a sound key. All are unsigned and big-endian.
package enum CardRSA {
  case plain(modulus: Bytes, exponent: Bytes)
  case crt(p: Bytes, q: Bytes, dp: Bytes, dq: Bytes, inverse: Bytes)

  /// A new key in both private forms, with each number at its full width. `nil` if the exponent cannot have one.
  package static func generate(bits: Int, exponent: Bytes) -> (plain: CardRSA, crt: CardRSA)? {
    let digits = Bytes(exponent.drop { $0 == 0 })
    // The search for primes would never end for an even exponent.
    guard let last = digits.last, last & 1 == 1, digits != [1], digits.count <= 32,
      let context = EVP_PKEY_CTX_new_from_name(nil, "RSA", nil)
    else { return nil }
    defer { EVP_PKEY_CTX_free(context) }
    var generated: OpaquePointer?
    let choices: [Parameter] = [.number("bits", UInt64(bits)), .integer("e", digits)]
    if EVP_PKEY_keygen_init(context) > 0, choices.withArray({ EVP_PKEY_CTX_set_params(context, $0) }) > 0 {
      EVP_PKEY_generate(context, &generated)
    }
    guard let key = KeyPointer(generated) else { return nil }
    let size = bits / 8
    let half = (bits + 15) / 16
    return try? (
      .plain(modulus: key.number("n", width: size), exponent: key.number("d", width: size)),
      .crt(
        p: key.number("rsa-factor1", width: half), q: key.number("rsa-factor2", width: half),
        dp: key.number("rsa-exponent1", width: half), dq: key.number("rsa-exponent2", width: half),
        inverse: key.number("rsa-coefficient1", width: half))
    )
  }

  /// Its numbers, in the order of the case.
  package var parts: [Bytes] {
    switch self {
    case .plain(let modulus, let exponent): [modulus, exponent]
    case .crt(let p, let q, let dp, let dq, let inverse): [p, q, dp, dq, inverse]
    }
  }

  /// With no leading zeros.
  package var modulus: Bytes {
    guard case .crt(let p, let q, _, _, _) = self else { return Bytes(parts[0].drop { $0 == 0 }) }
    let product = CardArithmetic.run { numbers in
      let product = try numbers.result { result in
        try BN_mul(result, numbers.number(p), numbers.number(q), numbers.context)
      }
      return try Bytes(number: product, width: (Int(BN_num_bits(product)) + 7) / 8)
    }
    return product ?? []
  }

  /// The block to the power of the exponent, at the block's width. `nil` unless it is less than the modulus.
  package func transform(_ block: Bytes) -> Bytes? {
    CardArithmetic.run { numbers in
      let input = try numbers.number(block)
      let context = numbers.context
      guard BN_cmp(input, try numbers.number(modulus)) < 0 else { return nil }
      let values = try parts.map(numbers.number)
      func power(_ exponent: OpaquePointer, _ modulus: OpaquePointer) throws -> OpaquePointer {
        try numbers.result { BN_mod_exp($0, input, exponent, modulus, context) }
      }
      guard case .crt = self else {
        return try Bytes(number: power(values[1], values[0]), width: block.count)
      }
      // RFC 8017, 5.1.2.
      let p = values[0]
      let q = values[1]
      let first = try power(values[2], p)
      let second = try power(values[3], q)
      let difference = try numbers.result { BN_mod_sub($0, first, second, p, context) }
      let factor = try numbers.result { BN_mod_mul($0, difference, values[4], p, context) }
      let product = try numbers.result { BN_mul($0, factor, q, context) }
      return try Bytes(number: numbers.result { BN_add($0, product, second) }, width: block.count)
    }
  }
}
