package test.rules;

import javacard.framework.*;
import javacard.security.*;

/** Transactions, transient memory and object deletion. */
final class Memory {
  private static short shared;

  final byte[] onReset = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_RESET);
  final byte[] onDeselect = JCSystem.makeTransientByteArray((short) 1, JCSystem.CLEAR_ON_DESELECT);
  final byte[] stored = new byte[2];
  private final Object[] slots = JCSystem.makeTransientObjectArray((short) 1, JCSystem.CLEAR_ON_DESELECT);
  private final AESKey key = (AESKey) KeyBuilder.buildKey(KeyBuilder.TYPE_AES, (short) 128, false);
  private final Log log;
  private short field;

  Memory(Log log) { this.log = log; }

  void write(byte value) {
    shared = field = onReset[0] = onDeselect[0] = stored[0] = value;
    Util.arrayCopy(onReset, (short) 0, stored, (short) 1, (short) 1);
    slots[0] = this;
  }

  void show() {
    log.add(onReset);
    log.add(onDeselect);
    log.add(stored);
    log.add(field);
    log.add(shared);
    log.add(slots[0] != null);
    log.add(JCSystem.getTransactionDepth());
  }

  void transact(byte which) {
    if (which == 0) JCSystem.commitTransaction();
    if (which == 1) JCSystem.abortTransaction();
    JCSystem.beginTransaction();
    write(which);
    switch (which) {
      case 2: log.add(JCSystem.getTransactionDepth()); JCSystem.commitTransaction(); return;
      case 3: break;
      case 4: return;
      case 5: ISOException.throwIt(ISO7816.SW_DATA_INVALID);
      case 6: try { JCSystem.beginTransaction(); } catch (TransactionException e) { log.add(e); } break;
      case 7: log.add(JCSystem.getUnusedCommitCapacity() < JCSystem.getMaxCommitCapacity()); break;
      case 8:
        JCSystem.abortTransaction();
        JCSystem.beginTransaction();
        Util.arrayFillNonAtomic(stored, (short) 0, (short) 1, which);
        Util.arrayCopyNonAtomic(onReset, (short) 0, stored, (short) 1, (short) 1);
        break;
      case 9:
        JCSystem.abortTransaction();
        byte[] large = new byte[(short) (JCSystem.getMaxCommitCapacity() + 1)];
        JCSystem.beginTransaction();
        try {
          for (short i = 0; i < (short) large.length; i++) large[i] = 1;
        } catch (TransactionException e) {
          log.add(e);
        }
        JCSystem.abortTransaction();
        log.add(large[0]);
        JCSystem.requestObjectDeletion();
        return;
      default:
        key.setKey(APDU.getCurrentAPDUBuffer(), (short) 0);
        log.add(key.isInitialized());
        JCSystem.abortTransaction();
        log.add(key.isInitialized());
        return;
    }
    JCSystem.abortTransaction();
  }

  void allocate(byte which) {
    switch (which) {
      case 0:
        log.add(JCSystem.isTransient(onReset));
        log.add(JCSystem.isTransient(slots));
        log.add(JCSystem.isTransient(stored));
        log.add(JCSystem.isTransient(this));
        log.add(JCSystem.isTransient(null));
        log.add(JCSystem.makeTransientBooleanArray((short) 1, JCSystem.CLEAR_ON_RESET)[0]);
        log.add((short) JCSystem.makeTransientShortArray((short) 3, JCSystem.CLEAR_ON_DESELECT).length);
        break;
      case 1: JCSystem.makeTransientByteArray((short) 1, (byte) 0); break;
      case 2: JCSystem.makeTransientByteArray((short) -1, JCSystem.CLEAR_ON_RESET); break;
      case 3: JCSystem.makeTransientShortArray((short) 32767, JCSystem.CLEAR_ON_RESET); break;
      case 4: JCSystem.getAvailableMemory((byte) 3); break;
      case 5: while (true) slots[0] = new short[8000];
      case 6: slots[0] = new short[8000]; break;
      default:
        log.add(JCSystem.isObjectDeletionSupported());
        slots[0] = null;
        JCSystem.requestObjectDeletion();
    }
  }
}
