package seshell.badge;

import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.AESKey;
import javacard.security.RandomData;
import javacardx.crypto.Cipher;

/**
 * Proofs that one side knows the credential key. A proof is one AES block: a purpose byte and the other
 * side's nonce, encrypted. The purpose keeps a proof from being reflected or used for something else.
 */
final class Prover {
    static final short NONCE_SIZE = 15;
    static final short PROOF_SIZE = 16;

    static final byte CARD_CONFIRMS = 1;
    static final byte ISSUER_CONFIRMS = 2;
    static final byte ARM = 3;
    static final byte ARM_DETACHED = 4;

    private final Cipher aes = Cipher.getInstance(Cipher.ALG_AES_BLOCK_128_ECB_NOPAD, false);
    private final RandomData random = RandomData.getInstance(RandomData.ALG_SECURE_RANDOM);
    /** A byte that is 1 while the nonce is unused, then the nonce. */
    private final byte[] nonce = JCSystem.makeTransientByteArray(PROOF_SIZE, JCSystem.CLEAR_ON_DESELECT);
    private final byte[] block = JCSystem.makeTransientByteArray(PROOF_SIZE, JCSystem.CLEAR_ON_DESELECT);

    /** Writes a fresh nonce, which the next call of {@link #check} uses up. */
    short challenge(byte[] out, short offset) {
        random.generateData(nonce, (short) 1, NONCE_SIZE);
        nonce[0] = 1;
        return Util.arrayCopyNonAtomic(nonce, (short) 1, out, offset, NONCE_SIZE);
    }

    /** Writes the card's proof over the other side's nonce. */
    short prove(AESKey key, byte[] buffer, short nonceOffset, short outOffset) {
        compute(key, CARD_CONFIRMS, buffer, nonceOffset);
        return Util.arrayCopyNonAtomic(block, (short) 0, buffer, outOffset, PROOF_SIZE);
    }

    boolean check(AESKey key, byte purpose, byte[] buffer, short offset, short length) {
        boolean fresh = nonce[0] == 1;
        nonce[0] = 0;
        if (!fresh || length != PROOF_SIZE) {
            return false;
        }
        compute(key, purpose, nonce, (short) 1);
        // Util.arrayCompare may stop at the first difference.
        byte difference = 0;
        for (short i = 0; i < PROOF_SIZE; i++) {
            difference |= (byte) (block[i] ^ buffer[(short) (offset + i)]);
        }
        return difference == 0;
    }

    private void compute(AESKey key, byte purpose, byte[] source, short offset) {
        block[0] = purpose;
        Util.arrayCopyNonAtomic(source, offset, block, (short) 1, NONCE_SIZE);
        aes.init(key, Cipher.MODE_ENCRYPT);
        aes.doFinal(block, (short) 0, PROOF_SIZE, block, (short) 0);
    }
}
