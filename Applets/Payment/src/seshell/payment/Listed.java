package seshell.payment;

import javacard.framework.Shareable;

/** What the directory asks of a payment application. */
public interface Listed extends Shareable {
    /** Whether it is open to a terminal in the field now. */
    boolean isOffered();

    /** Writes its label and priority, and returns the offset after them. */
    short describe(byte[] out, short offset);
}
