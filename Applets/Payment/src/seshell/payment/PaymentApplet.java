package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.AID;
import javacard.framework.APDU;
import javacard.framework.Applet;
import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.JCSystem;
import javacard.framework.Shareable;
import javacard.framework.Util;
import org.globalplatform.GPSystem;
import org.globalplatform.SecureChannel;

/** An online-only EMV payment application for rehearsals. docs/payment-applet.md lists its commands. */
public final class PaymentApplet extends Applet implements Listed {
    static final short SW_REFERENCED_DATA_NOT_FOUND = 0x6A88;
    private static final short SW_AUTHENTICATION_FAILED = 0x6300;

    private static final byte INS_INITIALIZE_UPDATE = 0x50;
    private static final byte INS_ARM = 0x5A;
    private static final byte INS_DISARM = 0x5C;
    private static final byte INS_PAY = 0x7A;
    private static final byte INS_GET_CHALLENGE = (byte) 0x84;
    private static final byte INS_GET_PROCESSING_OPTIONS = (byte) 0xA8;
    private static final byte INS_GENERATE_AC = (byte) 0xAE;
    private static final byte INS_READ_RECORD = (byte) 0xB2;
    private static final byte INS_GET_DATA = (byte) 0xCA;
    private static final byte INS_STORE_DATA = (byte) 0xE2;

    // The states that GET DATA reports.
    private static final byte NOT_PERSONALIZED = 1;
    private static final byte NOT_ARMED = 2;
    private static final byte ARMED = 3;
    private static final byte ALWAYS_ACTIVE = 4;

    // How far a payment has got.
    private static final byte IDLE = 0;
    private static final byte INITIATED = 1;
    private static final byte ONLINE = 2;
    private static final byte ISSUER_APPROVED = 3;
    private static final byte ISSUER_DECLINED = 4;

    private final byte[] scratch = JCSystem.makeTransientByteArray((short) 32, JCSystem.CLEAR_ON_DESELECT);
    private final byte[] step = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_DESELECT);
    private final Arming arming = new Arming();
    private final Transaction transaction = new Transaction(scratch);
    private final Issuance issuance = new Issuance(transaction, scratch);
    private final RemotePayment remote = new RemotePayment(transaction, arming, scratch);

    private PaymentApplet() {}

    public static void install(byte[] parameters, short offset, byte length) {
        new PaymentApplet().register(parameters, (short) (offset + 1), parameters[offset]);
    }

    public void deselect() {
        GPSystem.getSecureChannel().resetSecurity();
    }

    public Shareable getShareableInterfaceObject(AID client, byte parameter) {
        return this;
    }

    public boolean isOffered() {
        return arming.isForField() || issuance.profile.has(Profile.ALWAYS_ACTIVE);
    }

    public short describe(byte[] out, short offset) {
        byte[] proprietary = issuance.profile.proprietary;
        short end = Tlv.copy((short) 0x50, proprietary, Profile.VALUE, out, offset);
        return Tlv.copy((short) 0x87, proprietary, Profile.VALUE, out, end);
    }

    public void process(APDU apdu) {
        byte[] buffer = apdu.getBuffer();
        if (selectingApplet()) {
            step[0] = IDLE;
            apdu.setOutgoingAndSend((short) 0, writeFCI(buffer));
            return;
        }
        byte ins = buffer[ISO7816.OFFSET_INS];
        // The card hands over a SELECT that matched no other applet.
        require(ins != ISO7816.INS_SELECT, ISO7816.SW_FILE_NOT_FOUND);
        SecureChannel channel = GPSystem.getSecureChannel();
        // EMV's EXTERNAL AUTHENTICATE is interindustry, and GlobalPlatform's is not.
        if (ins == INS_INITIALIZE_UPDATE || (ins == ISO7816.INS_EXTERNAL_AUTHENTICATE && !apdu.isISOInterindustryCLA())) {
            issuance.restart();
            short size = channel.processSecurity(apdu);
            if (size > 0) {
                apdu.setOutgoingAndSend(ISO7816.OFFSET_CDATA, size);
            }
            return;
        }

        boolean isProtected = apdu.isSecureMessagingCLA();
        short length = isProtected || hasData(ins) ? receive(apdu) : 0;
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
            case INS_GET_PROCESSING_OPTIONS:
                return getProcessingOptions(buffer, length, parameters);
            case INS_READ_RECORD:
                return readRecord(buffer, parameters, channel != null);
            case INS_GENERATE_AC:
                return generateCryptogram(buffer, length, parameters);
            case ISO7816.INS_EXTERNAL_AUTHENTICATE:
                authenticateIssuer(buffer, length);
                return 0;
            case INS_PAY:
                return pay(buffer, length, parameters);
            case INS_GET_DATA:
                return getData(buffer, parameters);
            case INS_GET_CHALLENGE:
                return arming.challenge(buffer);
            case INS_ARM:
                step[0] = IDLE;
                arming.arm(profile().deviceKey, buffer, length, scratch);
                return 0;
            case INS_DISARM:
                disarm();
                buffer[0] = state();
                return 1;
            case INS_STORE_DATA:
                require(channel != null, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                storeData(buffer, length, channel);
                return 0;
            default:
                ISOException.throwIt(ISO7816.SW_INS_NOT_SUPPORTED);
                return 0;
        }
    }

    private short getProcessingOptions(byte[] buffer, short length, short parameters) {
        require(parameters == 0, ISO7816.SW_INCORRECT_P1P2);
        require(length >= 2 && buffer[ISO7816.OFFSET_CDATA] == (byte) 0x83
            && (short) (buffer[ISO7816.OFFSET_CDATA + 1] & 0xFF) == (short) (length - 2), ISO7816.SW_WRONG_LENGTH);
        // This status sends a terminal on to its next candidate (EMV 4.3 Book 3, 10.1).
        require(state() >= ARMED && !transaction.isCounterUsedUp(), ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        step[0] = INITIATED;
        return writeTemplate((short) 0x77, profile().processingOptions, buffer, (short) 0);
    }

    private short readRecord(byte[] buffer, short parameters, boolean isProtected) {
        Profile profile = profile();
        require((parameters & 0x07) == 0x04, ISO7816.SW_INCORRECT_P1P2);
        require((byte) parameters == 0x0C, ISO7816.SW_FILE_NOT_FOUND);
        require(parameters == 0x010C, ISO7816.SW_RECORD_NOT_FOUND);
        // A passing reader must not learn the number or the name.
        require(isProtected || state() >= ARMED || step[0] != IDLE, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        return writeTemplate((short) 0x70, profile.record, buffer, (short) 0);
    }

    private short generateCryptogram(byte[] buffer, short length, short parameters) {
        Profile profile = profile();
        byte type = buffer[ISO7816.OFFSET_P1];
        require((short) (parameters & 0x3FFF) == 0 && type != (byte) 0xC0, ISO7816.SW_INCORRECT_P1P2);
        require(step[0] != IDLE, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        boolean isFirst = step[0] == INITIATED;
        require(length == Transaction.listedSize(profile, (short) (isFirst ? 0x8C : 0x8D)), ISO7816.SW_WRONG_LENGTH);
        if (isFirst) {
            require(state() >= ARMED, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
            transaction.begin((byte) 0);
            transaction.takeTerminalData(profile, buffer);
            byte findings = transaction.assess(profile, profile.has(Profile.VERIFIES_ON_DEVICE) && arming.isHolderVerified());
            // The card never approves offline, and never overrules a terminal that declines.
            type = type == Transaction.DECLINE || findings != 0 ? Transaction.DECLINE : Transaction.GO_ONLINE;
            // Used up before signing, so that cutting the power cannot get two cryptograms from one arming.
            arming.useUp();
            transaction.signFirst(profile, type);
        } else {
            require(type != Transaction.GO_ONLINE, ISO7816.SW_INCORRECT_P1P2);
            type = step[0] == ISSUER_APPROVED ? type : Transaction.DECLINE;
            transaction.signSecond(type);
        }
        step[0] = type == Transaction.GO_ONLINE ? ONLINE : IDLE;
        short template = Tlv.open((short) 0x77, buffer, (short) 0);
        return Tlv.close(buffer, template, transaction.writeAnswer(type, buffer, template));
    }

    /** Takes the ARPC and the card status update, once for each payment. */
    private void authenticateIssuer(byte[] buffer, short length) {
        require(step[0] == ONLINE, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        require(length == 8, ISO7816.SW_WRONG_LENGTH);
        step[0] = ISSUER_DECLINED;
        require(transaction.isIssuerAuthentic(buffer, ISO7816.OFFSET_CDATA), SW_AUTHENTICATION_FAILED);
        // The top bit of the update's second byte is the approval.
        if (buffer[ISO7816.OFFSET_CDATA + 5] < 0) {
            step[0] = ISSUER_APPROVED;
        }
    }

    private short pay(byte[] buffer, short length, short parameters) {
        Profile profile = profile();
        require(parameters == 0x0100 || parameters == 0x0200, ISO7816.SW_INCORRECT_P1P2);
        require(state() >= ARMED, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
        step[0] = IDLE;
        length = parameters == 0x0100 ? remote.payByQR(profile, buffer, length) : remote.payOnWeb(profile, buffer, length);
        step[0] = ONLINE;
        return length;
    }

    private short getData(byte[] buffer, short tag) {
        short value = Tlv.open(tag, buffer, (short) 0);
        if (tag == (short) 0x9F36) {
            return Tlv.close(buffer, value, Util.setShort(buffer, value, transaction.counter()));
        }
        require(tag == (short) 0xDF01, SW_REFERENCED_DATA_NOT_FOUND);
        buffer[value] = state();
        short end = Util.setShort(buffer, (short) (value + 1), transaction.counter());
        end = Util.arrayCopyNonAtomic(issuance.profile.settings, (short) 0, buffer, end, Profile.SETTINGS_SIZE);
        return Tlv.close(buffer, value, end);
    }

    private void storeData(byte[] buffer, short length, SecureChannel channel) {
        boolean isComplete = false;
        try {
            isComplete = issuance.storeData(buffer, ISO7816.OFFSET_CDATA, length, channel);
        } catch (ISOException e) {
            issuance.restart();
            throw e;
        } catch (ArrayIndexOutOfBoundsException e) {
            // A template whose last object is cut short.
            issuance.restart();
            ISOException.throwIt(ISO7816.SW_WRONG_DATA);
        }
        if (!isComplete) {
            return;
        }
        // An arming was consent to present the card as it was, not as it has become.
        disarm();
        if (state() == ALWAYS_ACTIVE) {
            DirectoryApplet.take(DirectoryApplet.STANDING, scratch);
        } else {
            DirectoryApplet.leave(DirectoryApplet.STANDING);
        }
    }

    private void disarm() {
        step[0] = IDLE;
        arming.disarm();
    }

    private short writeFCI(byte[] buffer) {
        short fci = Tlv.open((short) 0x6F, buffer, (short) 0);
        short end = DirectoryApplet.writeOwnAID((short) 0x84, buffer, fci);
        return Tlv.close(buffer, fci, writeTemplate((short) 0xA5, issuance.profile.proprietary, buffer, end));
    }

    private static short writeTemplate(short tag, byte[] stored, byte[] out, short offset) {
        return Tlv.write(tag, stored, Profile.VALUE, Tlv.length(stored, Profile.VALUE), out, offset);
    }

    private byte state() {
        if (!issuance.isPersonalized()) {
            return NOT_PERSONALIZED;
        }
        return arming.isArmed() ? ARMED : issuance.profile.has(Profile.ALWAYS_ACTIVE) ? ALWAYS_ACTIVE : NOT_ARMED;
    }

    private Profile profile() {
        require(issuance.isPersonalized(), ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        return issuance.profile;
    }

    private static boolean hasData(byte ins) {
        return ins == INS_GET_PROCESSING_OPTIONS || ins == INS_GENERATE_AC || ins == ISO7816.INS_EXTERNAL_AUTHENTICATE
            || ins == INS_PAY || ins == INS_ARM || ins == INS_STORE_DATA;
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
}
