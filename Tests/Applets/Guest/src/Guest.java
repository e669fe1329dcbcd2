package test.guest;

import javacard.framework.*;
import javacardx.apdu.ExtendedLength;
import org.globalplatform.*;

/**
 * Does its work outside `process`. While it is installed it calls Steward, which calls back. There, and when it is
 * selected or deselected, it drops an array and asks for its deletion.
 *
 * SELECT answers the free memory, INS 02 what Steward told it, 04 its Le, and 06 the class byte and the channel.
 * INS 08 answers the commit capacity, 0A the version, 0C what is left of that capacity after P1-P2 writes of a
 * short, and 0E the security level. It receives every command's data first, even that for its secure channel.
 */
public class Guest extends Applet implements GlobalService, Personalization, ExtendedLength {
  private static final byte[] STEWARD = {(byte) 0xF0, 0x53, 0x45, 0x53, 0x54, 0x53, 0x00, 0x01};

  private short told;

  public static void install(byte[] parameters, short offset, byte length) {
    new Guest().register();
    JCSystem.getAppletShareableInterfaceObject(JCSystem.lookupAID(STEWARD, (short) 0, (byte) 8), (byte) 1);
    litter();
  }

  public boolean select() {
    litter();
    return true;
  }

  public void deselect() { litter(); }

  public Shareable getShareableInterfaceObject(AID client, byte parameter) { return this; }

  public Shareable getServiceInterface(GPRegistryEntry client, short name, byte[] buffer, short offset, short length) {
    told = name;
    return null;
  }

  public void process(APDU apdu) {
    byte[] buffer = apdu.getBuffer();
    byte instruction = buffer[ISO7816.OFFSET_INS];
    apdu.setIncomingAndReceive();
    if (instruction == 0x50 || instruction == (byte) 0x82) {
      apdu.setOutgoingAndSend(ISO7816.OFFSET_CDATA, GPSystem.getSecureChannel().processSecurity(apdu));
      return;
    }
    short answer = apdu.setOutgoing();
    if (selectingApplet()) answer = JCSystem.getAvailableMemory(JCSystem.MEMORY_TYPE_PERSISTENT);
    if (instruction == 0x02) answer = told;
    if (instruction == 0x06) answer = Util.makeShort(buffer[ISO7816.OFFSET_CLA], APDU.getCLAChannel());
    if (instruction == 0x08) answer = JCSystem.getMaxCommitCapacity();
    if (instruction == 0x0A) answer = JCSystem.getVersion();
    if (instruction == 0x0C) answer = transact(Util.getShort(buffer, ISO7816.OFFSET_P1));
    if (instruction == 0x0E) answer = GPSystem.getSecureChannel().getSecurityLevel();
    apdu.setOutgoingLength(Util.setShort(buffer, (short) 0, answer));
    apdu.sendBytes((short) 0, (short) 2);
  }

  /** Has an answer ready, but leaves a transaction open. */
  public short processData(byte[] command, short offset, short length, byte[] output, short outputOffset) {
    JCSystem.beginTransaction();
    return 1;
  }

  private short transact(short writes) {
    JCSystem.beginTransaction();
    for (short i = 0; i < writes; i++) told = i;
    short left = JCSystem.getUnusedCommitCapacity();
    JCSystem.abortTransaction();
    return left;
  }

  private static void litter() {
    (new byte[1000])[0] = 1;
    JCSystem.requestObjectDeletion();
  }
}
