package test.large;

import javacard.framework.*;

/** A load file of 50 kB, for timing an install. It answers with the last entry of each table. */
public class Large extends Applet {
  public static void install(byte[] parameters, short offset, byte length) {
    new Large().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    buffer[0] = (byte) First.TABLE[(short) (First.TABLE.length - 1)];
    buffer[1] = (byte) Second.TABLE[(short) (Second.TABLE.length - 1)];
    apdu.setOutgoingAndSend((short) 0, (short) 2);
  }
}
