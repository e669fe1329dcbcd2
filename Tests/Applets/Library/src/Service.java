package test.library;

import javacard.framework.Shareable;

/** What Probe offers to other applets through the firewall. */
public interface Service extends Shareable {
  /** Adds to the server's total and returns it. */
  short add(short amount);
  /** Writes the caller's AID and then the server's, and returns the length. */
  short identify(byte[] buffer);
  /** One of the server's own objects, which the caller must be unable to use. */
  Object leak(byte which);
  /** Reads the server's CLEAR_ON_DESELECT memory. */
  byte touchTransient();
  void fail(short status);
}
