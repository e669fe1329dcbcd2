package test.toolbox;

import javacard.framework.*;
import javacard.security.*;
import javacardx.apdu.ExtendedLength;
import javacardx.crypto.*;

/**
 * Lets a host call the cryptographic API method by method.
 *
 * INS names the method, P1 the slot of its receiver or of a new object, and P2 the slot of an object that it takes.
 * The data is up to five fields, each after a two-byte length: byte arrays and numbers, in the method's order.
 * A CryptoException answers 6F4x, a SystemException 6F5x and a SecurityException 6F60.
 */
public class Toolbox extends Applet implements ExtendedLength {
  private final Object[] slots = new Object[8];
  private final byte[] in = new byte[1400];
  private final byte[] out = new byte[1400];
  private final short[] starts = new short[5];
  private final short[] lengths = new short[5];

  public static void install(byte[] parameters, short offset, byte length) {
    new Toolbox().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    byte ins = buffer[ISO7816.OFFSET_INS], slot = buffer[ISO7816.OFFSET_P1];
    Object other = slots[buffer[ISO7816.OFFSET_P2]];
    receive(apdu);
    short count = 0;
    try {
      if (ins < 0x10) slots[slot] = make(ins, slots[slot], other);
      else count = invoke(ins, slots[slot], other);
    } catch (CryptoException e) {
      ISOException.throwIt((short) (0x6F40 | e.getReason()));
    } catch (SystemException e) {
      ISOException.throwIt((short) (0x6F50 | e.getReason()));
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F60);
    }
    if (count == 0) return;
    apdu.setOutgoing();
    apdu.setOutgoingLength(count);
    apdu.sendBytesLong(out, (short) 0, count);
  }

  private void receive(APDU apdu) {
    short end = 0;
    for (short got = apdu.setIncomingAndReceive(); got > 0; got = apdu.receiveBytes(apdu.getOffsetCdata())) {
      end = Util.arrayCopyNonAtomic(apdu.getBuffer(), apdu.getOffsetCdata(), in, end, got);
    }
    for (short field = 0, at = 0; field < 5; field++) {
      lengths[field] = at < end ? Util.getShort(in, at) : 0;
      starts[field] = (short) (at + 2);
      at += (short) (2 + lengths[field]);
    }
  }

  private short number(short field) { return lengths[field] == 0 ? 0 : Util.getShort(in, starts[field]); }

  private short put(short value) { return Util.setShort(out, (short) 0, value); }

  private short put(boolean value) { return put(value ? (short) 1 : 0); }

  private Object make(byte ins, Object old, Object other) {
    byte a = (byte) number((short) 0), b = (byte) number((short) 1), c = (byte) number((short) 2);
    switch (ins) {
      case 0: return KeyBuilder.buildKey(a, number((short) 1), c != 0);
      case 1: return KeyBuilder.buildKey(a, b, number((short) 2), false);
      case 3: return new KeyPair(a, number((short) 1));
      case 4: return new KeyPair((PublicKey) old, (PrivateKey) other);
      case 5: return a == 0 ? (Key) ((KeyPair) other).getPublic() : (Key) ((KeyPair) other).getPrivate();
      case 6: return Cipher.getInstance(a, false);
      case 8: return Signature.getInstance(a, false);
      case 10: return MessageDigest.getInstance(a, false);
      case 12: return KeyAgreement.getInstance(a, false);
      case 14: return RandomData.getInstance(a);
      default:
        JCSystem.requestObjectDeletion();
        return null;
    }
  }

  private short invoke(byte ins, Object object, Object other) {
    if (object instanceof Key) return key(ins, (Key) object, other);
    if (object instanceof Cipher) return cipher(ins, (Cipher) object, (Key) other);
    return signature(ins, (Signature) object, (Key) other);
  }

  private static final byte INIT = 0x10, INIT_WITH = 0x11, UPDATE = 0x12, FINISH = 0x13, VERIFY = 0x14,
      ALGORITHM = 0x15, LENGTH = 0x16, RESUME = 0x17, SIGN_HASH = 0x18, VERIFY_HASH = 0x19, RESET = 0x1A,
      INIT_AEAD = 0x1B, ASSOCIATE = 0x1C, TAG = 0x1D, BEGIN_VERIFY = 0x1E,
      DESCRIBE = 0x20, CLEAR = 0x21, CLEAR_AND_ABORT = 0x22, COPY_DOMAIN = 0x23, KEY_CIPHER = 0x24,
      SET = 0x30, GET = 0x40;

  private short cipher(byte ins, Cipher cipher, Key key) {
    short at = starts[0], count = lengths[0];
    byte mode = (byte) number((short) 0);
    switch (ins) {
      case INIT: cipher.init(key, mode); return 0;
      case INIT_WITH: cipher.init(key, mode, in, starts[1], lengths[1]); return 0;
      case UPDATE: return cipher.update(in, at, count, out, (short) 0);
      case FINISH: return cipher.doFinal(in, at, count, out, (short) 0);
      default: return 0;
    }
  }

  private short signature(byte ins, Signature signature, Key key) {
    short at = starts[0], count = lengths[0];
    switch (ins) {
      case INIT: signature.init(key, (byte) number((short) 0)); return 0;
      case INIT_WITH: signature.init(key, (byte) number((short) 0), in, starts[1], lengths[1]); return 0;
      case UPDATE: signature.update(in, at, count); return 0;
      case FINISH: return signature.sign(in, at, count, out, (short) 0);
      case VERIFY: return put(signature.verify(in, at, count, in, starts[1], lengths[1]));
      case LENGTH: return put(signature.getLength());
      case SIGN_HASH: return signature.signPreComputedHash(in, at, count, out, (short) 0);
      case VERIFY_HASH: return put(signature.verifyPreComputedHash(in, at, count, in, starts[1], lengths[1]));
      default:
        out[0] = signature.getAlgorithm();
        return 1;
    }
  }

  private short key(byte ins, Key key, Object other) {
    ((DESKey) key).setKey(in, starts[0]);
    return 0;
  }
}
