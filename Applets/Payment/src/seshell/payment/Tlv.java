package seshell.payment;

import javacard.framework.ISO7816;
import javacard.framework.ISOException;
import javacard.framework.Util;

/** BER-TLV with tags of one or two bytes and values of up to 255. Writers return the offset after what they wrote. */
final class Tlv {
    private Tlv() {}

    static short tag(byte[] data, short offset) {
        return (data[offset] & 0x1F) == 0x1F ? Util.getShort(data, offset) : (short) (data[offset] & 0xFF);
    }

    static short afterTag(byte[] data, short offset) {
        return (short) (offset + ((data[offset] & 0x1F) == 0x1F ? 2 : 1));
    }

    /** Where the value of the object at the offset starts. Its length is the byte before. */
    static short value(byte[] data, short offset) {
        offset = afterTag(data, offset);
        return (short) (offset + (data[offset] == (byte) 0x81 ? 2 : 1));
    }

    /** The length of the value that starts at the offset. */
    static short length(byte[] data, short value) {
        return (short) (data[(short) (value - 1)] & 0xFF);
    }

    /** Where the value with the tag starts among the objects of a template, or -1. */
    static short find(short tag, byte[] data, short template) {
        short end = (short) (template + length(data, template));
        for (short offset = template; offset < end; ) {
            short value = value(data, offset);
            short next = (short) (value + length(data, value));
            require(next <= end, ISO7816.SW_WRONG_DATA);
            if (tag(data, offset) == tag) {
                return value;
            }
            offset = next;
        }
        return -1;
    }

    /** Writes a tag and leaves room for a length, which {@link #close} fills in. */
    static short open(short tag, byte[] out, short offset) {
        if ((short) (tag & (short) 0xFF00) != 0) {
            out[offset++] = (byte) (tag >> 8);
        }
        out[offset] = (byte) tag;
        return (short) (offset + 2);
    }

    /** Completes the object whose value lies between the two offsets. */
    static short close(byte[] out, short value, short end) {
        short length = (short) (end - value);
        if (length < 0x80) {
            out[(short) (value - 1)] = (byte) length;
            return end;
        }
        Util.arrayCopyNonAtomic(out, value, out, (short) (value + 1), length);
        out[(short) (value - 1)] = (byte) 0x81;
        out[value] = (byte) length;
        return (short) (end + 1);
    }

    static short write(short tag, byte[] source, short from, short length, byte[] out, short offset) {
        offset = open(tag, out, offset);
        return close(out, offset, Util.arrayCopyNonAtomic(source, from, out, offset, length));
    }

    static short writeByte(short tag, byte value, byte[] out, short offset) {
        offset = open(tag, out, offset);
        out[offset] = value;
        return close(out, offset, (short) (offset + 1));
    }

    /** Copies the object with the tag out of a template, if it is there. */
    static short copy(short tag, byte[] data, short template, byte[] out, short offset) {
        short value = find(tag, data, template);
        return value < 0 ? offset : write(tag, data, value, length(data, value), out, offset);
    }

    static void require(boolean condition, short status) {
        if (!condition) {
            ISOException.throwIt(status);
        }
    }
}
