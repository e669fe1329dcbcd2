package test.peer;

import javacard.framework.*;
import test.library.Counter;
import test.rules.Door;

/**
 * Tries the firewall around Rules. It is neither multiselectable nor able to take extended APDUs. A
 * SecurityException is answered as 6F50, and a SystemException as 6F2x with its reason.
 */
public class Peer extends Applet {
  private static final byte[] SERVER = {(byte) 0xF0, 0x53, 0x45, 0x53, 0x54, 0x10, 0x00, 0x01};

  private Object held;

  public static void install(byte[] parameters, short offset, byte length) {
    new Peer().register();
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    try {
      short result = run(apdu, buffer[ISO7816.OFFSET_INS], buffer[ISO7816.OFFSET_P1], buffer[ISO7816.OFFSET_P2]);
      apdu.setOutgoingAndSend((short) 0, Util.setShort(buffer, (short) 0, result));
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F50);
    } catch (SystemException e) {
      ISOException.throwIt((short) (0x6F20 + e.getReason()));
    }
  }

  private short run(APDU apdu, byte topic, byte which, byte parameter) {
    AID server = JCSystem.lookupAID(SERVER, (short) 0, (byte) SERVER.length);
    if (topic == 0x00) return bit(JCSystem.isAppletActive(server));
    Door door = (Door) JCSystem.getAppletShareableInterfaceObject(server, parameter);
    if (door == null) return -1;
    if (topic == 0x02) return door.act(which, apdu.getBuffer());
    if (topic == 0x04) return door.act(which, SERVER);
    if (topic == 0x06) return door.act(which, apdu);
    switch (which) {
      case 0: return ((byte[]) door.leak((byte) 0))[0];
      case 1: return ((PIN) door.leak((byte) 1)).getTriesRemaining();
      case 2: return bit(((AID) door.leak((byte) 2)).equals(server));
      case 3: return ((Counter) door.leak((byte) 3)).value;
      case 4: return bit(door.leak((byte) 3).equals(this));
      case 5: return bit(door instanceof Applet);
      case 6: return bit(door instanceof Shareable);
      case 7: held = door.leak((byte) 0); return bit(held == door.leak((byte) 0));
      case 8: return bit(door.leak((byte) 0) instanceof byte[]);
      case 9:
        try {
          door.act((byte) 6, null);
        } catch (ISOException e) {
          return e.getReason();
        }
        return 0;
      default:
        // A transaction covers what the server writes too.
        JCSystem.beginTransaction();
        short inside = door.act((byte) 7, null);
        JCSystem.abortTransaction();
        return bit(inside == door.act((byte) 7, null));
    }
  }

  private static short bit(boolean value) { return value ? (short) 1 : (short) 0; }
}
