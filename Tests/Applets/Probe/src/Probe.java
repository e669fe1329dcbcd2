package test.probe;

import javacard.framework.*;
import javacardx.apdu.ExtendedLength;
import org.globalplatform.*;
import test.library.*;

/**
 * Shows the runtime to a test, one feature an instruction. An exception with a reason code is answered as
 * 6Fxy, where x tells the class and y is the reason.
 */
public class Probe extends Applet implements Service, Personalization, AppletEvent, ExtendedLength {
  private final byte[] onReset = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_RESET);
  private final byte[] onDeselect = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_DESELECT);
  private final byte[] stored = new byte[8];
  private final OwnerPIN pin = new OwnerPIN((byte) 3, (byte) 4);
  private final Algorithms algorithms = new Algorithms();
  private Object held;
  private short total;
  private boolean declines;

  /** The first parameter byte: 1 throws 6A81, 2 does not register, 3 exhausts memory, 4 registers another AID. */
  public static void install(byte[] parameters, short offset, byte length) {
    short own = (short) (offset + parameters[offset] + 1);
    own += (short) (parameters[own] + 1);
    byte mode = parameters[own] == 0 ? 0 : parameters[(short) (own + 1)];
    Probe probe = new Probe();
    if (mode != 0) Counter.step = 99;
    if (mode == 1) ISOException.throwIt(ISO7816.SW_FUNC_NOT_SUPPORTED);
    if (mode == 2) return;
    while (mode == 3) probe.held = new byte[30000];
    probe.register(parameters, (short) (offset + 1), mode == 4 ? 5 : parameters[offset]);
  }

  public boolean select() { return !declines; }

  public void uninstall() {
    if (total == 0x77) Counter.shared = null;
  }

  public void process(APDU apdu) {
    if (selectingApplet()) return;
    try {
      dispatch(apdu, apdu.getBuffer());
    } catch (APDUException e) {
      report((short) 0x6F10, e);
    } catch (SystemException e) {
      report((short) 0x6F20, e);
    } catch (TransactionException e) {
      report((short) 0x6F30, e);
    } catch (javacard.security.CryptoException e) {
      report((short) 0x6F40, e);
    } catch (SecurityException e) {
      ISOException.throwIt((short) 0x6F50);
    }
  }

  private static void report(short base, CardRuntimeException e) { ISOException.throwIt((short) (base + e.getReason())); }

  private void dispatch(APDU apdu, byte[] buffer) {
    byte p1 = buffer[ISO7816.OFFSET_P1];
    SecureChannel channel = GPSystem.getSecureChannel();
    short length = 0;
    switch (buffer[ISO7816.OFFSET_INS]) {
      case 0x10: onReset[0] = onDeselect[0] = stored[0] = p1; total = p1; break;
      case 0x12: length = state(buffer); break;
      case 0x14: transact(p1); break;
      case 0x16: allocate(p1, (short) (buffer[ISO7816.OFFSET_P2] * 256)); break;
      case 0x18: misuse(apdu, p1); break;
      case 0x1A: sum(apdu, buffer); return;
      case 0x1C: length = usePIN(buffer, p1, (byte) apdu.setIncomingAndReceive()); break;
      case 0x1E: length = algorithms.run(buffer, p1, apdu.setIncomingAndReceive()); break;
      case 0x20: buffer[0] = APDU.getProtocol(); length = 1; break;
      case 0x22: declines = true; break;
      case 0x24: Counter.shared = stored; break;
      case 0x26:
        buffer[0] = GPSystem.setCardContentState(p1) ? (byte) 1 : 0;
        buffer[1] = GPSystem.getCardContentState();
        buffer[2] = GPSystem.getCardState();
        length = 3;
        break;
      case 0x28: length = Util.setShort(buffer, (short) 0, ++total); break;
      case 0x2A: exchangeSecurely(apdu, buffer, channel); return;
      case 0x50: case (byte) 0x82:
        apdu.setOutgoingAndSend(ISO7816.OFFSET_CDATA, channel.processSecurity(apdu));
        return;
      default: ISOException.throwIt(ISO7816.SW_INS_NOT_SUPPORTED);
    }
    apdu.setOutgoingAndSend((short) 0, length);
  }

  private short state(byte[] buffer) {
    buffer[0] = onReset[0];
    buffer[1] = onDeselect[0];
    buffer[2] = stored[0];
    buffer[3] = (byte) total;
    return 4;
  }

  /** Writes 9 everywhere in a transaction, and ends it in the way that `how` picks. */
  private void transact(byte how) {
    if (how == 7) JCSystem.commitTransaction();
    JCSystem.beginTransaction();
    onReset[0] = onDeselect[0] = 9;
    total = 9;
    if (how == 4) Util.arrayFillNonAtomic(stored, (short) 0, (short) 1, (byte) 9);
    else Util.arrayCopy(onReset, (short) 0, stored, (short) 0, (short) 1);
    byte[] fresh = new byte[1];
    switch (how) {
      case 0: JCSystem.commitTransaction(); return;
      case 2: ISOException.throwIt(ISO7816.SW_DATA_INVALID);
      case 3: return;
      case 5: JCSystem.beginTransaction();
      case 6: while (true) total++;
      default: JCSystem.abortTransaction();
    }
    if (fresh != null) ISOException.throwIt(ISO7816.SW_UNKNOWN);
  }

  private void allocate(byte where, short size) {
    held = where == 0 ? new byte[size] : JCSystem.makeTransientByteArray(size, where);
    if (size == 0) JCSystem.requestObjectDeletion();
  }

  private void misuse(APDU apdu, byte how) {
    switch (how) {
      case 0: apdu.setIncomingAndReceive(); apdu.setIncomingAndReceive(); break;
      case 1: apdu.sendBytes((short) 0, (short) 1); break;
      case 2: apdu.setOutgoing(); apdu.setOutgoingLength((short) -1); break;
      case 3: apdu.setOutgoingAndSend((short) 260, (short) 2); break;
      case 4: apdu.setOutgoing(); apdu.setOutgoingLength((short) 1); apdu.sendBytes((short) 0, (short) 2); break;
      case 5: held = apdu; break;
      case 6: held = apdu.getBuffer(); break;
      case 7: try { ISOException.throwIt((short) 1); } catch (ISOException e) { held = e; } break;
      case 8: stored[8] = 0; break;
      case 9: while (true) {}
      case 10: misuse(apdu, how); break;
      default: apdu.getIncomingLength();
    }
  }

  /** Answers with Le bytes, each the sum of the command's data. */
  private void sum(APDU apdu, byte[] buffer) {
    byte sum = 0;
    for (short count = apdu.setIncomingAndReceive(); count > 0; count = apdu.receiveBytes(apdu.getOffsetCdata())) {
      for (short i = 0; i < count; i++) sum += buffer[(short) (apdu.getOffsetCdata() + i)];
    }
    short wanted = apdu.setOutgoing();
    apdu.setOutgoingLength(wanted);
    buffer[0] = sum;
    while (wanted-- > 0) apdu.sendBytes((short) 0, (short) 1);
  }

  /** 0 sets the PIN, 1 checks it in a transaction that is then aborted. Answers with the flag and the tries. */
  private short usePIN(byte[] buffer, byte action, byte length) {
    if (action == 0) pin.update(buffer, ISO7816.OFFSET_CDATA, length);
    if (action == 1) {
      JCSystem.beginTransaction();
      ((PIN) pin).check(buffer, ISO7816.OFFSET_CDATA, length);
      JCSystem.abortTransaction();
    }
    buffer[0] = pin.isValidated() ? (byte) 1 : 0;
    buffer[1] = pin.getTriesRemaining();
    return 2;
  }

  /** Answers, under the channel's protection, with the security level and the decrypted data. */
  private void exchangeSecurely(APDU apdu, byte[] buffer, SecureChannel channel) {
    short length = (short) (channel.unwrap(buffer, (short) 0, (short) (apdu.setIncomingAndReceive() + 5)) - 5);
    channel.decryptData(buffer, (short) 5, length);
    buffer[4] = channel.getSecurityLevel();
    Util.setShort(buffer, (short) (5 + length), ISO7816.SW_NO_ERROR);
    apdu.setOutgoingAndSend((short) 4, channel.wrap(buffer, (short) 4, (short) (length + 3)));
  }

  /** Keeps the first byte of STORE DATA's data, and answers with the one before. */
  public short processData(byte[] command, short offset, short length, byte[] output, short outputOffset) {
    output[outputOffset] = stored[0];
    stored[0] = command[(short) (offset + ISO7816.OFFSET_CDATA)];
    return 1;
  }

  public Shareable getShareableInterfaceObject(AID client, byte parameter) { return parameter == 0 ? this : null; }

  public short add(short amount) { return total += amount; }

  public short identify(byte[] buffer) {
    short length = JCSystem.getPreviousContextAID().getBytes(buffer, (short) 0);
    return (short) (length + JCSystem.getAID().getBytes(buffer, length));
  }

  public Object leak(byte which) {
    if (which == 0) return stored;
    if (which == 1) return pin;
    return new Counter();
  }

  public byte touchTransient() { return onDeselect[0]; }

  public void fail(short status) { ISOException.throwIt(status); }
}
