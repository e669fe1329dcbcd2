package test.heir;

import javacard.framework.*;
import javacard.security.*;
import org.globalplatform.upgrade.*;

/** Keeper's next version, with other fields. It answers as Keeper does, and adds what the upgrade told it. */
public class Heir extends Applet implements OnUpgradeListener {
  private static final byte CONSOLIDATE_THROWS = 3;
  private static final byte RESTORE_THROWS = 4;
  private static final byte[] KEEPER = {(byte) 0xF0, 0x53, 0x45, 0x53, 0x54, 0x60, 0x00};

  private OwnerPIN pin;
  private AESKey key;
  private byte[] array;
  private short previousVersion;
  private byte consolidations;
  private short number;
  private byte fault;

  public static void install(byte[] parameters, short offset, byte length) {
    new Heir().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    buffer[0] = 2;
    Util.setShort(buffer, (short) 1, number);
    Util.arrayCopyNonAtomic(array, (short) 0, buffer, (short) 3, (short) 2);
    buffer[5] = pin.getTriesRemaining();
    key.getKey(buffer, (short) 6);
    Util.setShort(buffer, (short) 8, previousVersion);
    buffer[10] = consolidations;
    apdu.setOutgoingAndSend((short) 0, (short) 11);
  }

  public Element onSave() { return null; }

  public void onCleanup() {}

  public void onRestore(Element root) {
    if (!UpgradeManager.checkPreviousPackageAID(KEEPER, (short) 0, (byte) KEEPER.length)) return;
    previousVersion = UpgradeManager.getPreviousPackageVersion();
    root.initRead();
    fault = root.readByte();
    number = root.readShort();
    array = (byte[]) root.readObject();
    MappedElement secrets = (MappedElement) root.readObject();
    if (secrets.getMappedObject() != null) return;
    secrets.initRead();
    key = (AESKey) secrets.readObject();
    pin = (OwnerPIN) secrets.readObject();
    if (fault == RESTORE_THROWS) {
      key.clearKey();
      ISOException.throwIt(ISO7816.SW_WRONG_DATA);
    }
  }

  public void onConsolidate() {
    consolidations++;
    if (fault == CONSOLIDATE_THROWS) ISOException.throwIt(ISO7816.SW_WRONG_DATA);
  }
}
