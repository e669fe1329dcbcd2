package test.heir;

import javacard.framework.*;

/** Knows nothing of upgrades. It answers every command with its package's major version. */
public class Plain extends Applet {
  public static void install(byte[] parameters, short offset, byte length) {
    new Plain().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    apdu.getBuffer()[0] = 2;
    apdu.setOutgoingAndSend((short) 0, (short) 1);
  }
}
