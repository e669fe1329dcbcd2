package seshell.device;

import javacard.framework.APDU;
import javacard.framework.Applet;
import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.ECPrivateKey;
import javacard.security.ECPublicKey;
import javacard.security.KeyBuilder;
import javacard.security.KeyPair;
import javacard.security.Signature;
import org.globalplatform.GPSystem;
import org.globalplatform.SecureChannel;

/**
 * The element's identity towards a wallet's server: it signs the server's nonce with a key that never leaves it.
 * docs/in-app-provisioning.md lists its commands.
 */
public final class DeviceApplet extends Applet {
    private static final byte INS_GENERATE_KEY = 0x46;
    private static final byte INS_INITIALIZE_UPDATE = 0x50;
    private static final byte INS_SIGN_NONCE = (byte) 0x88;
    private static final byte INS_READ_CERTIFICATE = (byte) 0xB0;
    private static final byte INS_WRITE_CERTIFICATE = (byte) 0xD6;

    private static final short CAPACITY = 768;
    /** Leaves room for a secure channel's padding and MAC. */
    private static final short CHUNK_SIZE = 224;
    /** Comes before the nonce, so that the key signs nothing that could pass for another message. */
    private static final byte[] CONTEXT = {'w', 'a', 'l', 'l', 'e', 't', ' ', 'n', 'o', 'n', 'c', 'e'};

    private final ECPublicKey publicKey =
        (ECPublicKey) KeyBuilder.buildKey(KeyBuilder.TYPE_EC_FP_PUBLIC, KeyBuilder.LENGTH_EC_FP_256, false);
    private final ECPrivateKey privateKey =
        (ECPrivateKey) KeyBuilder.buildKey(KeyBuilder.TYPE_EC_FP_PRIVATE, KeyBuilder.LENGTH_EC_FP_256, false);
    private final KeyPair pair;
    private final Signature ecdsa = Signature.getInstance(Signature.ALG_ECDSA_SHA_256, false);
    private final byte[] certificate = new byte[CAPACITY];
    /** Zero until a whole certificate has followed the key, so an interruption leaves an applet that signs nothing. */
    private short certificateLength;
    /** One more than the bytes of the certificate so far; zero unless a key has just been made. */
    private final short[] progress = JCSystem.makeTransientShortArray((short) 1, JCSystem.CLEAR_ON_DESELECT);

    private DeviceApplet() {
        P256.apply(publicKey);
        P256.apply(privateKey);
        pair = new KeyPair(publicKey, privateKey);
    }

    public static void install(byte[] parameters, short offset, byte length) {
        new DeviceApplet().register(parameters, (short) (offset + 1), parameters[offset]);
    }

    public void deselect() {
        GPSystem.getSecureChannel().resetSecurity();
    }

    public void process(APDU apdu) {
        if (selectingApplet()) {
            return;
        }
        byte[] buffer = apdu.getBuffer();
        short length;
        switch (buffer[ISO7816.OFFSET_INS]) {
            case INS_INITIALIZE_UPDATE:
            case ISO7816.INS_EXTERNAL_AUTHENTICATE:
                progress[0] = 0;
                length = GPSystem.getSecureChannel().processSecurity(apdu);
                Util.arrayCopyNonAtomic(buffer, ISO7816.OFFSET_CDATA, buffer, (short) 0, length);
                break;
            case INS_GENERATE_KEY:
            case INS_WRITE_CERTIFICATE:
                length = administer(apdu, buffer);
                break;
            case INS_READ_CERTIFICATE:
                length = readCertificate(buffer);
                break;
            case INS_SIGN_NONCE:
                length = sign(buffer, receive(apdu));
                break;
            default:
                // The card hands over a SELECT that matched no other applet.
                require(buffer[ISO7816.OFFSET_INS] != ISO7816.INS_SELECT, ISO7816.SW_FILE_NOT_FOUND);
                ISOException.throwIt(ISO7816.SW_INS_NOT_SUPPORTED);
                return;
        }
        if (length > 0) {
            apdu.setOutgoingAndSend((short) 0, length);
        }
    }

    /** Runs one of the two commands that need the card's keys. */
    private short administer(APDU apdu, byte[] buffer) {
        SecureChannel channel = GPSystem.getSecureChannel();
        byte needed = (byte) (SecureChannel.AUTHENTICATED | SecureChannel.C_MAC);
        require(apdu.isSecureMessagingCLA() && (byte) (channel.getSecurityLevel() & needed) == needed,
            ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        short end = channel.unwrap(buffer, (short) 0, (short) (ISO7816.OFFSET_CDATA + receive(apdu)));
        short length = 0;
        if (buffer[ISO7816.OFFSET_INS] == INS_GENERATE_KEY) {
            certificateLength = 0;
            pair.genKeyPair();
            progress[0] = 1;
            length = publicKey.getW(buffer, (short) 0);
        } else {
            writeCertificate(buffer, (short) (end - ISO7816.OFFSET_CDATA));
        }
        if ((channel.getSecurityLevel() & SecureChannel.R_MAC) == 0) {
            return length;
        }
        return channel.wrap(buffer, (short) 0, Util.setShort(buffer, length, ISO7816.SW_NO_ERROR));
    }

    /** Appends a part. P1 is 80 for the last one. */
    private void writeCertificate(byte[] buffer, short length) {
        short written = (short) (progress[0] - 1);
        require(written >= 0, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        require(length > 0, ISO7816.SW_WRONG_LENGTH);
        require(length <= (short) (CAPACITY - written), ISO7816.SW_FILE_FULL);
        written = Util.arrayCopyNonAtomic(buffer, ISO7816.OFFSET_CDATA, certificate, written, length);
        progress[0] += length;
        if (buffer[ISO7816.OFFSET_P1] < 0) {
            progress[0] = 0;
            certificateLength = written;
        }
    }

    private short readCertificate(byte[] buffer) {
        short offset = Util.getShort(buffer, ISO7816.OFFSET_P1);
        require(certificateLength > 0, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        require(offset >= 0 && offset <= certificateLength, ISO7816.SW_WRONG_P1P2);
        short rest = (short) (certificateLength - offset);
        return Util.arrayCopyNonAtomic(certificate, offset, buffer, (short) 0, rest < CHUNK_SIZE ? rest : CHUNK_SIZE);
    }

    private short sign(byte[] buffer, short length) {
        require(certificateLength > 0, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        require(length >= 4 && length <= 32, ISO7816.SW_WRONG_LENGTH);
        ecdsa.init(privateKey, Signature.MODE_SIGN);
        ecdsa.update(CONTEXT, (short) 0, (short) CONTEXT.length);
        // The signature goes behind the nonce, since not every card lets the two overlap.
        short start = (short) (ISO7816.OFFSET_CDATA + length);
        length = ecdsa.sign(buffer, ISO7816.OFFSET_CDATA, length, buffer, start);
        return Util.arrayCopyNonAtomic(buffer, start, buffer, (short) 0, length);
    }

    private static short receive(APDU apdu) {
        short length = apdu.setIncomingAndReceive();
        require(apdu.getOffsetCdata() == ISO7816.OFFSET_CDATA, ISO7816.SW_WRONG_LENGTH);
        while (length < apdu.getIncomingLength()) {
            length += apdu.receiveBytes((short) (ISO7816.OFFSET_CDATA + length));
        }
        return length;
    }

    private static void require(boolean condition, short status) {
        if (!condition) {
            ISOException.throwIt(status);
        }
    }
}
