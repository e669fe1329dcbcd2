package test.probe;

import javacard.framework.*;
import javacard.security.*;
import javacardx.crypto.Cipher;

/** Runs the cryptographic API on the data at offset 5 of a buffer, and leaves the result at offset 0. */
class Algorithms {
  private static final short DATA = 5;

  private final AESKey key = (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES, (short) 128, false);
  private final AESKey transientKey =
      (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES_TRANSIENT_DESELECT, (short) 128, false);
  private final KeyPair pair = new KeyPair(KeyPair.ALG_EC_FP, (short) 256);

  short run(byte[] buffer, byte action, short length) {
    byte p2 = buffer[ISO7816.OFFSET_P2];
    ECPublicKey publicKey = (ECPublicKey) pair.getPublic();
    ECPrivateKey privateKey = (ECPrivateKey) pair.getPrivate();
    switch (action) {
      case 0:
        MessageDigest digest = MessageDigest.getInstance(p2, false);
        digest.update(buffer, DATA, (short) 1);
        return digest.doFinal(buffer, (short) (DATA + 1), (short) (length - 1), buffer, (short) 0);
      case 1:
        key.setKey(buffer, DATA);
        transientKey.setKey(buffer, DATA);
        return 0;
      case 2: return crypt(buffer, p2, length, key, Cipher.MODE_ENCRYPT);
      case 3: return crypt(buffer, p2, length, transientKey, Cipher.MODE_DECRYPT);
      case 4:
        JCSystem.beginTransaction();
        key.clearKey();
        JCSystem.abortTransaction();
        return key.getKey(buffer, (short) 0);
      case 5:
        pair.genKeyPair();
        return publicKey.getW(buffer, (short) 0);
      case 6:
        Signature signer = Signature.getInstance(p2, false);
        signer.init(privateKey, Signature.MODE_SIGN);
        signer.update(buffer, DATA, (short) 1);
        return signer.sign(buffer, (short) (DATA + 1), (short) (length - 1), buffer, (short) 0);
      case 7:
        // The data is a message of P2 bytes, and its signature.
        Signature verifier = Signature.getInstance(Signature.ALG_ECDSA_SHA_256, false);
        verifier.init(publicKey, Signature.MODE_VERIFY);
        buffer[0] = verifier.verify(buffer, DATA, p2, buffer, (short) (DATA + p2), (short) (length - p2)) ? (byte) 1 : 0;
        return 1;
      case 8:
        KeyAgreement agreement = KeyAgreement.getInstance(KeyAgreement.ALG_EC_SVDP_DH_PLAIN, false);
        agreement.init(privateKey);
        return agreement.generateSecret(buffer, DATA, length, buffer, (short) 0);
      case 9: publicKey.setW(buffer, DATA, length); return 0;
      case 10: privateKey.setS(buffer, DATA, length); return privateKey.getS(buffer, (short) 0);
      case 11: privateKey.setB(buffer, DATA, length); return 0;
      case 12:
        RandomData.getInstance(RandomData.ALG_SECURE_RANDOM).generateData(buffer, (short) 0, p2);
        return p2;
      default:
        ((RSAPublicKey) KeyBuilder.buildKey(KeyBuilder.TYPE_RSA_PUBLIC, (short) 2048, false)).getModulus(buffer, DATA);
        return 0;
    }
  }

  /** Under CBC the data starts with the IV. The input goes in as 17 bytes and then the rest. */
  private static short crypt(byte[] buffer, byte algorithm, short length, Key key, byte mode) {
    Cipher cipher = Cipher.getInstance(algorithm, false);
    short start = DATA;
    if (algorithm == Cipher.ALG_AES_BLOCK_128_CBC_NOPAD) {
      cipher.init(key, mode, buffer, DATA, (short) 16);
      start += 16;
    } else {
      cipher.init(key, mode);
    }
    short count = cipher.update(buffer, start, (short) 17, buffer, (short) 0);
    start += 17;
    return (short) (count + cipher.doFinal(buffer, start, (short) (DATA + length - start), buffer, count));
  }
}
