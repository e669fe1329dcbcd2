package seshell.payment;

import javacard.framework.Util;
import javacard.security.AESKey;
import javacard.security.DESKey;
import javacard.security.KeyBuilder;

/** What the issuer has put on the card. */
final class Profile {
    static final short AMOUNT_SIZE = 6;
    static final short SALT_SIZE = 16;

    // Offsets in settings.
    static final short ISSUER_LIMIT = 0;
    static final short HOLDER_LIMIT = 6;
    /** Above this amount the holder must be verified. */
    static final short VERIFICATION_LIMIT = 12;
    static final short OPTIONS = 18;
    /** Which of the issuer's master keys the card key derives from. */
    static final short KEY_INDEX = 19;
    /** What the device key derives from. */
    static final short SALT = 20;
    static final short SETTINGS_SIZE = 36;

    // Bits of the options.
    static final byte VERIFIES_ON_DEVICE = 0x01;
    static final byte ALWAYS_ACTIVE = 0x02;

    /** Where the value starts in each of the arrays that hold a length and a value. */
    static final short VALUE = 1;

    final byte[] settings = new byte[SETTINGS_SIZE];
    /** The contents of record 1 of file 1. */
    final byte[] record = new byte[200];
    /** The contents of the FCI's template A5. */
    final byte[] proprietary = new byte[64];
    /** The AIP and the AFL, as data objects. */
    final byte[] processingOptions = new byte[24];
    /** A second AID that a QR payment may name. */
    final byte[] alias = new byte[17];
    final DESKey cardKey = (DESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_DES, KeyBuilder.LENGTH_DES3_2KEY, false);
    final AESKey deviceKey = (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES, KeyBuilder.LENGTH_AES_128, false);
    /** The parts that have been stored, as Issuance's bits. */
    short parts;

    boolean has(byte option) {
        return (settings[OPTIONS] & option) != 0;
    }

    /** Whether a BCD amount is above the limit at an offset in settings. */
    boolean exceeds(short limit, byte[] amount, short offset) {
        // Util.arrayCompare takes bytes as signed, and BCD digits reach 0x99.
        for (short i = 0; i < AMOUNT_SIZE; i++) {
            short difference = (short) ((amount[(short) (offset + i)] & 0xFF) - (settings[(short) (limit + i)] & 0xFF));
            if (difference != 0) {
                return difference > 0;
            }
        }
        return false;
    }

    /** The keys pass through the scratch array, which is wiped. */
    void copy(Profile other, byte[] scratch) {
        copy(other.settings, settings);
        copy(other.record, record);
        copy(other.proprietary, proprietary);
        copy(other.processingOptions, processingOptions);
        copy(other.alias, alias);
        cardKey.clearKey();
        deviceKey.clearKey();
        if (other.cardKey.isInitialized()) {
            other.cardKey.getKey(scratch, (short) 0);
            cardKey.setKey(scratch, (short) 0);
        }
        if (other.deviceKey.isInitialized()) {
            other.deviceKey.getKey(scratch, (short) 0);
            deviceKey.setKey(scratch, (short) 0);
        }
        Util.arrayFillNonAtomic(scratch, (short) 0, (short) scratch.length, (byte) 0);
        parts = other.parts;
    }

    private static void copy(byte[] source, byte[] target) {
        Util.arrayCopyNonAtomic(source, (short) 0, target, (short) 0, (short) target.length);
    }
}
