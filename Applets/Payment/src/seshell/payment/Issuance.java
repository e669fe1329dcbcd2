package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.JCSystem;
import javacard.framework.Util;
import org.globalplatform.SecureChannel;

/**
 * Personalization and maintenance by data groupings.
 *
 * A sequence changes a spare copy of the profile, and its last block switches to that with one write. A card
 * that is pulled halfway therefore goes on working as it did before.
 */
final class Issuance {
    private static final short DGI_RECORD = 0x0101;
    private static final short DGI_LIMITS = 0x7001;
    private static final short DGI_OPTIONS = 0x7002;
    private static final short DGI_KEY_INDEX = 0x7003;
    private static final short DGI_SALT = 0x7004;
    private static final short DGI_ALIAS = 0x7005;
    private static final short DGI_COUNTER = 0x7006;
    private static final short DGI_END = 0x7FFF;
    private static final short DGI_CARD_KEY = (short) 0x8000;
    private static final short DGI_DEVICE_KEY = (short) 0x8F01;
    private static final short DGI_CHECK_VALUE = (short) 0x9000;
    private static final short DGI_SELECT = (short) 0x9102;
    private static final short DGI_PROCESSING_OPTIONS = (short) 0x9104;

    // The parts of a profile.
    private static final short RECORD = 0x001;
    private static final short SELECT = 0x002;
    private static final short PROCESSING_OPTIONS = 0x004;
    private static final short LIMITS = 0x008;
    private static final short OPTIONS = 0x010;
    private static final short KEY_INDEX = 0x020;
    private static final short CARD_KEY = 0x040;
    private static final short CHECK_VALUE = 0x080;
    private static final short SALT = 0x100;
    private static final short DEVICE_KEY = 0x200;
    private static final short CARD_KEY_PARTS = KEY_INDEX | CARD_KEY | CHECK_VALUE;
    private static final short DEVICE_KEY_PARTS = SALT | DEVICE_KEY;
    private static final short ALL = 0x3FF;

    // Indices of progress.
    private static final short RECEIVED = 0;
    private static final short NEXT_BLOCK = 1;
    private static final short COUNTER = 2;

    private static final short KEY_SIZE = 16;

    Profile profile;

    private final Profile first = new Profile();
    private final Profile second = new Profile();
    private final Transaction transaction;
    private final byte[] scratch;
    private final short[] progress = JCSystem.makeTransientShortArray((short) 3, JCSystem.CLEAR_ON_DESELECT);

    Issuance(Transaction transaction, byte[] scratch) {
        this.transaction = transaction;
        this.scratch = scratch;
        profile = first;
    }

    boolean isPersonalized() {
        return profile.parts == ALL;
    }

    /** Forgets whatever was received and not yet switched to. */
    void restart() {
        progress[RECEIVED] = 0;
        progress[NEXT_BLOCK] = 0;
        progress[COUNTER] = 0;
    }

    /** Takes one STORE DATA block of whole groupings, and says whether it completed a sequence. */
    boolean storeData(byte[] buffer, short offset, short length, SecureChannel channel) {
        byte p1 = buffer[ISO7816.OFFSET_P1];
        require((short) (buffer[ISO7816.OFFSET_P2] & 0xFF) == progress[NEXT_BLOCK], ISO7816.SW_INCORRECT_P1P2);
        Profile spare = profile == first ? second : first;
        if (progress[NEXT_BLOCK]++ == 0) {
            spare.copy(profile, scratch);
        }
        short end = (short) (offset + length);
        while (offset < end) {
            require((short) (end - offset) >= 3, ISO7816.SW_WRONG_DATA);
            short size = (short) (buffer[(short) (offset + 2)] & 0xFF);
            short value = (short) (offset + 3);
            require(size <= (short) (end - value), ISO7816.SW_WRONG_DATA);
            boolean isEncrypted = (p1 & 0x60) == 0x60;
            short plainSize = isEncrypted ? channel.decryptData(buffer, value, size) : size;
            progress[RECEIVED] |= store(spare, Util.getShort(buffer, offset), buffer, value, plainSize, isEncrypted);
            offset = (short) (value + size);
        }
        if (p1 < 0) {
            complete(spare);
        }
        return p1 < 0;
    }

    private void complete(Profile spare) {
        short received = progress[RECEIVED];
        short cardKey = (short) (received & CARD_KEY_PARTS);
        short deviceKey = (short) (received & DEVICE_KEY_PARTS);
        // The card key derives from the number in the record, so a new record needs a new key.
        require(cardKey == CARD_KEY_PARTS || (cardKey == 0 && (received & RECORD) == 0), ISO7816.SW_WRONG_DATA);
        require(deviceKey == DEVICE_KEY_PARTS || deviceKey == 0, ISO7816.SW_WRONG_DATA);
        spare.parts |= received;
        require(spare.parts == ALL || spare.parts == DEVICE_KEY_PARTS, ISO7816.SW_WRONG_DATA);
        transaction.advanceCounter(progress[COUNTER]);
        restart();
        Profile old = profile;
        profile = spare;
        old.cardKey.clearKey();
        old.deviceKey.clearKey();
    }

    /** Returns the part that the grouping is, or 0 for an optional one. */
    private short store(Profile spare, short dgi, byte[] buffer, short offset, short length, boolean isEncrypted) {
        switch (dgi) {
            case DGI_RECORD:
                storeTemplate((short) 0x70, buffer, offset, length, spare.record);
                require(Tlv.find((short) 0x5A, spare.record, Profile.VALUE) >= 0, ISO7816.SW_WRONG_DATA);
                Transaction.checkLists(spare);
                return RECORD;
            case DGI_SELECT:
                storeTemplate((short) 0xA5, buffer, offset, length, spare.proprietary);
                short label = Tlv.find((short) 0x50, spare.proprietary, Profile.VALUE);
                require(label >= 0 && Tlv.length(spare.proprietary, label) <= 16, ISO7816.SW_WRONG_DATA);
                return SELECT;
            case DGI_PROCESSING_OPTIONS:
                storeValue(buffer, offset, length, spare.processingOptions);
                short aip = Tlv.find((short) 0x82, spare.processingOptions, Profile.VALUE);
                require(aip >= 0 && Tlv.length(spare.processingOptions, aip) == 2, ISO7816.SW_WRONG_DATA);
                return PROCESSING_OPTIONS;
            case DGI_LIMITS:
                storeSetting(buffer, offset, length, spare, Profile.ISSUER_LIMIT, (short) (3 * Profile.AMOUNT_SIZE));
                return LIMITS;
            case DGI_OPTIONS:
                storeSetting(buffer, offset, length, spare, Profile.OPTIONS, (short) 1);
                return OPTIONS;
            case DGI_KEY_INDEX:
                storeSetting(buffer, offset, length, spare, Profile.KEY_INDEX, (short) 1);
                return KEY_INDEX;
            case DGI_SALT:
                storeSetting(buffer, offset, length, spare, Profile.SALT, Profile.SALT_SIZE);
                return SALT;
            case DGI_ALIAS:
                require(length == 0 || length >= 5, ISO7816.SW_WRONG_DATA);
                storeValue(buffer, offset, length, spare.alias);
                return 0;
            case DGI_COUNTER:
                require(length == 2, ISO7816.SW_WRONG_DATA);
                progress[COUNTER] = Util.getShort(buffer, offset);
                return 0;
            case DGI_CARD_KEY:
                // Keys for issuer scripts may follow it, and have no use here.
                require(isEncrypted, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                require(length == KEY_SIZE || length == 3 * KEY_SIZE, ISO7816.SW_WRONG_DATA);
                spare.cardKey.setKey(buffer, offset);
                Util.arrayFillNonAtomic(buffer, offset, length, (byte) 0);
                progress[RECEIVED] &= ~CHECK_VALUE;
                return CARD_KEY;
            case DGI_CHECK_VALUE:
                require((progress[RECEIVED] & CARD_KEY) != 0, ISO7816.SW_CONDITIONS_NOT_SATISFIED);
                require((length == 3 || length == 9) && transaction.hasCheckValue(spare.cardKey, buffer, offset),
                    ISO7816.SW_WRONG_DATA);
                return CHECK_VALUE;
            case DGI_DEVICE_KEY:
                require(isEncrypted, ISO7816.SW_SECURITY_STATUS_NOT_SATISFIED);
                require(length == KEY_SIZE, ISO7816.SW_WRONG_DATA);
                spare.deviceKey.setKey(buffer, offset);
                Util.arrayFillNonAtomic(buffer, offset, length, (byte) 0);
                return DEVICE_KEY;
            case DGI_END:
                return 0;
            default:
                ISOException.throwIt(PaymentApplet.SW_REFERENCED_DATA_NOT_FOUND);
                return 0;
        }
    }

    /** Keeps a template's contents. The template's own length says where any padding starts. */
    private static void storeTemplate(short tag, byte[] buffer, short offset, short length, byte[] target) {
        require(length >= 3 && Tlv.tag(buffer, offset) == tag, ISO7816.SW_WRONG_DATA);
        short value = Tlv.value(buffer, offset);
        short size = Tlv.length(buffer, value);
        require((short) (value + size) <= (short) (offset + length), ISO7816.SW_WRONG_DATA);
        storeValue(buffer, value, size, target);
    }

    private static void storeValue(byte[] buffer, short offset, short length, byte[] target) {
        require(length < (short) target.length, ISO7816.SW_FILE_FULL);
        target[0] = (byte) length;
        Util.arrayCopyNonAtomic(buffer, offset, target, Profile.VALUE, length);
    }

    private static void storeSetting(byte[] buffer, short offset, short length, Profile spare, short place, short size) {
        require(length == size, ISO7816.SW_WRONG_DATA);
        Util.arrayCopyNonAtomic(buffer, offset, spare.settings, place, size);
    }
}
