package seshell.badge;

import static seshell.badge.Issuance.require;

import javacard.framework.APDU;
import javacard.framework.Applet;
import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.Signature;
import org.globalplatform.GPSystem;
import org.globalplatform.SecureChannel;

/** A door badge that signs a reader's challenge with a certified key. docs/badge.md lists its commands. */
public final class BadgeApplet extends Applet {
    static final short SW_REFERENCED_DATA_NOT_FOUND = 0x6A88;

    private static final byte INS_GENERATE_KEYS = 0x46;
    private static final byte INS_INITIALIZE_UPDATE = 0x50;
    private static final byte INS_ARM = 0x5A;
    private static final byte INS_DISARM = 0x5C;
    private static final byte INS_GET_CHALLENGE = (byte) 0x84;
    private static final byte INS_TAP = (byte) 0x88;
    private static final byte INS_READ_CERTIFICATE = (byte) 0xB0;
    private static final byte INS_GET_DATA = (byte) 0xCA;
    private static final byte INS_STORE_DATA = (byte) 0xE2;

    // The states that SELECT reports.
    private static final byte NO_KEYS = 0;
    private static final byte NOT_PERSONALIZED = 1;
    private static final byte NOT_ARMED = 2;
    private static final byte ARMED = 3;
    private static final byte ALWAYS_ACTIVE = 4;

    // Indices of flags.
    private static final short IS_ARMED = 0;
    private static final short FIELD_IS_ISSUER = 1;

    private static final short CHALLENGE_SIZE = 32;
    /** Leaves room for a secure channel's padding and MAC. */
    private static final short CHUNK_SIZE = 224;
    private static final byte[] TAP_CONTEXT = {'b', 'a', 'd', 'g', 'e', ' ', 't', 'a', 'p'};

    private final Prover prover = new Prover();
    private final Issuance issuance = new Issuance(prover);
    private final Signature ecdsa = Signature.getInstance(Signature.ALG_ECDSA_SHA_256, false);
    /** These outlive deselection, since arming happens on one interface and the tap on the other. */
    private final boolean[] flags = JCSystem.makeTransientBooleanArray((short) 2, JCSystem.CLEAR_ON_RESET);
    private boolean isArmedDetached;

    private BadgeApplet() {}

    public static void install(byte[] parameters, short offset, byte length) {
        new BadgeApplet().register(parameters, (short) (offset + 1), parameters[offset]);
    }

    public void deselect() {
        GPSystem.getSecureChannel().resetSecurity();
    }

    public void process(APDU apdu) {
        byte[] buffer = apdu.getBuffer();
        if (selectingApplet()) {
            apdu.setOutgoingAndSend((short) 0, writeFCI(buffer));
            return;
        }
        byte ins = buffer[ISO7816.OFFSET_INS];
        // The card hands over a SELECT that matched no other applet.
        require(ins != ISO7816.INS_SELECT, ISO7816.SW_FILE_NOT_FOUND);
        SecureChannel channel = GPSystem.getSecureChannel();
        if (ins == INS_INITIALIZE_UPDATE || ins == ISO7816.INS_EXTERNAL_AUTHENTICATE) {
            authenticate(apdu, channel);
            return;
        }

        boolean isProtected = apdu.isSecureMessagingCLA();
        boolean hasData = ins == INS_GENERATE_KEYS || ins == INS_STORE_DATA || ins == INS_ARM || ins == INS_TAP;
        short length = isProtected || hasData ? receive(apdu) : 0;
        if (isProtected) {
            require(hasLevel(channel, (byte) (SecureChannel.AUTHENTICATED | SecureChannel.C_MAC)),
                ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
            length = channel.unwrap(buffer, (short) 0, (short) (ISO7816.OFFSET_CDATA + length));
            length = length > ISO7816.OFFSET_CDATA ? (short) (length - ISO7816.OFFSET_CDATA) : 0;
        }
        length = execute(buffer, length, isProtected ? channel : null);
        if (isProtected && hasLevel(channel, SecureChannel.R_MAC)) {
            length = channel.wrap(buffer, (short) 0, Util.setShort(buffer, length, ISO7816.SW_NO_ERROR));
        }
        if (length > 0) {
            apdu.setOutgoingAndSend((short) 0, length);
        }
    }

    /**
     * Runs a command and returns the length of the answer, which starts the buffer.
     * The channel is null unless the command came through it.
     */
    private short execute(byte[] buffer, short length, SecureChannel channel) {
        short parameters = Util.getShort(buffer, ISO7816.OFFSET_P1);
        switch (buffer[ISO7816.OFFSET_INS]) {
            case INS_GENERATE_KEYS:
                require(channel != null, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                return issuance.generateKeys(buffer, ISO7816.OFFSET_CDATA, length);
            case INS_STORE_DATA:
                require(channel != null, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                storeData(buffer, length, channel);
                return 0;
            case INS_GET_DATA:
                return getData(buffer, parameters, channel != null);
            case INS_READ_CERTIFICATE:
                return readCertificate(buffer, parameters);
            case INS_GET_CHALLENGE:
                return prover.challenge(buffer, (short) 0);
            case INS_ARM:
                arm(buffer, length, parameters);
                return 0;
            case INS_DISARM:
                disarm();
                buffer[0] = state();
                return 1;
            case INS_TAP:
                return tap(buffer, length);
            default:
                ISOException.throwIt(ISO7816.SW_INS_NOT_SUPPORTED);
                return 0;
        }
    }

    private void authenticate(APDU apdu, SecureChannel channel) {
        issuance.restart();
        short length = channel.processSecurity(apdu);
        if (isContactless() && hasLevel(channel, SecureChannel.AUTHENTICATED)) {
            flags[FIELD_IS_ISSUER] = true;
        }
        if (length > 0) {
            apdu.setOutgoingAndSend(ISO7816.OFFSET_CDATA, length);
        }
    }

    private void storeData(byte[] buffer, short length, SecureChannel channel) {
        try {
            // An arming was consent to present the badge as it was, not as it has become.
            if (issuance.storeData(buffer, ISO7816.OFFSET_CDATA, length, channel)) {
                disarm();
            }
        } catch (ISOException e) {
            issuance.restart();
            throw e;
        }
    }

    private short getData(byte[] buffer, short tag, boolean isProtected) {
        if (tag == 0x0102) {
            return identity().publicKey.getW(buffer, (short) 0);
        }
        require(tag == 0x0101, SW_REFERENCED_DATA_NOT_FOUND);
        // A passing reader must not learn the name; the issuer's own contactless reader may.
        require(isProtected || !isContactless() || flags[FIELD_IS_ISSUER], ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        Holder holder = holder();
        return Util.arrayCopyNonAtomic(holder.name, (short) 0, buffer, (short) 0, holder.nameLength);
    }

    private short readCertificate(byte[] buffer, short offset) {
        Certificate certificate = identity().certificate;
        short rest = (short) (certificate.length - offset);
        require(offset >= 0 && rest >= 0, ISO7816.SW_WRONG_P1P2);
        return Util.arrayCopyNonAtomic(certificate.bytes, offset, buffer, (short) 0, rest < CHUNK_SIZE ? rest : CHUNK_SIZE);
    }

    private void arm(byte[] buffer, short length, short parameters) {
        boolean detached = parameters == 0x0100;
        require(detached || parameters == 0, ISO7816.SW_INCORRECT_P1P2);
        holder();
        byte purpose = detached ? Prover.ARM_DETACHED : Prover.ARM;
        require(prover.check(identity().credentialKey, purpose, buffer, ISO7816.OFFSET_CDATA, length),
            ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        disarm();
        if (detached) {
            isArmedDetached = true;
        } else {
            flags[IS_ARMED] = true;
        }
    }

    private void disarm() {
        flags[IS_ARMED] = false;
        // Tested first, to spare the persistent memory a write on every tap.
        if (isArmedDetached) {
            isArmedDetached = false;
        }
    }

    private short tap(byte[] buffer, short length) {
        Holder holder = holder();
        require(state() != NOT_ARMED, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        require(length == CHALLENGE_SIZE, ISO7816.SW_WRONG_LENGTH);
        // Used up before signing, so that cutting the power cannot get two signatures from one arming.
        disarm();
        ecdsa.init(identity().privateKey, Signature.MODE_SIGN);
        ecdsa.update(TAP_CONTEXT, (short) 0, (short) TAP_CONTEXT.length);
        ecdsa.update(buffer, ISO7816.OFFSET_CDATA, CHALLENGE_SIZE);
        short end = holder.write(buffer, (short) 0);
        short size = ecdsa.sign(buffer, (short) 0, end, buffer, (short) (end + 2));
        buffer[end] = (byte) 0x9E;
        buffer[(short) (end + 1)] = (byte) size;
        return (short) (end + 2 + size);
    }

    /** Writes 6F { 84 AID, A5 { 80 state } }. */
    private short writeFCI(byte[] buffer) {
        byte size = JCSystem.getAID().getBytes(buffer, (short) 4);
        buffer[0] = 0x6F;
        buffer[1] = (byte) (size + 7);
        buffer[2] = (byte) 0x84;
        buffer[3] = size;
        short offset = Util.setShort(buffer, (short) (4 + size), (short) 0xA503);
        offset = Util.setShort(buffer, offset, (short) 0x8001);
        buffer[offset] = state();
        return (short) (offset + 1);
    }

    private byte state() {
        if (issuance.holder == null) {
            return issuance.identity == null ? NO_KEYS : NOT_PERSONALIZED;
        }
        if (issuance.holder.alwaysActive) {
            return ALWAYS_ACTIVE;
        }
        return flags[IS_ARMED] || isArmedDetached ? ARMED : NOT_ARMED;
    }

    private Identity identity() {
        require(issuance.identity != null, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        return issuance.identity;
    }

    private Holder holder() {
        require(issuance.holder != null, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        return issuance.holder;
    }

    /** Receives the whole data field, which under T=0 may come in pieces. */
    private static short receive(APDU apdu) {
        short received = apdu.setIncomingAndReceive();
        short total = apdu.getIncomingLength();
        while (received < total) {
            received += apdu.receiveBytes((short) (ISO7816.OFFSET_CDATA + received));
        }
        return total;
    }

    private static boolean hasLevel(SecureChannel channel, byte level) {
        return (byte) (channel.getSecurityLevel() & level) == level;
    }

    private static boolean isContactless() {
        byte media = (byte) (APDU.getProtocol() & APDU.PROTOCOL_MEDIA_MASK);
        return media == APDU.PROTOCOL_MEDIA_CONTACTLESS_TYPE_A || media == APDU.PROTOCOL_MEDIA_CONTACTLESS_TYPE_B;
    }
}
