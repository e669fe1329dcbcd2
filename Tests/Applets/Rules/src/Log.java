package test.rules;

import javacard.framework.*;

/** Gathers the shorts that make up an answer. */
final class Log {
  private final byte[] bytes = JCSystem.makeTransientByteArray((short) 64, JCSystem.CLEAR_ON_RESET);

  void add(short value) { bytes[0] = (byte) (Util.setShort(bytes, (short) (1 + bytes[0]), value) - 1); }
  void add(boolean value) { add(value ? (short) 1 : (short) 0); }

  void add(byte[] array) {
    bytes[0] = (byte) (Util.arrayCopy(array, (short) 0, bytes, (short) (1 + bytes[0]), (short) array.length) - 1);
  }

  /** The AID's last three bytes, or 0 for null. */
  void add(AID aid) {
    if (aid == null) add((short) 0);
    else bytes[0] += aid.getPartialBytes((short) 5, bytes, (short) (1 + bytes[0]), (byte) 3);
  }

  /** EEnn for the exception's class, and then its reason if it has one. */
  void add(Throwable thrown) {
    add(Util.makeShort((byte) 0xEE, (byte) number(thrown)));
    if (thrown instanceof CardRuntimeException) add(((CardRuntimeException) thrown).getReason());
    if (thrown instanceof CardException) add(((CardException) thrown).getReason());
  }

  void send(APDU apdu) {
    short length = bytes[0];
    bytes[0] = 0;
    if (apdu.getCurrentState() < APDU.STATE_OUTGOING) apdu.setOutgoing();
    apdu.setOutgoingLength(length);
    apdu.sendBytesLong(bytes, (short) 1, length);
  }

  private static short number(Throwable thrown) {
    if (thrown instanceof NullPointerException) return 1;
    if (thrown instanceof ArrayIndexOutOfBoundsException) return 2;
    if (thrown instanceof NegativeArraySizeException) return 3;
    if (thrown instanceof SecurityException) return 4;
    if (thrown instanceof ClassCastException) return 5;
    if (thrown instanceof ArrayStoreException) return 6;
    if (thrown instanceof ArithmeticException) return 7;
    if (thrown instanceof ISOException) return 0x10;
    if (thrown instanceof APDUException) return 0x11;
    if (thrown instanceof SystemException) return 0x12;
    if (thrown instanceof TransactionException) return 0x13;
    if (thrown instanceof PINException) return 0x14;
    if (thrown instanceof UserException) return 0x15;
    if (thrown instanceof CardRuntimeException) return 0x16;
    if (thrown instanceof CardException) return 0x17;
    return 0xFF;
  }
}
