package seshell.badge;

import javacard.framework.Util;

/** What one personalization leaves on the card. */
final class Holder {
    static final short NAME_CAPACITY = 96;
    static final short NUMBER_CAPACITY = 20;

    final byte[] name = new byte[NAME_CAPACITY];
    short nameLength;
    final byte[] number = new byte[NUMBER_CAPACITY];
    short numberLength;
    /** Whether the badge taps without being armed. */
    boolean alwaysActive;

    /** Writes the name and the number as data objects 81 and 82, and returns the offset after them. */
    short write(byte[] buffer, short offset) {
        buffer[offset++] = (byte) 0x81;
        buffer[offset++] = (byte) nameLength;
        offset = Util.arrayCopyNonAtomic(name, (short) 0, buffer, offset, nameLength);
        buffer[offset++] = (byte) 0x82;
        buffer[offset++] = (byte) numberLength;
        return Util.arrayCopyNonAtomic(number, (short) 0, buffer, offset, numberLength);
    }
}
