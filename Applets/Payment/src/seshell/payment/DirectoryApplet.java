package seshell.payment;

import static seshell.payment.Tlv.require;

import javacard.framework.AID;
import javacard.framework.APDU;
import javacard.framework.Applet;
import javacard.framework.ISO7816;
import javacard.framework.JCSystem;
import javacard.framework.Shareable;
import javacard.framework.Util;

/**
 * The PPSE, which all payment credentials of a card share. It lists the one being presented, and no other.
 *
 * It remembers AIDs and never objects, since a static reference would keep an instance from being deleted.
 */
public final class DirectoryApplet extends Applet {
    // Each is a length and an AID.
    static final byte[] PRESENTED = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    /** The credential that needs no arming. It is listed while none is presented. */
    static final byte[] STANDING = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

    private DirectoryApplet() {}

    public static void install(byte[] parameters, short offset, byte length) {
        new DirectoryApplet().register(parameters, (short) (offset + 1), parameters[offset]);
    }

    /** Gives a place to the running applet. It overwrites the start of the scratch array. */
    static void take(byte[] place, byte[] scratch) {
        if (!isOurs(place)) {
            scratch[0] = JCSystem.getAID().getBytes(scratch, (short) 1);
            Util.arrayCopy(scratch, (short) 0, place, (short) 0, (short) (scratch[0] + 1));
        }
    }

    /** Empties a place if the running applet has it. */
    static void leave(byte[] place) {
        if (isOurs(place)) {
            place[0] = 0;
        }
    }

    private static boolean isOurs(byte[] place) {
        return place[0] != 0 && JCSystem.getAID().equals(place, (short) 1, place[0]);
    }

    private static AID holder(byte[] place) {
        return place[0] == 0 ? null : JCSystem.lookupAID(place, (short) 1, place[0]);
    }

    public void process(APDU apdu) {
        byte[] buffer = apdu.getBuffer();
        // The card hands over a SELECT that matched no other applet.
        require(selectingApplet(), buffer[ISO7816.OFFSET_INS] == ISO7816.INS_SELECT
            ? ISO7816.SW_FILE_NOT_FOUND : ISO7816.SW_INS_NOT_SUPPORTED);
        short fci = Tlv.open((short) 0x6F, buffer, (short) 0);
        short end = writeOwnAID((short) 0x84, buffer, fci);
        short proprietary = Tlv.open((short) 0xA5, buffer, end);
        short entries = Tlv.open((short) 0xBF0C, buffer, proprietary);
        short entriesEnd = writeEntry(buffer, entries);
        if (entriesEnd != entries) {
            end = Tlv.close(buffer, proprietary, Tlv.close(buffer, entries, entriesEnd));
        }
        apdu.setOutgoingAndSend((short) 0, Tlv.close(buffer, fci, end));
    }

    /** Writes the running applet's AID as a data object. */
    static short writeOwnAID(short tag, byte[] out, short offset) {
        offset = Tlv.open(tag, out, offset);
        return Tlv.close(out, offset, (short) (offset + JCSystem.getAID().getBytes(out, offset)));
    }

    private static short writeEntry(byte[] out, short offset) {
        AID aid = holder(PRESENTED);
        if (aid == null) {
            aid = holder(STANDING);
        }
        Shareable application = aid == null ? null : JCSystem.getAppletShareableInterfaceObject(aid, (byte) 0);
        if (!(application instanceof Listed) || !((Listed) application).isOffered()) {
            return offset;
        }
        short entry = Tlv.open((short) 0x61, out, offset);
        short name = Tlv.open((short) 0x4F, out, entry);
        short end = Tlv.close(out, name, (short) (name + aid.getBytes(out, name)));
        return Tlv.close(out, entry, ((Listed) application).describe(out, end));
    }
}
