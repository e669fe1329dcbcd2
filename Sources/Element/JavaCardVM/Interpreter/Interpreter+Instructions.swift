extension Interpreter {
  /// Carries out one instruction (Java Card VM specification, 7.5). Within a family, `byte` tells the member.
  @inline(__always) mutating func execute(_ opcode: Opcode, _ byte: Int) throws {
    switch opcode {
    case .nop: break
    case .aconstNull: try push(.null)
    case .sconstM1, .sconst0, .sconst1, .sconst2, .sconst3, .sconst4, .sconst5: try pushShort(byte - .sconst0)
    case .iconstM1, .iconst0, .iconst1, .iconst2, .iconst3, .iconst4, .iconst5: try pushInt(byte - .iconst0)
    case .bspush: try pushShort(signedByte())
    case .sspush: try pushShort(signedShort())
    case .bipush: try pushInt(signedByte())
    case .sipush: try pushInt(signedShort())
    case .iipush: try pushInt(signedInt())

    case .aload: try push(.reference(local(unsignedByte()).pointee.reference()))
    case .sload: try pushShort(local(unsignedByte()).pointee.short())
    case .iload: try pushInt(localInt(unsignedByte()))
    case .aload0, .aload1, .aload2, .aload3: try push(.reference(local(byte - .aload0).pointee.reference()))
    case .sload0, .sload1, .sload2, .sload3: try pushShort(local(byte - .sload0).pointee.short())
    case .iload0, .iload1, .iload2, .iload3: try pushInt(localInt(byte - .iload0))
    case .astore: try storeReference(unsignedByte())
    case .sstore: try local(unsignedByte()).pointee = .short(popShort())
    case .istore: try setLocalInt(unsignedByte(), popInt())
    case .astore0, .astore1, .astore2, .astore3: try storeReference(byte - .astore0)
    case .sstore0, .sstore1, .sstore2, .sstore3: try local(byte - .sstore0).pointee = .short(popShort())
    case .istore0, .istore1, .istore2, .istore3: try setLocalInt(byte - .istore0, popInt())
    case .sinc: try incrementShort(unsignedByte(), by: signedByte())
    case .sincW: try incrementShort(unsignedByte(), by: signedShort())
    case .iinc: try incrementInt(unsignedByte(), by: signedByte())
    case .iincW: try incrementInt(unsignedByte(), by: signedShort())

    case .pop: _ = try pop()
    case .pop2: _ = try (pop(), pop())
    case .dup: try duplicate(1, depth: 0)
    case .dup2: try duplicate(2, depth: 0)
    case .dupX:
      let operand = try unsignedByte()
      try duplicate(operand >> 4, depth: operand & 0x0F)
    case .swapX:
      let operand = try unsignedByte()
      try swap(operand >> 4, with: operand & 0x0F)

    // Arithmetic is done in 64 bits and truncated by the push, so nothing overflows.
    case .sadd: try combineShorts { $0 &+ $1 }
    case .iadd: try combineInts { $0 &+ $1 }
    case .ssub: try combineShorts { $0 &- $1 }
    case .isub: try combineInts { $0 &- $1 }
    case .smul: try combineShorts { $0 &* $1 }
    case .imul: try combineInts { $0 &* $1 }
    case .sdiv: try combineShorts { try $0 / Self.divisor($1) }
    case .idiv: try combineInts { try $0 / Self.divisor($1) }
    case .srem: try combineShorts { try $0 % Self.divisor($1) }
    case .irem: try combineInts { try $0 % Self.divisor($1) }
    case .sneg: try pushShort(-popShort())
    case .ineg: try pushInt(-popInt())
    case .sshl: try combineShorts { $0 &<< ($1 & 31) }
    case .ishl: try combineInts { $0 &<< ($1 & 31) }
    case .sshr: try combineShorts { $0 &>> ($1 & 31) }
    case .ishr: try combineInts { $0 &>> ($1 & 31) }
    // Like Java, sushr extends the sign to 32 bits before it shifts zeros in.
    case .sushr: try combineShorts { ($0 & 0xFFFF_FFFF) &>> ($1 & 31) }
    case .iushr: try combineInts { ($0 & 0xFFFF_FFFF) &>> ($1 & 31) }
    case .sand: try combineShorts { $0 & $1 }
    case .iand: try combineInts { $0 & $1 }
    case .sor: try combineShorts { $0 | $1 }
    case .ior: try combineInts { $0 | $1 }
    case .sxor: try combineShorts { $0 ^ $1 }
    case .ixor: try combineInts { $0 ^ $1 }
    case .s2b: try push(.byte(UInt8(popShort() & 0xFF)))
    case .s2i: try pushInt(popShort())
    case .i2b: try push(.byte(UInt8(popInt() & 0xFF)))
    case .i2s: try pushShort(popInt())
    case .icmp: try pushShort((-popInt() + popInt()).signum())

    case .ifeq, .ifeqW: try branch(byte, if: popShort() == 0)
    case .ifne, .ifneW: try branch(byte, if: popShort() != 0)
    case .iflt, .ifltW: try branch(byte, if: popShort() < 0)
    case .ifge, .ifgeW: try branch(byte, if: popShort() >= 0)
    case .ifgt, .ifgtW: try branch(byte, if: popShort() > 0)
    case .ifle, .ifleW: try branch(byte, if: popShort() <= 0)
    case .ifnull, .ifnullW: try branch(byte, if: popReference() == 0)
    case .ifnonnull, .ifnonnullW: try branch(byte, if: popReference() != 0)
    case .ifAcmpeq, .ifAcmpeqW: try branch(byte, if: popReference() == popReference())
    case .ifAcmpne, .ifAcmpneW: try branch(byte, if: popReference() != popReference())
    case .ifScmpeq, .ifScmpeqW: try branch(byte, if: popDifference() == 0)
    case .ifScmpne, .ifScmpneW: try branch(byte, if: popDifference() != 0)
    case .ifScmplt, .ifScmpltW: try branch(byte, if: popDifference() < 0)
    case .ifScmpge, .ifScmpgeW: try branch(byte, if: popDifference() >= 0)
    case .ifScmpgt, .ifScmpgtW: try branch(byte, if: popDifference() > 0)
    case .ifScmple, .ifScmpleW: try branch(byte, if: popDifference() <= 0)
    case .goto, .gotoW: try branch(byte, if: true)
    case .jsr:
      let offset = try signedShort()
      try push(.returnAddress(frame.next))
      frame.next = frame.start + offset
    case .ret: frame.next = try local(unsignedByte()).pointee.returnAddress()
    case .stableswitch: try tableSwitch(on: popShort(), isInt: false)
    case .itableswitch: try tableSwitch(on: popInt(), isInt: true)
    case .slookupswitch: try lookupSwitch(on: popShort(), isInt: false)
    case .ilookupswitch: try lookupSwitch(on: popInt(), isInt: true)

    case .aaload: try loadElement(.reference)
    case .baload: try loadElement(.byte)
    case .saload: try loadElement(.short)
    case .iaload: try loadElement(.int)
    case .aastore: try storeElement(.reference)
    case .bastore: try storeElement(.byte)
    case .sastore: try storeElement(.short)
    case .iastore: try storeElement(.int)
    case .getstaticA, .getstaticB, .getstaticS, .getstaticI: try getStatic(ValueType(byte - .getstaticA))
    case .putstaticA, .putstaticB, .putstaticS, .putstaticI: try putStatic(ValueType(byte - .putstaticA))
    case .getfieldA, .getfieldB, .getfieldS, .getfieldI:
      try getField(unsignedByte(), ValueType(byte - .getfieldA), ofThis: false)
    case .getfieldAW, .getfieldBW, .getfieldSW, .getfieldIW:
      try getField(unsignedShort(), ValueType(byte - .getfieldAW), ofThis: false)
    case .getfieldAThis, .getfieldBThis, .getfieldSThis, .getfieldIThis:
      try getField(unsignedByte(), ValueType(byte - .getfieldAThis), ofThis: true)
    case .putfieldA, .putfieldB, .putfieldS, .putfieldI:
      try putField(unsignedByte(), ValueType(byte - .putfieldA), ofThis: false)
    case .putfieldAW, .putfieldBW, .putfieldSW, .putfieldIW:
      try putField(unsignedShort(), ValueType(byte - .putfieldAW), ofThis: false)
    case .putfieldAThis, .putfieldBThis, .putfieldSThis, .putfieldIThis:
      try putField(unsignedByte(), ValueType(byte - .putfieldAThis), ofThis: true)

    case .new: try newInstance()
    case .newarray: try newPrimitiveArray()
    case .anewarray: try push(.reference(machine.newArray(.references, popShort(), of: typeOperand())))
    case .arraylength: try arrayLength()
    case .athrow: try throwOperand()
    case .checkcast: try checkCast()
    case .instanceof: try push(.boolean(matchesTypeOperand(popReference()) == true))

    case .invokevirtual: try invokeOnReceiver(.invokevirtual)
    case .invokespecial: try invokeOnReceiver(.invokespecial)
    case .invokestatic: try invokeStatic()
    case .invokeinterface: try invokeInterface()
    case .areturn: try leave(with: .reference(popReference()))
    case .sreturn: try leave(with: .short(popShort()))
    case .ireturn:
      let value = try popInt()
      try leave(with: .short(value >> 16))
      if !isFinished { try pushShort(value) }
    case .return: try leave(with: nil)
    }
  }
}

/// An instruction's place in the family that `first` starts.
@inline(__always) private func - (byte: Int, first: Opcode) -> Int { byte &- Int(first.rawValue) }
