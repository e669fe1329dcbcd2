package test.toolbox;

import javacard.framework.Util;
import javacard.security.*;

/**
 * Sets and gets the parts of a key by number.
 *
 * RSA has the modulus and the exponent, or P, Q, DP1, DQ1 and PQ. EC has its value, and then
 * the field, A, B, G, R and K.
 */
class Parts {
  static void set(Key key, byte part, byte[] in, short at, short count) {
    if (key instanceof AESKey) ((AESKey) key).setKey(in, at);
    else if (key instanceof DESKey) ((DESKey) key).setKey(in, at);
    else if (key instanceof HMACKey) ((HMACKey) key).setKey(in, at, count);
    else if (key instanceof RSAPublicKey) {
      if (part == 0) ((RSAPublicKey) key).setModulus(in, at, count);
      else ((RSAPublicKey) key).setExponent(in, at, count);
    } else if (key instanceof RSAPrivateKey) {
      if (part == 0) ((RSAPrivateKey) key).setModulus(in, at, count);
      else ((RSAPrivateKey) key).setExponent(in, at, count);
    } else if (key instanceof RSAPrivateCrtKey) {
      RSAPrivateCrtKey crt = (RSAPrivateCrtKey) key;
      switch (part) {
        case 0: crt.setP(in, at, count); break;
        case 1: crt.setQ(in, at, count); break;
        case 2: crt.setDP1(in, at, count); break;
        case 3: crt.setDQ1(in, at, count); break;
        default: crt.setPQ(in, at, count);
      }
    } else if (part == 0) {
      if (key instanceof ECPublicKey) ((ECPublicKey) key).setW(in, at, count);
      else ((ECPrivateKey) key).setS(in, at, count);
    } else {
      ECKey curve = (ECKey) key;
      switch (part) {
        case 1: curve.setFieldFP(in, at, count); break;
        case 2: curve.setA(in, at, count); break;
        case 3: curve.setB(in, at, count); break;
        case 4: curve.setG(in, at, count); break;
        case 5: curve.setR(in, at, count); break;
        case 6: curve.setK(Util.getShort(in, at)); break;
        default: curve.setFieldF2M(Util.getShort(in, at));
      }
    }
  }

  static short get(Key key, byte part, byte[] out) {
    short at = 0;
    if (key instanceof AESKey) return ((AESKey) key).getKey(out, at);
    if (key instanceof DESKey) return ((DESKey) key).getKey(out, at);
    if (key instanceof HMACKey) return (short) (((HMACKey) key).getKey(out, at) & 0xFF);
    if (key instanceof RSAPublicKey) {
      return part == 0 ? ((RSAPublicKey) key).getModulus(out, at) : ((RSAPublicKey) key).getExponent(out, at);
    }
    if (key instanceof RSAPrivateKey) {
      return part == 0 ? ((RSAPrivateKey) key).getModulus(out, at) : ((RSAPrivateKey) key).getExponent(out, at);
    }
    if (key instanceof RSAPrivateCrtKey) {
      RSAPrivateCrtKey crt = (RSAPrivateCrtKey) key;
      switch (part) {
        case 0: return crt.getP(out, at);
        case 1: return crt.getQ(out, at);
        case 2: return crt.getDP1(out, at);
        case 3: return crt.getDQ1(out, at);
        default: return crt.getPQ(out, at);
      }
    }
    if (part == 0) {
      return key instanceof ECPublicKey ? ((ECPublicKey) key).getW(out, at) : ((ECPrivateKey) key).getS(out, at);
    }
    ECKey curve = (ECKey) key;
    switch (part) {
      case 1: return curve.getField(out, at);
      case 2: return curve.getA(out, at);
      case 3: return curve.getB(out, at);
      case 4: return curve.getG(out, at);
      case 5: return curve.getR(out, at);
      default: return Util.setShort(out, at, curve.getK());
    }
  }
}
