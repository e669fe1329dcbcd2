package seshell.badge;

/** Room for one certificate, even from an RSA-4096 authority. */
final class Certificate {
    static final short CAPACITY = 896;

    final byte[] bytes = new byte[CAPACITY];
    short length;
}
