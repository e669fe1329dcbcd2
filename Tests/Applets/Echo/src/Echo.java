package test.echo;

import javacard.framework.*;

/** The smallest useful applet: it answers with the data that it was sent, or with a constant. */
public class Echo extends Applet {
  public static void install(byte[] parameters, short offset, byte length) {
    new Echo().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    switch (buffer[ISO7816.OFFSET_INS]) {
      case 0x10:
        apdu.setOutgoingAndSend(ISO7816.OFFSET_CDATA, apdu.setIncomingAndReceive());
        return;
      case 0x12:
        apdu.setOutgoingAndSend((short) 0, Util.setShort(buffer, (short) 0, (short) 0x1234));
        return;
      default:
        ISOException.throwIt(ISO7816.SW_INS_NOT_SUPPORTED);
    }
  }
}
