package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.ISO7816;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.DESKey;
import javacard.security.KeyBuilder;
import javacard.security.Signature;
import javacardx.crypto.Cipher;

/** One payment's data, its risk checks and its cryptograms (EMV 4.3 Book 2, sections 8 and A1.3). */
final class Transaction {
    /** The objects that a cryptogram covers, as a data object list in their order. The terminal gives eight. */
    private static final byte[] SIGNED = {
        (byte) 0x9F, 0x02, 6, (byte) 0x9F, 0x03, 6, (byte) 0x9F, 0x1A, 2, (byte) 0x95, 5, 0x5F, 0x2A, 2,
        (byte) 0x9A, 3, (byte) 0x9C, 1, (byte) 0x9F, 0x37, 4, (byte) 0x82, 2, (byte) 0x9F, 0x36, 2,
    };

    // Offsets in data, which is the cryptogram's input.
    static final short AMOUNT = 0;
    static final short CURRENCY = 19;
    static final short UNPREDICTABLE_NUMBER = 25;
    private static final short AIP = 29;
    private static final short COUNTER = 31;
    private static final short ISSUER_DATA = 33;
    private static final short OUTCOME = 37;
    private static final short FINDINGS = 38;
    private static final short CHANNEL = 39;
    private static final short DISCRETIONARY_LENGTH = 40;
    static final short DISCRETIONARY_SIZE = 15;

    // Cryptogram information data.
    static final byte DECLINE = 0x00;
    static final byte APPROVE = 0x40;
    static final byte GO_ONLINE = (byte) 0x80;

    // The bit of the outcome, beside the types of the two cryptograms.
    private static final byte HOLDER_VERIFIED = 0x04;
    private static final byte NO_SECOND_CRYPTOGRAM = (byte) 0x80;

    // Findings.
    static final byte OVER_ISSUER_LIMIT = 0x20;
    static final byte OVER_HOLDER_LIMIT = 0x10;
    static final byte NEEDS_VERIFICATION = 0x08;

    // Channels. An EMV terminal is 0.
    static final byte QR = 1;
    static final byte WEB = 2;

    private static final short CRYPTOGRAM_SIZE = 8;
    private static final short LAST_COUNTER = (short) 0xFFFF;

    final byte[] data = JCSystem.makeTransientByteArray(
        (short) (DISCRETIONARY_LENGTH + 1 + DISCRETIONARY_SIZE), JCSystem.CLEAR_ON_DESELECT);
    private final byte[] cryptogram = JCSystem.makeTransientByteArray(CRYPTOGRAM_SIZE, JCSystem.CLEAR_ON_DESELECT);
    private final DESKey sessionKey =
        (DESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_DES_TRANSIENT_DESELECT, KeyBuilder.LENGTH_DES3_2KEY, false);
    private final Cipher des = Cipher.getInstance(Cipher.ALG_DES_ECB_NOPAD, false);
    private final Signature mac = Signature.getInstance(Signature.ALG_DES_MAC8_ISO9797_1_M2_ALG3, false);
    private final byte[] scratch;
    /** The last value used, unsigned. It belongs to no profile, so that no personalization can take it back. */
    private short counter;

    Transaction(byte[] scratch) {
        this.scratch = scratch;
    }

    short counter() {
        return counter;
    }

    boolean isCounterUsedUp() {
        return counter == LAST_COUNTER;
    }

    /** Does nothing if the counter is there or beyond already. */
    void advanceCounter(short value) {
        if ((short) (value ^ (short) 0x8000) > (short) (counter ^ (short) 0x8000)) {
            counter = value;
        }
    }

    boolean hasCheckValue(DESKey key, byte[] buffer, short offset) {
        Util.arrayFillNonAtomic(scratch, (short) 0, (short) 8, (byte) 0);
        des.init(key, Cipher.MODE_ENCRYPT);
        des.doFinal(scratch, (short) 0, (short) 8, scratch, (short) 0);
        return Arming.isEqual(scratch, buffer, offset, (short) 3);
    }

    /** Refuses a record that lacks a CDOL, or whose CDOL1 does not ask for all that a cryptogram covers. */
    static void checkLists(Profile profile) {
        require(Tlv.find((short) 0x8D, profile.record, Profile.VALUE) >= 0, ISO7816.SW_WRONG_DATA);
        gather(profile, null, null);
    }

    /** How many bytes the record's list with the tag asks for. */
    static short listedSize(Profile profile, short list) {
        return position(profile, list, (short) 0, (byte) 0);
    }

    /** Where the record's list puts an object, or for the tag 0 where the data ends. */
    private static short position(Profile profile, short list, short tag, byte length) {
        byte[] record = profile.record;
        short entry = Tlv.find(list, record, Profile.VALUE);
        require(entry >= 0, ISO7816.SW_WRONG_DATA);
        short end = (short) (entry + Tlv.length(record, entry));
        short position = 0;
        while (entry < end) {
            short size = Tlv.afterTag(record, entry);
            if (tag != 0 && Tlv.tag(record, entry) == tag && record[size] == length) {
                return position;
            }
            position += (short) (record[size] & 0xFF);
            entry = (short) (size + 1);
        }
        require(tag == 0, ISO7816.SW_WRONG_DATA);
        return position;
    }

    /** Puts a command's CDOL1 data in the cryptogram's order. Without a target it only checks the list. */
    private static void gather(Profile profile, byte[] buffer, byte[] target) {
        for (short entry = 0, offset = 0; offset < AIP; entry = (short) (Tlv.afterTag(SIGNED, entry) + 1)) {
            byte length = SIGNED[Tlv.afterTag(SIGNED, entry)];
            short position = position(profile, (short) 0x8C, Tlv.tag(SIGNED, entry), length);
            if (target != null) {
                Util.arrayCopyNonAtomic(buffer, (short) (ISO7816.OFFSET_CDATA + position), target, offset, length);
            }
            offset += length;
        }
    }

    void begin(byte channel) {
        Util.arrayFillNonAtomic(data, (short) 0, (short) data.length, (byte) 0);
        data[CHANNEL] = channel;
    }

    void takeTerminalData(Profile profile, byte[] buffer) {
        gather(profile, buffer, data);
    }

    void takeDiscretionaryData(byte[] source, short offset) {
        data[DISCRETIONARY_LENGTH] = DISCRETIONARY_SIZE;
        Util.arrayCopyNonAtomic(source, offset, data, (short) (DISCRETIONARY_LENGTH + 1), DISCRETIONARY_SIZE);
    }

    boolean isAmountZero() {
        byte digits = 0;
        for (short i = 0; i < Profile.AMOUNT_SIZE; i++) {
            digits |= data[i];
        }
        return digits == 0;
    }

    /** Checks the amount against the limits, and returns the findings. */
    byte assess(Profile profile, boolean isHolderVerified) {
        for (short i = 0; i < Profile.AMOUNT_SIZE; i++) {
            require((data[i] & 0x0F) <= 9 && (data[i] & 0xF0) <= 0x90, ISO7816.SW_WRONG_DATA);
        }
        if (profile.exceeds(Profile.ISSUER_LIMIT, data, AMOUNT)) {
            data[FINDINGS] |= OVER_ISSUER_LIMIT;
        }
        if (profile.exceeds(Profile.HOLDER_LIMIT, data, AMOUNT)) {
            data[FINDINGS] |= OVER_HOLDER_LIMIT;
        }
        if (isHolderVerified) {
            data[OUTCOME] = HOLDER_VERIFIED;
        } else if (profile.exceeds(Profile.VERIFICATION_LIMIT, data, AMOUNT)) {
            data[FINDINGS] |= NEEDS_VERIFICATION;
        }
        return data[FINDINGS];
    }

    void signFirst(Profile profile, byte type) {
        require(!isCounterUsedUp(), ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        // One atomic write before any key is derived, so a power cut can skip a value but never repeat one.
        counter++;
        Util.setShort(data, COUNTER, counter);
        short aip = Tlv.find((short) 0x82, profile.processingOptions, Profile.VALUE);
        Util.arrayCopyNonAtomic(profile.processingOptions, aip, data, AIP, (short) 2);
        // A length, the key index, cryptogram version 18, and the length of the results that follow.
        data[ISSUER_DATA] = 6;
        data[ISSUER_DATA + 1] = profile.settings[Profile.KEY_INDEX];
        Util.setShort(data, (short) (ISSUER_DATA + 2), (short) 0x1203);
        data[OUTCOME] |= (byte) (NO_SECOND_CRYPTOGRAM | (type & 0xC0) >> 2);

        Util.arrayFillNonAtomic(scratch, (short) 0, (short) 16, (byte) 0);
        scratch[Util.setShort(scratch, (short) 0, counter)] = (byte) 0xF0;
        scratch[Util.setShort(scratch, (short) 8, counter)] = 0x0F;
        des.init(profile.cardKey, Cipher.MODE_ENCRYPT);
        des.doFinal(scratch, (short) 0, (short) 16, scratch, (short) 0);
        sessionKey.setKey(scratch, (short) 0);
        Util.arrayFillNonAtomic(scratch, (short) 0, (short) 16, (byte) 0);
        sign();
    }

    /** It covers the first one's data, since that is what the holder and the issuer agreed to. */
    void signSecond(byte type) {
        data[OUTCOME] = (byte) (data[OUTCOME] & 0x3F | type);
        sign();
    }

    /** Checks an ARPC of method 2, which its card status update follows. */
    boolean isIssuerAuthentic(byte[] buffer, short offset) {
        mac.init(sessionKey, Signature.MODE_SIGN);
        mac.update(cryptogram, (short) 0, CRYPTOGRAM_SIZE);
        mac.sign(buffer, (short) (offset + 4), (short) 4, scratch, (short) 0);
        return Arming.isEqual(scratch, buffer, offset, (short) 4);
    }

    /** Writes the objects of the answer to GENERATE AC. */
    short writeAnswer(byte type, byte[] out, short offset) {
        offset = Tlv.writeByte((short) 0x9F27, type, out, offset);
        offset = Tlv.write((short) 0x9F36, data, COUNTER, (short) 2, out, offset);
        offset = Tlv.write((short) 0x9F26, cryptogram, (short) 0, CRYPTOGRAM_SIZE, out, offset);
        return Tlv.write((short) 0x9F10, data, ISSUER_DATA, (short) (size() - ISSUER_DATA), out, offset);
    }

    /** Writes all that an issuer needs to check an online request, but for the card's number. */
    short writeChipData(byte[] out, short offset) {
        for (short entry = 0, from = 0; from < COUNTER; entry = (short) (Tlv.afterTag(SIGNED, entry) + 1)) {
            byte length = SIGNED[Tlv.afterTag(SIGNED, entry)];
            offset = Tlv.write(Tlv.tag(SIGNED, entry), data, from, length, out, offset);
            from += length;
        }
        return writeAnswer(GO_ONLINE, out, offset);
    }

    private void sign() {
        mac.init(sessionKey, Signature.MODE_SIGN);
        mac.sign(data, (short) 0, size(), cryptogram, (short) 0);
    }

    private short size() {
        return data[DISCRETIONARY_LENGTH] == 0 ? DISCRETIONARY_LENGTH : (short) data.length;
    }
}
