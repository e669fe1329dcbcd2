package test.rules;

import javacard.framework.*;
import javacardx.apdu.ExtendedLength;

/**
 * Shows one rule of the runtime a command: INS picks the topic and P1 the case. With P2=01 an exception is left
 * to the runtime; otherwise it is part of the answer. It keeps to the API of Java Card 2.2.2, so cref can run it.
 */
public class Rules extends Applet implements Door, MultiSelectable, ExtendedLength {
  private static Log log;
  private static Rules first;
  private static boolean declines;

  private final Classes classes;
  private final Memory memory;
  private Object held;

  private Rules() {
    if (first == null) {
      first = this;
      log = new Log();
    }
    classes = new Classes(log);
    memory = new Memory(log);
  }

  public static void install(byte[] parameters, short offset, byte length) {
    new Rules().register(parameters, (short) (offset + 1), parameters[offset]);
  }

  public boolean select() { return note((byte) 0x51); }
  public boolean select(boolean isAlreadyActive) { return note(isAlreadyActive ? (byte) 0x53 : (byte) 0x52); }
  public void deselect() { note((byte) 0xD1); }
  public void deselect(boolean isStillActive) { note(isStillActive ? (byte) 0xD3 : (byte) 0xD2); }

  /** The event, the assigned channel and the command's channel wait in the log for the next answer. */
  private boolean note(byte event) {
    log.add(Util.makeShort(event, (byte) (JCSystem.getAssignedChannel() << 4 | APDU.getCLAChannel())));
    if (!declines || event < 0) return true;
    declines = false;
    return false;
  }

  public void process(APDU apdu) {
    byte[] buffer = apdu.getBuffer();
    byte which = buffer[ISO7816.OFFSET_P1];
    boolean escapes = buffer[ISO7816.OFFSET_P2] == 1;
    try {
      if (!selectingApplet()) {
        switch (buffer[ISO7816.OFFSET_INS]) {
          case 0x10: classes.util(which); break;
          case 0x12: classes.aid(which); break;
          case 0x14: classes.pin(which); break;
          case 0x16: classes.exception(which); break;
          case 0x20: memory.write(which); break;
          case 0x22: memory.show(); break;
          case 0x24: memory.transact(which); if (escapes) return; break;
          case 0x26: memory.allocate(which); break;
          case 0x30: if (exchange(apdu, buffer, which)) return; break;
          case 0x32: declines = true; break;
          case 0x34: sibling(which); break;
          case 0x36: sendAndFail(apdu, buffer, which); return;
          default: log.add(buffer[ISO7816.OFFSET_INS]);
        }
      }
    } catch (RuntimeException e) {
      if (escapes) throw e;
      log.add(e);
    } catch (CardException e) {
      log.add(e);
    }
    log.send(apdu);
  }

  /** True if the command has been answered. */
  private boolean exchange(APDU apdu, byte[] buffer, byte which) {
    switch (which) {
      case 0:
        log.add(apdu.getCurrentState());
        log.add(buffer[ISO7816.OFFSET_LC]);
        short sum = 0;
        for (short count = apdu.setIncomingAndReceive(); count > 0; count = apdu.receiveBytes(apdu.getOffsetCdata())) {
          for (short i = 0; i < count; i++) sum += buffer[(short) (apdu.getOffsetCdata() + i)];
        }
        log.add(sum);
        log.add(apdu.getIncomingLength());
        log.add(apdu.getOffsetCdata());
        log.add(apdu.getCurrentState());
        log.add(apdu.setOutgoing());
        log.add(apdu.getCurrentState());
        break;
      case 1: log.add(apdu.setOutgoing()); break;
      case 2: apdu.setIncomingAndReceive(); apdu.setIncomingAndReceive(); break;
      case 3: apdu.receiveBytes((short) 0); break;
      case 4: apdu.getIncomingLength(); break;
      case 5: apdu.setOutgoing(); apdu.setOutgoing(); break;
      case 6: apdu.setOutgoingLength((short) 1); break;
      case 7: apdu.setOutgoing(); apdu.setOutgoingLength((short) -1); break;
      case 8: apdu.setOutgoing(); apdu.sendBytes((short) 0, (short) 1); break;
      case 9:
        apdu.setOutgoing();
        apdu.setOutgoingLength((short) 3);
        for (short i = 0; i < 3; i++) {
          buffer[0] = apdu.getCurrentState();
          apdu.sendBytes((short) 0, (short) 1);
        }
        return true;
      case 10:
        log.add(apdu.isCommandChainingCLA());
        log.add(apdu.isSecureMessagingCLA());
        log.add(apdu.isISOInterindustryCLA());
        log.add(APDU.getCLAChannel());
        log.add(JCSystem.getAssignedChannel());
        log.add(APDU.getProtocol());
        log.add(APDU.getCurrentAPDU() == apdu);
        break;
      case 11: held = apdu; break;
      case 12: held = buffer; break;
      case 13: apdu.setOutgoingAndSend((short) 1, (short) 2); ISOException.throwIt((short) 0x6310);
      case 14: apdu.setOutgoingNoChaining(); apdu.setOutgoingLength((short) 300); break;
      default:
        short wanted = apdu.setOutgoing();
        apdu.setOutgoingLength(wanted);
        for (; wanted > 0; wanted -= 20) {
          Util.arrayFillNonAtomic(buffer, (short) 0, (short) 20, (byte) wanted);
          apdu.sendBytes((short) 0, (short) 20);
        }
        return true;
    }
    return false;
  }

  /** Sends CAFE in the way that the high half of `which` picks, and ends in the way that the low half does. */
  private void sendAndFail(APDU apdu, byte[] buffer, byte which) {
    if (buffer[ISO7816.OFFSET_LC] == 1) apdu.setIncomingAndReceive();
    Util.setShort(buffer, (short) 0, (short) 0xCAFE);
    byte way = (byte) (which >> 4);
    if (way == 0) {
      apdu.setOutgoingAndSend((short) 0, (short) 2);
    } else {
      apdu.setOutgoing();
      apdu.setOutgoingLength(way == 3 ? (short) 4 : (short) 2);
      if (way == 2) {
        apdu.sendBytesLong(buffer, (short) 0, (short) 2);
      } else {
        apdu.sendBytes((short) 0, (short) 2);
      }
    }
    switch (which & 0x0F) {
      case 0: throw null;
      case 1: JCSystem.beginTransaction(); break;
      case 2: ISOException.throwIt(ISO7816.SW_UNKNOWN);
      case 3: ISOException.throwIt(ISO7816.SW_WRONG_DATA);
      default: ISOException.throwIt((short) 0x6400);
    }
  }

  /** Reaches the first instance, which shares this one's context. */
  private void sibling(byte which) {
    if (which == 0) first.memory.show();
    if (which == 1) first.act((byte) 0, null);
    if (which == 2) ((Door) first).act((byte) 0, null);
    log.add(JCSystem.getAID());
  }

  public Shareable getShareableInterfaceObject(AID client, byte parameter) {
    if (parameter == 1) return null;
    if (parameter == 2) {
      log.add(client);
      log.add(JCSystem.getAID());
    }
    return this;
  }

  public short act(byte action, Object argument) {
    switch (action) {
      case 0:
        log.add(JCSystem.getAID());
        log.add(JCSystem.getPreviousContextAID());
        return 0;
      case 1: return ((byte[]) argument)[1];
      case 2: return memory.onReset[0];
      case 3: return memory.onDeselect[0];
      case 4: JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_DESELECT); return 0;
      case 5: ISOException.throwIt((short) 0x1234);
      case 6: throw new ISOException((short) 0x1234);
      case 7: return ++memory.stored[0];
      case 8: return Util.getShort((byte[]) argument, (short) 0);
      case 9: return (short) APDU.getCurrentAPDUBuffer().length;
      default: return ((APDU) argument).getBuffer()[1];
    }
  }

  public Object leak(byte which) {
    if (which == 0) return memory.stored;
    if (which == 1) return new OwnerPIN((byte) 1, (byte) 1);
    if (which == 2) return JCSystem.getAID();
    return new test.library.Counter();
  }
}
