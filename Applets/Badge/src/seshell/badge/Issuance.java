package seshell.badge;

import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.CryptoException;
import javacard.security.KeyAgreement;
import javacard.security.MessageDigest;
import org.globalplatform.SecureChannel;

/**
 * The issuer's side of the badge: key exchange, renewal of the certificate and personalization.
 *
 * Each writes into a spare copy, and the last STORE DATA block switches to it with one write. A badge that
 * is pulled from the reader halfway therefore goes on working as it did before.
 */
final class Issuance {
    private static final short DGI_NAME = 0x0101;
    private static final short DGI_ACTIVATION = 0x0103;
    private static final short DGI_CERTIFICATE = 0x0201;
    private static final short DGI_CONFIRMATION = 0x0202;
    private static final short DGI_NUMBER = (short) 0x8101;

    // Bits of progress[RECEIVED].
    private static final short KEYS = 0x01;
    private static final short CERTIFICATE = 0x02;
    private static final short CONFIRMATION = 0x04;
    private static final short NAME = 0x08;
    private static final short NUMBER = 0x10;
    private static final short ACTIVATION = 0x20;

    // Indices of progress.
    private static final short RECEIVED = 0;
    private static final short NEXT_BLOCK = 1;
    private static final short CERTIFICATE_MISSING = 2;

    /** The X9.63 counter, then the start of the shared information; the instance AID follows it. */
    private static final byte[] KDF_SUFFIX = {0, 0, 0, 1, 's', 'e', 's', 'h', 'e', 'l', 'l', ' ', 'b', 'a', 'd', 'g', 'e'};

    /** Null until the first key exchange. */
    Identity identity;
    /** Null until the first personalization. */
    Holder holder;

    private final Identity firstIdentity = new Identity();
    private final Identity secondIdentity = new Identity();
    private final Certificate firstCertificate = new Certificate();
    private final Certificate secondCertificate = new Certificate();
    private final Holder firstHolder = new Holder();
    private final Holder secondHolder = new Holder();
    private final Prover prover;
    private final KeyAgreement ecdh = KeyAgreement.getInstance(KeyAgreement.ALG_EC_SVDP_DH_PLAIN, false);
    private final MessageDigest sha256 = MessageDigest.getInstance(MessageDigest.ALG_SHA_256, false);
    private final short[] progress = JCSystem.makeTransientShortArray((short) 3, JCSystem.CLEAR_ON_DESELECT);
    private final byte[] secret = JCSystem.makeTransientByteArray((short) 32, JCSystem.CLEAR_ON_DESELECT);

    Issuance(Prover prover) {
        this.prover = prover;
    }

    /** Forgets whatever was received and not yet switched to. */
    void restart() {
        progress[RECEIVED] = 0;
        progress[NEXT_BLOCK] = 0;
        progress[CERTIFICATE_MISSING] = 0;
    }

    /**
     * Takes the issuer's public key and a nonce. Leaves the card's new public key, a nonce and its proof of
     * the credential key at the start of the buffer, and returns their length.
     */
    short generateKeys(byte[] buffer, short offset, short length) {
        require(length == (short) (P256.POINT_SIZE + Prover.NONCE_SIZE), ISO7816.SW_WRONG_LENGTH);
        restart();
        Identity spare = spareIdentity();
        spare.pair.genKeyPair();
        ecdh.init(spare.privateKey);
        try {
            ecdh.generateSecret(buffer, offset, P256.POINT_SIZE, secret, (short) 0);
        } catch (CryptoException e) {
            ISOException.throwIt(ISO7816.SW_WRONG_DATA);
        }
        // The issuer's key has served, so its place in the buffer can hold the AID.
        sha256.reset();
        sha256.update(secret, (short) 0, (short) secret.length);
        sha256.update(KDF_SUFFIX, (short) 0, (short) KDF_SUFFIX.length);
        sha256.doFinal(buffer, offset, JCSystem.getAID().getBytes(buffer, offset), secret, (short) 0);
        spare.credentialKey.setKey(secret, (short) 0);
        Util.arrayFillNonAtomic(secret, (short) 0, (short) secret.length, (byte) 0);

        short proofOffset = (short) (P256.POINT_SIZE + Prover.NONCE_SIZE);
        short end = prover.prove(spare.credentialKey, buffer, (short) (offset + P256.POINT_SIZE), proofOffset);
        prover.challenge(buffer, spare.publicKey.getW(buffer, (short) 0));
        progress[RECEIVED] = KEYS;
        return end;
    }

    /** Takes one STORE DATA block, and says whether it completed a sequence. */
    boolean storeData(byte[] buffer, short offset, short length, SecureChannel channel) {
        byte p1 = buffer[ISO7816.OFFSET_P1];
        require((short) (buffer[ISO7816.OFFSET_P2] & 0xFF) == progress[NEXT_BLOCK], ISO7816.SW_INCORRECT_P1P2);
        progress[NEXT_BLOCK]++;
        short end = (short) (offset + length);
        while (offset < end) {
            offset = progress[CERTIFICATE_MISSING] > 0
                ? continueCertificate(buffer, offset, end)
                : startGrouping(buffer, offset, end, (p1 & 0x60) == 0x60 ? channel : null);
        }
        if (p1 >= 0) {
            return false;
        }
        short received = progress[RECEIVED];
        restart();
        if (received == (KEYS | CERTIFICATE | CONFIRMATION)) {
            spareIdentity().certificate = spareCertificate();
            identity = spareIdentity();
        } else if (received == CERTIFICATE) {
            require(identity != null, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
            identity.certificate = spareCertificate();
        } else {
            require(received == (NAME | NUMBER | ACTIVATION), ISO7816.SW_WRONG_DATA);
            require(identity != null, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
            holder = spareHolder();
        }
        return true;
    }

    /** Reads a grouping's header and, unless it is the certificate, its whole value. */
    private short startGrouping(byte[] buffer, short offset, short end, SecureChannel decryptor) {
        require((short) (end - offset) >= 3, ISO7816.SW_WRONG_DATA);
        short dgi = Util.getShort(buffer, offset);
        short length = (short) (buffer[(short) (offset + 2)] & 0xFF);
        offset += 3;
        if (length == 0xFF) {
            require((short) (end - offset) >= 2, ISO7816.SW_WRONG_DATA);
            length = Util.getShort(buffer, offset);
            offset += 2;
        }
        require(length > 0, ISO7816.SW_WRONG_DATA);
        if (dgi == DGI_CERTIFICATE) {
            require(length <= Certificate.CAPACITY, ISO7816.SW_FILE_FULL);
            spareCertificate().length = length;
            progress[RECEIVED] &= ~CERTIFICATE;
            progress[CERTIFICATE_MISSING] = length;
            return offset;
        }
        require(length <= (short) (end - offset), ISO7816.SW_WRONG_DATA);
        progress[RECEIVED] |= storeValue(dgi, buffer, offset, length, decryptor);
        return (short) (offset + length);
    }

    private short continueCertificate(byte[] buffer, short offset, short end) {
        Certificate spare = spareCertificate();
        short missing = progress[CERTIFICATE_MISSING];
        short count = (short) (end - offset) < missing ? (short) (end - offset) : missing;
        Util.arrayCopyNonAtomic(buffer, offset, spare.bytes, (short) (spare.length - missing), count);
        progress[CERTIFICATE_MISSING] -= count;
        if (count == missing) {
            progress[RECEIVED] |= CERTIFICATE;
        }
        return (short) (offset + count);
    }

    /** Returns the grouping's bit of progress. The decryptor is null for a block that is not encrypted. */
    private short storeValue(short dgi, byte[] buffer, short offset, short length, SecureChannel decryptor) {
        Holder spare = spareHolder();
        switch (dgi) {
            case DGI_CONFIRMATION:
                require((progress[RECEIVED] & KEYS) != 0, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
                require(prover.check(spareIdentity().credentialKey, Prover.ISSUER_CONFIRMS, buffer, offset, length),
                    ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                return CONFIRMATION;
            case DGI_NAME:
                spare.nameLength = copy(buffer, offset, length, spare.name);
                return NAME;
            case DGI_NUMBER:
                require(decryptor != null, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                length = unpaddedLength(buffer, offset, decryptor.decryptData(buffer, offset, length));
                spare.numberLength = copy(buffer, offset, length, spare.number);
                return NUMBER;
            case DGI_ACTIVATION:
                require(length == 1 && (buffer[offset] == 0 || buffer[offset] == 1), ISO7816.SW_WRONG_DATA);
                spare.alwaysActive = buffer[offset] == 1;
                return ACTIVATION;
            default:
                ISOException.throwIt(BadgeApplet.SW_REFERENCED_DATA_NOT_FOUND);
                return 0;
        }
    }

    private Identity spareIdentity() {
        return identity == firstIdentity ? secondIdentity : firstIdentity;
    }

    private Certificate spareCertificate() {
        return identity != null && identity.certificate == firstCertificate ? secondCertificate : firstCertificate;
    }

    private Holder spareHolder() {
        return holder == firstHolder ? secondHolder : firstHolder;
    }

    private static short copy(byte[] buffer, short offset, short length, byte[] target) {
        require(length > 0 && length <= (short) target.length, ISO7816.SW_WRONG_DATA);
        return Util.arrayCopyNonAtomic(buffer, offset, target, (short) 0, length);
    }

    private static short unpaddedLength(byte[] buffer, short offset, short length) {
        do {
            length--;
        } while (length > 0 && buffer[(short) (offset + length)] == 0);
        require(buffer[(short) (offset + length)] == (byte) 0x80, ISO7816.SW_WRONG_DATA);
        return length;
    }

    static void require(boolean condition, short status) {
        if (!condition) {
            ISOException.throwIt(status);
        }
    }
}
