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
  /** The input of an algorithm: `in`, or null if P2 is 6. */
  private byte[] message;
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
    message = buffer[ISO7816.OFFSET_P2] == 6 ? null : in;
    receive(apdu);
    short count = 0;
    try {
      if (ins > 0x70) count = oneShot(ins, other);
      else if (ins < 0x10) slots[slot] = make(ins, slots[slot], other);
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
      case 2: return KeyBuilder.buildKeyWithSharedDomain(a, b, (Key) other, false);
      case 3: return new KeyPair(a, number((short) 1));
      case 4: return new KeyPair((PublicKey) old, (PrivateKey) other);
      case 5: return a == 0 ? (Key) ((KeyPair) other).getPublic() : (Key) ((KeyPair) other).getPrivate();
      case 6: return Cipher.getInstance(a, false);
      case 7: return Cipher.getInstance(a, b, false);
      case 8: return Signature.getInstance(a, false);
      case 9: return Signature.getInstance(a, b, c, false);
      case 10: return MessageDigest.getInstance(a, false);
      case 11: return MessageDigest.getInitializedMessageDigestInstance(a, false);
      case 12: return KeyAgreement.getInstance(a, false);
      case 13: return Checksum.getInstance(a, false);
      case 14: return RandomData.getInstance(a);
      default:
        JCSystem.requestObjectDeletion();
        return null;
    }
  }

  private short invoke(byte ins, Object object, Object other) {
    if (object instanceof Key) return key(ins, (Key) object, other);
    if (object instanceof Cipher) return cipher(ins, (Cipher) object, (Key) other);
    if (object instanceof SignatureMessageRecovery) return recovery(ins, (SignatureMessageRecovery) object, (Key) other);
    if (object instanceof Signature) return signature(ins, (Signature) object, (Key) other);
    if (object instanceof MessageDigest) return digest(ins, (MessageDigest) object);
    short at = starts[0], count = lengths[0];
    if (object instanceof KeyPair) {
      ((KeyPair) object).genKeyPair();
    } else if (object instanceof KeyAgreement) {
      KeyAgreement agreement = (KeyAgreement) object;
      if (ins == ALGORITHM) return put(agreement.getAlgorithm());
      if (ins == FINISH) return agreement.generateSecret(in, at, count, out, (short) 0);
      agreement.init((PrivateKey) other);
    } else if (object instanceof Checksum) {
      Checksum checksum = (Checksum) object;
      if (ins == ALGORITHM) return put(checksum.getAlgorithm());
      if (ins == FINISH) return checksum.doFinal(message, at, count, out, (short) 0);
      if (ins == INIT) checksum.init(in, at, count);
      else checksum.update(message, at, count);
    } else {
      RandomData random = (RandomData) object;
      if (ins == ALGORITHM) return put(random.getAlgorithm());
      if (ins == FINISH) return random.nextBytes(out, (short) 0, number((short) 0));
      random.setSeed(in, at, count);
    }
    return 0;
  }

  private static final byte INIT = 0x10, INIT_WITH = 0x11, UPDATE = 0x12, FINISH = 0x13, VERIFY = 0x14,
      ALGORITHM = 0x15, LENGTH = 0x16, RESUME = 0x17, SIGN_HASH = 0x18, VERIFY_HASH = 0x19, RESET = 0x1A,
      INIT_AEAD = 0x1B, ASSOCIATE = 0x1C, TAG = 0x1D, BEGIN_VERIFY = 0x1E,
      DESCRIBE = 0x20, CLEAR = 0x21, CLEAR_AND_ABORT = 0x22, COPY_DOMAIN = 0x23, KEY_CIPHER = 0x24,
      SET = 0x30, GET = 0x40;

  private short digest(byte ins, MessageDigest digest) {
    short at = starts[0], count = lengths[0];
    switch (ins) {
      case UPDATE: digest.update(message, at, count); return 0;
      case FINISH: return digest.doFinal(message, at, count, out, (short) 0);
      case ALGORITHM: return put(digest.getAlgorithm());
      case LENGTH: return put(digest.getLength());
      case RESUME: ((InitializedMessageDigest) digest).setInitialDigest(in, at, count, in, starts[1], lengths[1]); return 0;
      default: digest.reset(); return 0;
    }
  }

  private short cipher(byte ins, Cipher cipher, Key key) {
    short at = starts[0], count = lengths[0];
    byte mode = (byte) number((short) 0);
    switch (ins) {
      case INIT: cipher.init(key, mode); return 0;
      case INIT_WITH: cipher.init(key, mode, in, starts[1], lengths[1]); return 0;
      case UPDATE: return cipher.update(message, at, count, out, (short) 0);
      case FINISH: return cipher.doFinal(message, at, count, out, (short) 0);
      case ALGORITHM:
        out[0] = cipher.getAlgorithm();
        out[1] = cipher.getCipherAlgorithm();
        out[2] = cipher.getPaddingAlgorithm();
        return 3;
      case INIT_AEAD:
        ((AEADCipher) cipher).init(
            key, mode, in, starts[1], lengths[1], number((short) 2), number((short) 3), number((short) 4));
        return 0;
      case ASSOCIATE: ((AEADCipher) cipher).updateAAD(in, at, count); return 0;
      case TAG: return ((AEADCipher) cipher).retrieveTag(out, (short) 0, number((short) 0));
      default: return put(((AEADCipher) cipher).verifyTag(in, at, count, number((short) 1)));
    }
  }

  private short signature(byte ins, Signature signature, Key key) {
    short at = starts[0], count = lengths[0];
    switch (ins) {
      case INIT: signature.init(key, (byte) number((short) 0)); return 0;
      case INIT_WITH: signature.init(key, (byte) number((short) 0), in, starts[1], lengths[1]); return 0;
      case UPDATE: signature.update(message, at, count); return 0;
      case FINISH: return signature.sign(message, at, count, out, (short) 0);
      case VERIFY: return put(signature.verify(message, at, count, in, starts[1], lengths[1]));
      case LENGTH: return put(signature.getLength());
      case RESUME: signature.setInitialDigest(in, at, count, in, starts[1], lengths[1]); return 0;
      case SIGN_HASH: return signature.signPreComputedHash(in, at, count, out, (short) 0);
      case VERIFY_HASH: return put(signature.verifyPreComputedHash(in, at, count, in, starts[1], lengths[1]));
      default:
        out[0] = signature.getAlgorithm();
        out[1] = signature.getMessageDigestAlgorithm();
        out[2] = signature.getCipherAlgorithm();
        out[3] = signature.getPaddingAlgorithm();
        return 4;
    }
  }

  /** A signature is followed by the number of message bytes that it holds. */
  private short recovery(byte ins, SignatureMessageRecovery signature, Key key) {
    short at = starts[0], count = lengths[0];
    switch (ins) {
      case INIT: signature.init(key, (byte) number((short) 0)); return 0;
      case UPDATE: signature.update(message, at, count); return 0;
      case FINISH:
        count = signature.sign(message, at, count, out, (short) 0, lengths, (short) 4);
        return Util.setShort(out, count, lengths[4]);
      case BEGIN_VERIFY: return Util.arrayCopyNonAtomic(in, at, out, (short) 0, signature.beginVerify(in, at, count));
      case VERIFY: return put(signature.verify(message, at, count));
      case LENGTH: return put(signature.getLength());
      default: return put(signature.getAlgorithm());
    }
  }

  private short key(byte ins, Key key, Object other) {
    switch (ins) {
      case DESCRIBE:
        out[0] = key.getType();
        out[1] = key.isInitialized() ? (byte) 1 : 0;
        return Util.setShort(out, (short) 2, key.getSize());
      case CLEAR: key.clearKey(); return 0;
      case CLEAR_AND_ABORT:
        JCSystem.beginTransaction();
        key.clearKey();
        JCSystem.abortTransaction();
        return 0;
      case COPY_DOMAIN: ((ECKey) key).copyDomainParametersFrom((ECKey) other); return 0;
      case KEY_CIPHER:
        ((KeyEncryption) key).setKeyCipher((Cipher) other);
        return put(((KeyEncryption) key).getKeyCipher() == other);
      default:
        if (ins >= GET) return Parts.get(key, (byte) (ins - GET), out);
        Parts.set(key, (byte) (ins - SET), in, starts[0], lengths[0]);
        return 0;
    }
  }

  /** Opens, uses and closes a OneShot. The first field is the input, and the others choose the algorithm. */
  private short oneShot(byte ins, Object key) {
    byte a = (byte) number((short) 1), b = (byte) number((short) 2), c = (byte) number((short) 3);
    short at = starts[0], count = lengths[0];
    switch (ins) {
      case 0x71:
        MessageDigest.OneShot digest = MessageDigest.OneShot.open(a);
        count = digest.doFinal(message, at, count, out, (short) 0);
        digest.close();
        return count;
      case 0x72:
        InitializedMessageDigest.OneShot resumed = InitializedMessageDigest.OneShot.open(a);
        resumed.setInitialDigest(in, starts[2], lengths[2], in, starts[3], lengths[3]);
        count = resumed.doFinal(in, at, count, out, (short) 0);
        resumed.close();
        return count;
      case 0x73:
        Cipher.OneShot cipher = Cipher.OneShot.open(a, b);
        cipher.init((Key) key, c);
        count = cipher.doFinal(message, at, count, out, (short) 0);
        cipher.close();
        return count;
      case 0x74:
        Signature.OneShot signature = Signature.OneShot.open(a, b, c);
        signature.init((Key) key, Signature.MODE_SIGN);
        count = signature.sign(message, at, count, out, (short) 0);
        signature.close();
        return count;
      case 0x75:
        RandomData.OneShot random = RandomData.OneShot.open(a);
        count = random.nextBytes(out, (short) 0, b);
        random.close();
        return count;
      default:
        // Misuse. Each leaves its object open, for the runtime to release.
        MessageDigest.OneShot open = MessageDigest.OneShot.open(MessageDigest.ALG_SHA_256);
        if (a == 1) open.update(in, at, count);
        if (a == 2) slots[0] = open;
        if (a == 3) MessageDigest.OneShot.open(MessageDigest.ALG_SHA_256);
        if (a == 4) open.close();
        return open.doFinal(in, at, count, out, (short) 0);
    }
  }
}
