package test.client;

import javacard.framework.*;
import test.library.*;

/** Uses a library, and Probe from the other side of the firewall. A SecurityException is answered as 6F50. */
public class Client extends Applet implements MultiSelectable {
  private static final byte[] SERVER = {(byte) 0xF0, 0x53, 0x45, 0x53, 0x54, 0x04, 0x00, 0x01};

  private Service kept;
  private byte sharedSelections;

  /** Its `hidden` has the same token as the library's, and must not override it. */
  private static class Fast extends Counter {
    short own = 1000;

    protected short increment() { return (short) (super.increment() * 10); }
    short hidden() { return own; }
  }

  public static void install(byte[] parameters, short offset, byte length) {
    new Client().register();
  }

  public boolean select(boolean isAlreadyActive) {
    sharedSelections++;
    return true;
  }

  public void deselect(boolean isStillActive) { sharedSelections--; }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    try {
      apdu.setOutgoingAndSend((short) 0, run(buffer, buffer[ISO7816.OFFSET_P1]));
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F50);
    }
  }

  private short run(byte[] buffer, byte action) {
    if (action == 0) {
      Fast fast = new Fast();
      fast.advance();
      return Util.setShort(buffer, (short) 0, (short) (Counter.twice(fast.value) + fast.hidden() + Counter.step));
    }
    if (action == 1) return Util.setShort(buffer, (short) 0, sharedSelections);
    AID aid = JCSystem.lookupAID(SERVER, (short) 0, (byte) SERVER.length);
    Service service = (Service) JCSystem.getAppletShareableInterfaceObject(aid, buffer[ISO7816.OFFSET_P2]);
    if (service == null) ISOException.throwIt(ISO7816.SW_FILE_NOT_FOUND);
    switch (action) {
      case 2: return Util.setShort(buffer, (short) 0, service.add((short) 5));
      case 3: return service.identify(buffer);
      case 4:
        try {
          service.fail((short) 0x1234);
        } catch (ISOException e) {
          // The handler runs in this applet's context again.
          return Util.setShort(buffer, JCSystem.getAID().getBytes(buffer, (short) 0), e.getReason());
        }
        return 0;
      case 5: kept = service; return 0;
      case 6: return ((byte[]) service.leak((byte) 0))[0];
      case 7: ((PIN) service.leak((byte) 1)).reset(); return 0;
      case 8: return service.leak((byte) 2).equals(this) ? (short) 1 : 0;
      case 9: return service.touchTransient();
      case 10: return service.identify(new byte[32]);
      default: return ((Applet) service).select() ? (short) 1 : 0;
    }
  }
}
