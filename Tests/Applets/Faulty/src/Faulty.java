package test.faulty;

import javacard.framework.*;
import test.library.Counter;

/** A purse with the mistakes that the virtual element helps to find. Tests look for the lines by their marks. */
public class Faulty extends Applet {
  private final byte[] journal = new byte[4];
  private short checking = 100;
  private short savings;

  static class Overdrawn extends CardRuntimeException {
    Overdrawn() { super((short) 0x0042); }
  }

  public static void install(byte[] parameters, short offset, byte length) {
    Faulty applet = new Faulty();
    // The last parameter byte is an index, if there are parameters.
    applet.journal[parameters[(short) (offset + length - 1)]] = 0; // mark: install
    applet.register();
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    byte p1 = buffer[ISO7816.OFFSET_P1];
    switch (buffer[ISO7816.OFFSET_INS]) {
      case 0x10: fail(p1); break; // mark: process
      case 0x20: transfer(p1); break;
      case 0x22:
        JCSystem.beginTransaction();
        transfer(p1);
        JCSystem.commitTransaction();
        break;
      case 0x24: Util.arrayFillNonAtomic(journal, (short) 0, (short) 4, p1); break;
      case 0x26: Util.arrayCopy(buffer, (short) 0, journal, (short) 0, (short) 4); break;
      case 0x28: new Counter().advance(); break;
      default:
        Util.setShort(buffer, Util.setShort(buffer, (short) 0, checking), savings);
        apdu.setOutgoingAndSend((short) 0, Util.arrayCopy(journal, (short) 0, buffer, (short) 4, (short) 4));
    }
  }

  private void transfer(byte amount) {
    checking -= amount;
    savings += amount;
  }

  private void fail(byte how) {
    switch (how) {
      case 0: record((short) 4); break; // mark: fail
      case 1: Util.setShort(null, (short) 0, savings); break; // mark: native
      case 2: throw new Overdrawn(); // mark: own
      case 3:
        try {
          record((short) -1); // mark: finally
        } finally {
          journal[0]++;
        }
        break;
      case 4: JCSystem.commitTransaction(); break;
      case 5: JCSystem.beginTransaction(); break;
      case 6: ISOException.throwIt(ISO7816.SW_DATA_INVALID);
      default: fail(how); // mark: recursion
    }
  }

  private void record(short index) {
    journal[index] = 1; // mark: record
  }
}
