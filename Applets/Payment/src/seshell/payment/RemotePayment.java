package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.ISO7816;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import javacard.security.MessageDigest;
import javacard.security.RandomData;

/** Payments with no terminal to talk to: a QR code or a web shop. Each is one command. */
final class RemotePayment {
    private static final short SW_OVER_HOLDER_LIMIT = 0x6986;
    private static final short SW_OVER_ISSUER_LIMIT = 0x6987;
    private static final short SW_ZERO_AMOUNT = 0x6988;
    private static final short SW_NO_VERIFICATION_METHOD = 0x6989;

    /** The currency and the date, which follow the amount in both commands and each other in the cryptogram. */
    private static final short CURRENCY_AND_DATE_SIZE = 5;
    private static final short REST = ISO7816.OFFSET_CDATA + Profile.AMOUNT_SIZE + CURRENCY_AND_DATE_SIZE;

    private final RandomData random = RandomData.getInstance(RandomData.ALG_SECURE_RANDOM);
    private final MessageDigest sha256 = MessageDigest.getInstance(MessageDigest.ALG_SHA_256, false);
    private final Transaction transaction;
    private final Arming arming;
    private final byte[] scratch;

    RemotePayment(Transaction transaction, Arming arming, byte[] scratch) {
        this.transaction = transaction;
        this.arming = arming;
        this.scratch = scratch;
    }

    /** After the date come an AID behind its length, and optionally the issuer's discretionary data. */
    short payByQR(Profile profile, byte[] buffer, short length) {
        short rest = begin(Transaction.QR, buffer, length);
        byte size = buffer[REST];
        rest -= (short) (1 + size);
        require(size >= 5 && size <= 16 && (rest == 0 || rest == Transaction.DISCRETIONARY_SIZE), ISO7816.SW_WRONG_LENGTH);
        require(isOwnAID(profile, buffer, (short) (REST + 1), size), ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        if (rest != 0) {
            transaction.takeDiscretionaryData(buffer, (short) (REST + 1 + size));
        }
        byte verification = sign(profile);

        short offset = Tlv.writeByte((short) 0x9F27, (byte) (Transaction.GO_ONLINE | verification), buffer, (short) 0);
        short template = Tlv.open((short) 0x61, buffer, offset);
        offset = closeApplication(profile, buffer, template, DirectoryApplet.writeOwnAID((short) 0x4F, buffer, template));
        if (profile.alias[0] != 0) {
            template = Tlv.open((short) 0x61, buffer, offset);
            offset = Tlv.write((short) 0x4F, profile.alias, Profile.VALUE, profile.alias[0], buffer, template);
            offset = closeApplication(profile, buffer, template, offset);
        }
        template = Tlv.open((short) 0x62, buffer, offset);
        short chipData = Tlv.open((short) 0x64, buffer, writeAccount(profile, buffer, template));
        return Tlv.close(buffer, template, Tlv.close(buffer, chipData, transaction.writeChipData(buffer, chipData)));
    }

    /** After the date comes the merchant's token. The start of its hash becomes the discretionary data. */
    short payOnWeb(Profile profile, byte[] buffer, short length) {
        short size = begin(Transaction.WEB, buffer, length);
        sha256.reset();
        sha256.doFinal(buffer, REST, size, scratch, (short) 0);
        transaction.takeDiscretionaryData(scratch, (short) 0);
        sign(profile);
        short template = Tlv.open((short) 0x77, buffer, (short) 0);
        return Tlv.close(buffer, template, transaction.writeChipData(buffer, writeAccount(profile, buffer, template)));
    }

    /** Returns how many bytes follow the date. */
    private short begin(byte channel, byte[] buffer, short length) {
        short rest = (short) (ISO7816.OFFSET_CDATA + length - REST);
        require(rest > 0, ISO7816.SW_WRONG_LENGTH);
        transaction.begin(channel);
        Util.arrayCopyNonAtomic(buffer, ISO7816.OFFSET_CDATA, transaction.data, Transaction.AMOUNT, Profile.AMOUNT_SIZE);
        Util.arrayCopyNonAtomic(buffer, (short) (REST - CURRENCY_AND_DATE_SIZE), transaction.data, Transaction.CURRENCY,
            CURRENCY_AND_DATE_SIZE);
        random.generateData(transaction.data, Transaction.UNPREDICTABLE_NUMBER, (short) 4);
        return rest;
    }

    /** Returns 1 if the holder was verified, 2 if that is still needed, and otherwise 0. */
    private byte sign(Profile profile) {
        require(!transaction.isCounterUsedUp(), ISO7816.SW_CONDITIONS_NOT_SATISFIED);
        require(!transaction.isAmountZero(), SW_ZERO_AMOUNT);
        boolean hasMethod = profile.has(Profile.VERIFIES_ON_DEVICE);
        boolean isVerified = hasMethod && arming.isHolderVerified();
        byte findings = transaction.assess(profile, isVerified);
        require((findings & Transaction.OVER_ISSUER_LIMIT) == 0, SW_OVER_ISSUER_LIMIT);
        require((findings & Transaction.OVER_HOLDER_LIMIT) == 0, SW_OVER_HOLDER_LIMIT);
        require(findings == 0 || hasMethod, SW_NO_VERIFICATION_METHOD);
        arming.useUp();
        transaction.signFirst(profile, Transaction.GO_ONLINE);
        return (byte) (isVerified ? 1 : findings != 0 ? 2 : 0);
    }

    /** All zeros stand for the instance's own AID, and so does a start of it. */
    private static boolean isOwnAID(Profile profile, byte[] buffer, short offset, byte size) {
        byte bits = 0;
        for (short i = 0; i < size; i++) {
            bits |= buffer[(short) (offset + i)];
        }
        return bits == 0 || JCSystem.getAID().partialEquals(buffer, offset, size)
            || (size == profile.alias[0] && Util.arrayCompare(buffer, offset, profile.alias, Profile.VALUE, size) == 0);
    }

    private static short closeApplication(Profile profile, byte[] out, short template, short offset) {
        return Tlv.close(out, template, Tlv.copy((short) 0x50, profile.proprietary, Profile.VALUE, out, offset));
    }

    private static short writeAccount(Profile profile, byte[] out, short offset) {
        offset = Tlv.copy((short) 0x5A, profile.record, Profile.VALUE, out, offset);
        offset = Tlv.copy((short) 0x5F24, profile.record, Profile.VALUE, out, offset);
        return Tlv.copy((short) 0x5F34, profile.record, Profile.VALUE, out, offset);
    }
}
