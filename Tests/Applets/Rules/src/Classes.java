package test.rules;

import javacard.framework.*;
import test.library.Counter;

/** Util, AID, OwnerPIN, the exceptions, and subclasses of the API's classes and of a library's. */
final class Classes {
  private static final byte[] RIGHT = {1, 2, 3, 4};
  private static final byte[] WRONG = {1, 2, 3, 5};
  private static final byte[] NAME = {(byte) 0xF0, 0x53, 0x45, 0x53, 0x54, 0x10, 0x00, 0x01, 9, 9, 9, 9, 9, 9, 9, 9, 9};

  private final Log log;
  private final byte[] array = new byte[6];
  private final CountingPIN pin = new CountingPIN();
  private Object held;

  private static class CountingPIN extends OwnerPIN {
    short checks;

    CountingPIN() { super((byte) 3, (byte) 4); }

    public boolean check(byte[] value, short offset, byte length) {
      checks++;
      return super.check(value, offset, length);
    }

    void force() { setValidatedFlag(true); }
  }

  private static class Detailed extends ISOException {
    short detail = 7;

    Detailed(short reason) { super(reason); }
  }

  private static class Disguised extends ISOException {
    Disguised() { super((short) 0x6A80); }

    public short getReason() { return 0x6A88; }
  }

  private static class Fast extends Counter {
    protected short increment() { return (short) (super.increment() * 10); }
  }

  Classes(Log log) { this.log = log; }

  void util(byte which) {
    byte[] a = array;
    for (short i = 0; i < 6; i++) a[i] = (byte) (0x7D + i);
    try {
      switch (which) {
        case 0: log.add(Util.arrayCopy(a, (short) 0, a, (short) 2, (short) 4)); break;
        case 1: log.add(Util.arrayCopyNonAtomic(a, (short) 2, a, (short) 0, (short) 4)); break;
        case 2:
          log.add(Util.arrayCompare(a, (short) 0, a, (short) 1, (short) 2));
          log.add(Util.arrayCompare(a, (short) 2, a, (short) 3, (short) 1));
          log.add(Util.arrayCompare(a, (short) 1, a, (short) 1, (short) 5));
          log.add(Util.arrayCompare(a, (short) 0, a, (short) 1, (short) 0));
          break;
        case 3: Util.arrayCopy(a, (short) 0, a, (short) 1, (short) -1); break;
        case 4: log.add(Util.arrayCopy(a, (short) 6, a, (short) 6, (short) 0)); break;
        case 5: Util.arrayCopy(a, (short) 7, a, (short) 0, (short) 0); break;
        case 6: Util.arrayCopy(null, (short) 0, a, (short) 0, (short) 0); break;
        case 7: Util.arrayCopyNonAtomic(a, (short) 0, a, (short) 3, (short) 4); break;
        case 8: log.add(Util.arrayFillNonAtomic(a, (short) 1, (short) 3, (byte) -1)); break;
        case 9: Util.arrayFillNonAtomic(a, (short) 4, (short) 3, (byte) 0); break;
        case 10: Util.setShort(a, (short) 5, (short) 0); break;
        case 11:
          log.add(Util.setShort(a, (short) 4, (short) -2));
          log.add(Util.getShort(a, (short) 3));
          log.add(Util.makeShort((byte) 1, (byte) -1));
          break;
        case 12: Util.getShort(a, (short) -1); break;
        default: Util.arrayCompare(a, (short) 0, a, (short) 1, (short) 6);
      }
    } finally {
      log.add(a);
    }
  }

  void aid(byte which) {
    AID own = JCSystem.getAID();
    switch (which) {
      case 0:
        AID copy = new AID(NAME, (short) 0, (byte) 8);
        log.add(own.equals(copy));
        log.add(own == copy);
        log.add(own.equals(null));
        log.add(own.equals(this));
        log.add(own.RIDEquals(new AID(NAME, (short) 0, (byte) 5)));
        log.add(own.RIDEquals(new AID(NAME, (short) 1, (byte) 16)));
        log.add(own.RIDEquals(null));
        held = own;
        break;
      case 1:
        log.add(own.equals(NAME, (short) 0, (byte) 8));
        log.add(own.equals(NAME, (short) 0, (byte) 7));
        log.add(own.equals(null, (short) 0, (byte) 8));
        log.add(own.partialEquals(NAME, (short) 0, (byte) 7));
        log.add(own.partialEquals(NAME, (short) 0, (byte) 9));
        log.add(own.partialEquals(null, (short) 0, (byte) 1));
        break;
      case 2: new AID(NAME, (short) 0, (byte) 4); break;
      case 3: new AID(NAME, (short) 0, (byte) 17); break;
      case 4: new AID(NAME, (short) 10, (byte) 8); break;
      case 5: own.getBytes(array, (short) 0); break;
      case 6:
        log.add(own.getPartialBytes((short) 2, array, (short) 0, (byte) 0));
        log.add(array);
        break;
      case 7: own.getPartialBytes((short) 6, array, (short) 0, (byte) 3); break;
      default:
        log.add(JCSystem.lookupAID(NAME, (short) 0, (byte) 8) == own);
        log.add(JCSystem.lookupAID(NAME, (short) 0, (byte) 7));
        log.add(JCSystem.getPreviousContextAID());
        log.add(JCSystem.isAppletActive(own));
    }
  }

  void pin(byte which) {
    try {
      switch (which) {
        case 0: break;
        case 1: pin.update(RIGHT, (short) 0, (byte) 4); break;
        case 2: log.add(pin.check(RIGHT, (short) 0, (byte) 4)); break;
        case 3: log.add(pin.check(WRONG, (short) 0, (byte) 4)); break;
        case 4: log.add(pin.check(RIGHT, (short) 0, (byte) 3)); break;
        case 5: pin.check(null, (short) 0, (byte) 4); break;
        case 6: pin.check(RIGHT, (short) 1, (byte) 4); break;
        case 7: pin.reset(); break;
        case 8: pin.resetAndUnblock(); break;
        case 9: pin.update(array, (short) 0, (byte) 5); break;
        case 10: new OwnerPIN((byte) 0, (byte) 4); break;
        case 11: new OwnerPIN((byte) 3, (byte) 0); break;
        case 12: pin.force(); break;
        case 13:
          JCSystem.beginTransaction();
          pin.check(WRONG, (short) 0, (byte) 4);
          JCSystem.abortTransaction();
          break;
        default:
          JCSystem.beginTransaction();
          pin.update(WRONG, (short) 0, (byte) 4);
          JCSystem.abortTransaction();
      }
    } finally {
      log.add(pin.isValidated());
      log.add(pin.getTriesRemaining());
      log.add(pin.checks);
    }
  }

  void exception(byte which) throws CardException {
    switch (which) {
      case 0: UserException.throwIt((short) 5);
      case 1: throw new UserException();
      case 2: CardException.throwIt((short) 6);
      case 3: CardRuntimeException.throwIt((short) 7);
      case 4: PINException.throwIt((short) 8);
      case 5: throw new Detailed((short) 0x6A82);
      case 6: throw new Disguised();
      case 7: throw null;
      case 8: try { ISOException.throwIt((short) 1); } catch (ISOException e) { e.setReason((short) 0x6A83); throw e; }
      case 9: try { ISOException.throwIt((short) 1); } catch (ISOException e) { held = e; } break;
      case 10: try { array[6] = 0; } catch (IndexOutOfBoundsException e) { held = e; } break;
      case 11: try { throw new Detailed((short) 1); } catch (Detailed e) { held = e; log.add(e.detail); } break;
      case 12: held = new byte[(short) (which - 13)]; break;
      case 13: held = array; log.add(((short[]) held)[0]); break;
      case 14: Object[] typed = new AID[1]; typed[0] = this; break;
      case 15: log.add((short) (1 / (byte) (which - 15))); break;
      default:
        Fast fast = new Fast();
        fast.advance();
        log.add((short) (Counter.twice(fast.value) + Counter.step));
    }
  }
}
