package test.rules;

import javacard.framework.Shareable;

/** What Rules offers through the firewall. */
public interface Door extends Shareable {
  /** Does one thing in the server's context with something of the caller's. */
  short act(byte action, Object argument);
  /** One of the server's objects. */
  Object leak(byte which);
}
