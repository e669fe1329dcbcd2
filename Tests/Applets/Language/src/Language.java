package test.language;

import javacard.framework.*;

/** Answers with Cases.run(P1, a, b), for two ints in the command's data. */
public class Language extends Applet {
  public static void install(byte[] parameters, short offset, byte length) {
    new Language().register();
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    apdu.setIncomingAndReceive();
    int result = Cases.run(buffer[ISO7816.OFFSET_P1], getInt(buffer, (short) 5), getInt(buffer, (short) 9));
    Util.setShort(buffer, (short) 0, (short) (result >> 16));
    apdu.setOutgoingAndSend((short) 0, Util.setShort(buffer, (short) 2, (short) result));
  }

  private static int getInt(byte[] buffer, short offset) {
    return Util.getShort(buffer, offset) << 16 | Util.getShort(buffer, (short) (offset + 2)) & 0xFFFF;
  }
}
