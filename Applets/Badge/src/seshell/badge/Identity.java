package seshell.badge;

import javacard.security.AESKey;
import javacard.security.ECPrivateKey;
import javacard.security.ECPublicKey;
import javacard.security.KeyBuilder;
import javacard.security.KeyPair;

/** What one key exchange leaves on the card: its key pair, the credential key and the certificate. */
final class Identity {
    final ECPublicKey publicKey;
    final ECPrivateKey privateKey;
    final KeyPair pair;
    final AESKey credentialKey;
    Certificate certificate;

    Identity() {
        publicKey = (ECPublicKey) KeyBuilder.buildKey(KeyBuilder.TYPE_EC_FP_PUBLIC, KeyBuilder.LENGTH_EC_FP_256, false);
        privateKey = (ECPrivateKey) KeyBuilder.buildKey(KeyBuilder.TYPE_EC_FP_PRIVATE, KeyBuilder.LENGTH_EC_FP_256, false);
        P256.apply(publicKey);
        P256.apply(privateKey);
        pair = new KeyPair(publicKey, privateKey);
        credentialKey = (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES, KeyBuilder.LENGTH_AES_128, false);
    }
}
