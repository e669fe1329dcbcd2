package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.ISO7816;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.AESKey;
import javacard.security.RandomData;
import javacardx.crypto.Cipher;

/**
 * The device's consent to one payment. Its proof is one AES block under the device key: the command's P1 and P2
 * and the card's nonce. So nobody on the wire can turn a plain arming into one that says the holder was verified.
 */
final class Arming {
    private static final short NONCE_SIZE = 14;
    private static final short PROOF_SIZE = 16;

    // The values of P1.
    private static final byte FOR_FIELD = 1;
    private static final byte DETACHED = 2;
    private static final byte FOR_WIRE = 3;
    private static final byte KIND = 0x03;
    private static final byte VERIFIED = 0x10;

    private final Cipher aes = Cipher.getInstance(Cipher.ALG_AES_BLOCK_128_ECB_NOPAD, false);
    private final RandomData random = RandomData.getInstance(RandomData.ALG_SECURE_RANDOM);
    /** A byte that is 1 while the nonce is unused, a spare one, and the nonce. */
    private final byte[] nonce = JCSystem.makeTransientByteArray(PROOF_SIZE, JCSystem.CLEAR_ON_DESELECT);
    /** This outlives deselection, since arming happens on one interface and the tap on the other. */
    private final byte[] untilReset = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_RESET);
    private byte throughReset;

    boolean isArmed() {
        return state() != 0;
    }

    boolean isForField() {
        return isArmed() && (state() & KIND) != FOR_WIRE;
    }

    boolean isHolderVerified() {
        return (state() & VERIFIED) != 0;
    }

    /** Writes a fresh nonce, which the next {@link #arm} uses up. */
    short challenge(byte[] out) {
        random.generateData(nonce, (short) 2, NONCE_SIZE);
        nonce[0] = 1;
        return Util.arrayCopyNonAtomic(nonce, (short) 2, out, (short) 0, NONCE_SIZE);
    }

    void arm(AESKey key, byte[] buffer, short length, byte[] scratch) {
        byte kind = buffer[ISO7816.OFFSET_P1];
        byte verified = buffer[ISO7816.OFFSET_P2];
        require(kind >= FOR_FIELD && kind <= FOR_WIRE && (verified == 0 || verified == 1), ISO7816.SW_INCORRECT_P1P2);
        boolean isFresh = nonce[0] == 1;
        nonce[0] = 0;
        require(isFresh && length == PROOF_SIZE, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        Util.arrayCopyNonAtomic(nonce, (short) 0, scratch, (short) 0, PROOF_SIZE);
        scratch[0] = kind;
        scratch[1] = verified;
        aes.init(key, Cipher.MODE_ENCRYPT);
        aes.doFinal(scratch, (short) 0, PROOF_SIZE, scratch, (short) 0);
        require(isEqual(scratch, buffer, ISO7816.OFFSET_CDATA, PROOF_SIZE), ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        useUp();
        byte state = (byte) (verified == 0 ? kind : kind | VERIFIED);
        if (kind == DETACHED) {
            throughReset = state;
        } else {
            untilReset[0] = state;
        }
        if (kind != FOR_WIRE) {
            DirectoryApplet.take(DirectoryApplet.PRESENTED, scratch);
        }
    }

    /**
     * Ends the arming. While an emulation lasts the credential keeps its place in the directory, so that no other
     * shows there; a detached one has no emulation whose end would give the place up.
     */
    void useUp() {
        untilReset[0] = 0;
        // Tested first, to spare the persistent memory a write on every payment.
        if (throughReset != 0) {
            throughReset = 0;
            DirectoryApplet.leave(DirectoryApplet.PRESENTED);
        }
    }

    void disarm() {
        useUp();
        DirectoryApplet.leave(DirectoryApplet.PRESENTED);
    }

    /** Compares the start of an array with a part of another. Util.arrayCompare may stop at the first difference. */
    static boolean isEqual(byte[] expected, byte[] given, short offset, short length) {
        byte difference = 0;
        for (short i = 0; i < length; i++) {
            difference |= (byte) (expected[i] ^ given[(short) (offset + i)]);
        }
        return difference == 0;
    }

    private byte state() {
        return (byte) (untilReset[0] | throughReset);
    }
}
