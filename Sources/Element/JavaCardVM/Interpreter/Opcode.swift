/// The instruction set, in opcode order from 0 to 184 (Java Card VM specification, chapter 8).
enum Opcode: UInt8, CaseIterable {
  case nop, aconstNull
  case sconstM1, sconst0, sconst1, sconst2, sconst3, sconst4, sconst5
  case iconstM1, iconst0, iconst1, iconst2, iconst3, iconst4, iconst5
  case bspush, sspush, bipush, sipush, iipush
  case aload, sload, iload
  case aload0, aload1, aload2, aload3, sload0, sload1, sload2, sload3, iload0, iload1, iload2, iload3
  case aaload, baload, saload, iaload
  case astore, sstore, istore
  case astore0, astore1, astore2, astore3, sstore0, sstore1, sstore2, sstore3
  case istore0, istore1, istore2, istore3
  case aastore, bastore, sastore, iastore
  case pop, pop2, dup, dup2, dupX, swapX
  case sadd, iadd, ssub, isub, smul, imul, sdiv, idiv, srem, irem, sneg, ineg
  case sshl, ishl, sshr, ishr, sushr, iushr, sand, iand, sor, ior, sxor, ixor
  case sinc, iinc, s2b, s2i, i2b, i2s, icmp
  case ifeq, ifne, iflt, ifge, ifgt, ifle, ifnull, ifnonnull
  case ifAcmpeq, ifAcmpne, ifScmpeq, ifScmpne, ifScmplt, ifScmpge, ifScmpgt, ifScmple
  case goto, jsr, ret, stableswitch, itableswitch, slookupswitch, ilookupswitch
  case areturn, sreturn, ireturn, `return`
  case getstaticA, getstaticB, getstaticS, getstaticI, putstaticA, putstaticB, putstaticS, putstaticI
  case getfieldA, getfieldB, getfieldS, getfieldI, putfieldA, putfieldB, putfieldS, putfieldI
  case invokevirtual, invokespecial, invokestatic, invokeinterface
  case new, newarray, anewarray, arraylength, athrow, checkcast, instanceof
  case sincW, iincW
  case ifeqW, ifneW, ifltW, ifgeW, ifgtW, ifleW, ifnullW, ifnonnullW
  case ifAcmpeqW, ifAcmpneW, ifScmpeqW, ifScmpneW, ifScmpltW, ifScmpgeW, ifScmpgtW, ifScmpleW
  case gotoW
  case getfieldAW, getfieldBW, getfieldSW, getfieldIW
  case getfieldAThis, getfieldBThis, getfieldSThis, getfieldIThis
  case putfieldAW, putfieldBW, putfieldSW, putfieldIW
  case putfieldAThis, putfieldBThis, putfieldSThis, putfieldIThis

  /// The instruction for each byte. In a debug build `init(rawValue:)` would try the cases one by one.
  static let table = (0...255).map { byte in byte < allCases.count ? allCases[byte] : nil }
}
