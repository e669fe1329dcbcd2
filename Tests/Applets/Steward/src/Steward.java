package test.steward;

import javacard.framework.*;
import org.globalplatform.*;

/**
 * Lets a host call org.globalplatform. A number is answered as two bytes, and a SecurityException as 6F60.
 *
 * Install parameters become the global PIN, in ASCII and with three tries. Each instance also offers a service,
 * whose interface is the global PIN. A client that asks for parameter 1 is called back. With CLA 90 a call runs
 * in a transaction that is aborted, and with A0 in one that is committed.
 */
public class Steward extends Applet implements GlobalService {
  private static final short DATA = ISO7816.OFFSET_CDATA;

  private final CVM pin = GPSystem.getCVM(GPSystem.CVM_GLOBAL_PIN);
  private final byte[] own = new byte[4];
  private GPRegistryEntry entry;
  private short served;

  public static void install(byte[] parameters, short offset, byte length) {
    Steward applet = new Steward();
    applet.register(parameters, (short) (offset + 1), parameters[offset]);
    applet.entry = GPSystem.getRegistryEntry(null);
    offset += (short) (parameters[offset] + 1);
    offset += (short) (parameters[offset] + 1);
    if (parameters[offset] == 0) return;
    applet.pin.setTryLimit((byte) 3);
    applet.pin.update(parameters, (short) (offset + 1), parameters[offset], CVM.FORMAT_ASCII);
  }

  public Shareable getShareableInterfaceObject(AID client, byte parameter) {
    if (parameter == 1) {
      GlobalService caller = (GlobalService) JCSystem.getAppletShareableInterfaceObject(client, (byte) 0);
      caller.getServiceInterface(entry, (short) 0x1234, null, (short) 0, (short) 0);
    }
    return parameter == GPSystem.GLOBAL_SERVICE_IDENTIFIER ? this : null;
  }

  public Shareable getServiceInterface(GPRegistryEntry client, short name, byte[] buffer, short offset, short length) {
    served = client.isPrivileged(GPRegistryEntry.PRIVILEGE_GLOBAL_SERVICE) ? 0 : name;
    return pin;
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    short length = apdu.setIncomingAndReceive();
    boolean aborts = buffer[ISO7816.OFFSET_CLA] == (byte) 0x90;
    boolean commits = buffer[ISO7816.OFFSET_CLA] == (byte) 0xA0;
    try {
      if (aborts || commits) JCSystem.beginTransaction();
      length = run(buffer, buffer[ISO7816.OFFSET_P1], buffer[ISO7816.OFFSET_P2], length);
      if (aborts) JCSystem.abortTransaction();
      if (commits) JCSystem.commitTransaction();
      apdu.setOutgoingAndSend((short) 0, length);
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F60);
    }
  }

  private short run(byte[] buffer, byte p1, byte p2, short length) {
    short name = Util.makeShort(p1, p2);
    switch (buffer[ISO7816.OFFSET_INS]) {
      case 0x10:
        buffer[0] = (byte) (flag(pin.isActive()) | flag(pin.isSubmitted()) << 1 | flag(pin.isVerified()) << 2
            | flag(pin.isBlocked()) << 3);
        buffer[1] = pin.getTriesRemaining();
        return 2;
      case 0x12: return put(buffer, pin.update(buffer, DATA, (byte) length, p1));
      case 0x14:
        JCSystem.beginTransaction();
        short result = pin.verify(p2 == 0 ? buffer : own, p2 == 0 ? DATA : 0, (byte) length, p1);
        JCSystem.abortTransaction();
        return Util.setShort(buffer, (short) 0, result);
      case 0x16:
        return put(buffer, p1 == 0 ? pin.resetState() : p1 == 1 ? pin.blockState()
            : p1 == 2 ? pin.resetAndUnblockState() : pin.setTryLimit(p2));
      case 0x18: return put(buffer, GPSystem.getCVM(p1) == pin);
      case 0x20:
        GPRegistryEntry found = GPSystem.getRegistryEntry(aid(buffer, length));
        if (found == null) ISOException.throwIt(ISO7816.SW_FILE_NOT_FOUND);
        boolean isSame = found == entry;
        entry = found;
        return put(buffer, isSame);
      case 0x22:
        buffer[0] = entry.getState();
        length = entry.getPrivileges(buffer, (short) 1);
        return (short) (length + entry.getAID().getBytes(buffer, length));
      case 0x24: return put(buffer, length == 0 ? entry.isPrivileged(p1) : entry.isAssociated(aid(buffer, length)));
      case 0x26: return put(buffer, entry.setState(p1));
      case 0x2A:
        served = name;
        boolean isSet = GPSystem.setCardContentState(p1);
        // A try that is spent between two changes to the registry.
        if (length > 0) pin.verify(buffer, DATA, (byte) length, CVM.FORMAT_ASCII);
        return put(buffer, isSet && (p2 == 0 || GPSystem.setCardContentState(p2)));
      case 0x28: return put(buffer, p1 == 0 ? GPSystem.lockCard() : GPSystem.terminateCard());
      case 0x2C: return put(buffer, GPSystem.setATRHistBytes(buffer, DATA, (byte) length));
      case 0x30: entry.registerService(name); return 0;
      case 0x32: entry.deregisterService(name); return 0;
      case 0x34:
        GlobalService service = GPSystem.getService(aid(buffer, length), name);
        return put(buffer, service != null && service.getServiceInterface(entry, name, null, name, name) == pin);
      case 0x36: return Util.setShort(buffer, (short) 0, served);
      case 0x40:
        SecureChannel channel = GPSystem.getSecureChannel();
        channel.unwrap(buffer, (short) 0, (short) (DATA + length));
        ((SecureChannelx) channel).setSecurityLevel(p1);
        buffer[0] = channel.getSecurityLevel();
        return 1;
      default:
        return ((SecureChannelx2) GPSystem.getSecureChannel())
            .processSecurity(buffer, (short) 0, (short) (DATA + length), (short) 0);
    }
  }

  private static AID aid(byte[] buffer, short length) { return length == 0 ? null : new AID(buffer, DATA, (byte) length); }

  private static short flag(boolean isSet) { return isSet ? (short) 1 : 0; }

  private static short put(byte[] buffer, boolean value) { return Util.setShort(buffer, (short) 0, flag(value)); }
}
