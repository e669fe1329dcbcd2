package test.loops;

import javacard.framework.*;

/** Work for the benchmark. INS picks a loop, and P1-P2 says how many rounds of it to run. */
public class Loops extends Applet {
  private static final short SIZE = 256;

  private final byte[] scratch = JCSystem.makeTransientByteArray(SIZE, JCSystem.CLEAR_ON_DESELECT);
  private final byte[] stored = new byte[SIZE];
  private Object[] ballast;
  private short counter;

  public static void install(byte[] parameters, short offset, byte length) {
    new Loops().register();
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    short rounds = Util.getShort(buffer, ISO7816.OFFSET_P1), result = 0;
    byte loop = buffer[ISO7816.OFFSET_INS];
    if (loop == 0x20) {
      result = ++counter;
    } else if (loop == 0x22) {
      ballast = new Object[rounds];
      while (rounds-- > 0) ballast[rounds] = new byte[100];
    } else {
      while (rounds-- > 0) result = round(loop, result);
    }
    apdu.setOutgoingAndSend((short) 0, Util.setShort(buffer, (short) 0, result));
  }

  private short round(byte loop, short sum) {
    switch (loop) {
      case 0x10:
        for (short i = 0; i < SIZE; i++) sum = (short) (sum * 31 + (i ^ 5));
        return sum;
      case 0x12: return shuffle(scratch, sum);
      case 0x14: return shuffle(stored, sum);
      case 0x16:
        for (short i = 0; i < SIZE; i++) sum = (short) (sum + scratch[i] + stored[i] + counter);
        return sum;
      default:
        for (short i = 0; i < SIZE; i++) sum = mix(sum, i);
        return sum;
    }
  }

  private static short shuffle(byte[] array, short sum) {
    for (short i = 0; i < (short) array.length; i++) {
      sum += array[i];
      array[i] = (byte) (sum ^ i);
    }
    return sum;
  }

  public short mix(short sum, short i) { return (short) (sum * 31 + (i ^ 5)); }
}
