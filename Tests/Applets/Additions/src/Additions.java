package test.additions;

import javacard.framework.*;
import javacardx.apdu.util.APDUUtil;

/**
 * What javacard.framework has gained since 2.2.2. INS picks the call, with P1 and P2 as its arguments. The answer
 * is a few shorts; an exception is 6Fxy, where x tells the class and y is the reason.
 */
public class Additions extends Applet {
  private static final byte[] DIGITS = {1, 2, 3, 4, 5};

  private PIN pin;
  private Object held;
  private boolean wasReselected;

  public static void install(byte[] parameters, short offset, byte length) {
    new Additions().register();
  }

  public boolean select() {
    wasReselected = reSelectingApplet();
    return true;
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    try {
      short result = run(apdu, buffer[ISO7816.OFFSET_INS], buffer[ISO7816.OFFSET_P1], buffer[ISO7816.OFFSET_P2]);
      apdu.setOutgoingAndSend((short) 0, Util.setShort(buffer, (short) 0, result));
    } catch (SystemException e) {
      ISOException.throwIt((short) (0x6F20 + e.getReason()));
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F50);
    } catch (PINException e) {
      ISOException.throwIt((short) (0x6F60 + e.getReason()));
    }
  }

  private short run(APDU apdu, byte call, byte a, byte b) {
    if (call < 0x20) {
      if (b == 1) JCSystem.beginTransaction();
      usePIN(call, a);
      if (b == 1) JCSystem.abortTransaction();
      byte limit = pin instanceof OwnerPINx ? ((OwnerPINx) pin).getTryLimit() : 0;
      return (short) (bit(pin.isValidated()) << 8 | limit << 4 | pin.getTriesRemaining());
    }
    switch (call) {
      case 0x20: return describe(JCSystem.makeGlobalArray(a, b));
      case 0x22: held = JCSystem.makeGlobalArray(a, b); return 0;
      case 0x24: held = SensitiveArrays.makeIntegritySensitiveArray(a, b, (short) 3); return describe(held);
      case 0x26:
        Object array = a == 0 ? held : a == 1 ? DIGITS : null;
        if (b == 0) return bit(SensitiveArrays.isIntegritySensitive(array));
        if (b == 1) return SensitiveArrays.clearArray(array);
        SensitiveArrays.assertIntegrity(array);
        return bit(SensitiveArrays.isIntegritySensitiveArraysSupported());
      case 0x28:
        if (a != 0) Util.arrayFill((byte[]) held, (short) 0, (short) 2, a);
        if (b == 1) {
          JCSystem.beginTransaction();
          SensitiveArrays.clearArray(held);
          Util.arrayFill((byte[]) held, (short) 1, (short) 2, (byte) 9);
          JCSystem.abortTransaction();
        }
        return Util.getShort((byte[]) held, (short) 1);
      case 0x2A:
        short[] amount = (short[]) JCSystem.makeGlobalArray(JCSystem.ARRAY_TYPE_SHORT, (short) 3);
        JCSystem.getAvailableMemory(amount, (short) 1, a);
        return amount[b];
      case 0x2C:
        return (short) (APDUUtil.getCLAChannel(a) << 8 | bit(APDUUtil.isValidCLA(a)) << 3
            | bit(APDUUtil.isISOInterindustryCLA(a)) << 2 | bit(APDUUtil.isCommandChainingCLA(a)) << 1
            | bit(APDUUtil.isSecureMessagingCLA(a)));
      case 0x2E: return (short) (bit(wasReselected) << 8 | bit(apdu.isValidCLA()));
      case 0x32: return Util.getShort(apdu.getBuffer(), ISO7816.OFFSET_CDATA);
      default: return JCSystem.getVersion();
    }
  }

  private void usePIN(byte call, byte a) {
    switch (call) {
      case 0x00: pin = OwnerPINBuilder.buildOwnerPIN((byte) 3, (byte) 4, a); break;
      case 0x02:
        if (pin instanceof OwnerPIN) ((OwnerPIN) pin).update(DIGITS, (short) 0, a);
        else ((OwnerPINx) pin).update(DIGITS, (short) 0, a);
        break;
      case 0x04: pin.check(DIGITS, a, (byte) 4); break;
      case 0x06: ((OwnerPINx) pin).setTryLimit(a); break;
      case 0x08: ((OwnerPINx) pin).setTriesRemaining(a); break;
      case 0x0A: if (((OwnerPINxWithPredecrement) pin).decrementTriesRemaining() != pin.getTriesRemaining()) pin = null; break;
      default: pin.reset();
    }
  }

  /** The array's type as JCSystem numbers it, and then its kind of memory. */
  private static short describe(Object array) {
    byte type = 4;
    if (array instanceof boolean[]) type = 1;
    if (array instanceof byte[]) type = 2;
    if (array instanceof short[]) type = 3;
    if (array instanceof Object[]) type = 5;
    return Util.makeShort(type, JCSystem.isTransient(array));
  }

  private static short bit(boolean value) { return value ? (short) 1 : (short) 0; }
}
