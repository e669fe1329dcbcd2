package test.keeper;

import javacard.framework.*;
import javacard.security.*;
import org.globalplatform.GPSystem;
import org.globalplatform.upgrade.*;

/**
 * Keeps numbers, an array, a key and a PIN across an upgrade. Heir is its next version.
 *
 * <p>INS 00 reads them. INS 02 sets them from P1, and takes from P2 what is to go wrong. INS 04 tries an element.
 */
public class Keeper extends Applet implements OnUpgradeListener, AppletEvent {
  private static final byte SAVE_THROWS = 1;
  private static final byte SAVES_ITSELF = 2;
  private static final byte CLEANUP_THROWS = 3;

  private byte fault;
  private short number;
  private byte[] array;
  private AESKey key;
  private OwnerPIN pin;

  public static void install(byte[] parameters, short offset, byte length) {
    Keeper keeper = new Keeper();
    if (!UpgradeManager.isUpgrading()) {
      keeper.array = new byte[2];
      keeper.key = (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES, KeyBuilder.LENGTH_AES_128, false);
      keeper.pin = new OwnerPIN((byte) 5, (byte) 4);
    }
    keeper.register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    byte[] buffer = apdu.getBuffer();
    switch (buffer[ISO7816.OFFSET_INS]) {
      case 0:
        buffer[0] = 1;
        Util.setShort(buffer, (short) 1, number);
        Util.arrayCopyNonAtomic(array, (short) 0, buffer, (short) 3, (short) 2);
        buffer[5] = pin.getTriesRemaining();
        key.getKey(buffer, (short) 6);
        apdu.setOutgoingAndSend((short) 0, (short) 8);
        break;
      case 2:
        fault = buffer[ISO7816.OFFSET_P2];
        Util.arrayFillNonAtomic(buffer, (short) 0, (short) 16, buffer[ISO7816.OFFSET_P1]);
        number = Util.getShort(buffer, (short) 0);
        Util.arrayCopy(buffer, (short) 0, array, (short) 0, (short) 2);
        key.setKey(buffer, (short) 0);
        pin.update(buffer, (short) 0, (byte) 4);
        pin.check(buffer, (short) 0, (byte) 3);
        GPSystem.setCardContentState((byte) 0x1F);
        break;
      default:
        apdu.setOutgoingAndSend((short) 0, tryElement(buffer));
    }
  }

  /** Writes one byte for each thing that it finds. */
  private short tryElement(byte[] out) {
    short at = 0;
    Element element = UpgradeManager.createElement(Element.TYPE_SIMPLE, (short) 5, (short) 1);
    element.write(true).write((short) -2);
    out[at++] = (byte) element.canWriteByte();
    out[at++] = (byte) element.canWriteShort();
    out[at++] = (byte) element.canWriteObject();
    try { element.write(out); } catch (SecurityException e) { out[at++] = (byte) 0xE1; }
    element.write((byte) -3).write(UpgradeManager.nonNullReference());
    try { element.write((short) 0); } catch (ArrayIndexOutOfBoundsException e) { out[at++] = (byte) 0xE2; }
    try { element.write(array); } catch (ArrayIndexOutOfBoundsException e) { out[at++] = (byte) 0xE3; }
    out[at++] = (byte) element.canReadBoolean();
    out[at++] = (byte) element.canReadShort();
    out[at++] = flag(element.readBoolean() && element.readShort() == -2 && element.readByte() == -3);
    out[at++] = flag(element.readObject() != null);
    try { element.readByte(); } catch (ArrayIndexOutOfBoundsException e) { out[at++] = (byte) 0xE4; }
    try { element.readObject(); } catch (ArrayIndexOutOfBoundsException e) { out[at++] = (byte) 0xE5; }
    element.initRead();
    out[at++] = (byte) element.canReadObject();
    out[at++] = flag(element instanceof MappedElement);
    out[at++] = flag(UpgradeManager.isUpgrading());
    try {
      UpgradeManager.createElement((byte) 3, (short) 0, (short) 0);
    } catch (SystemException e) {
      out[at++] = (byte) e.getReason();
    }
    try { UpgradeManager.getPreviousPackageVersion(); } catch (SystemException e) { out[at++] = (byte) e.getReason(); }
    return at;
  }

  private static byte flag(boolean value) { return value ? (byte) 1 : (byte) 0; }

  public Element onSave() {
    if (fault == SAVE_THROWS) {
      number = 0;
      ISOException.throwIt(ISO7816.SW_WRONG_DATA);
    }
    // The secrets go in an element that stands for this object, and is found again through it.
    MappedElement secrets = (MappedElement) UpgradeManager.createElement(Element.TYPE_MAPPED, (short) 0, (short) 2);
    secrets.setMappedObject(this).write(key).write(pin);
    Element root = UpgradeManager.createElement(Element.TYPE_SIMPLE, (short) 3, (short) 3);
    root.write(fault).write(number).write(array).write(UpgradeManager.matchMappedElement(this));
    if (fault == SAVES_ITSELF) root.write(this);
    return root;
  }

  public void onCleanup() {
    number = 0;
    if (fault == CLEANUP_THROWS) ISOException.throwIt(ISO7816.SW_WRONG_DATA);
  }

  public void onRestore(Element root) {
    root.initRead();
    fault = root.readByte();
    number = root.readShort();
    array = (byte[]) root.readObject();
    Element secrets = (Element) root.readObject();
    secrets.initRead();
    key = (AESKey) secrets.readObject();
    pin = (OwnerPIN) secrets.readObject();
  }

  public void onConsolidate() {}

  /** An upgrade must not call this. */
  public void uninstall() { array[0] = 0; }
}
