// The least that a PC/SC client can do: a bare SCardTransmit loop inside one transaction.
// Usage: floor READER FILE, where FILE holds APDUs, each after its length in two bytes, high byte first.
// It prints how many it sent, and fails at the first answer that is not a success.
#include <stdio.h>
#include <stdlib.h>
#include <winscard.h>

static void check(LONG result) {
  if (result == SCARD_S_SUCCESS) return;
  fprintf(stderr, "floor: %s\n", pcsc_stringify_error(result));
  exit(1);
}

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (!file) {
    fputs("Usage: floor READER FILE\n", stderr);
    return 2;
  }
  SCARDCONTEXT context;
  SCARDHANDLE card;
  DWORD protocol;
  check(SCardEstablishContext(SCARD_SCOPE_SYSTEM, NULL, NULL, &context));
  check(SCardConnect(context, argv[1], SCARD_SHARE_SHARED, SCARD_PROTOCOL_T1, &card, &protocol));
  check(SCardBeginTransaction(card));

  BYTE prefix[2], command[MAX_BUFFER_SIZE], answer[MAX_BUFFER_SIZE];
  int sent = 0;
  while (fread(prefix, sizeof prefix, 1, file) == 1) {
    DWORD length = prefix[0] << 8 | prefix[1], received = sizeof answer;
    if (length > sizeof command || fread(command, length, 1, file) != 1) {
      fprintf(stderr, "floor: APDU %d is too long or cut short\n", sent + 1);
      return 2;
    }
    check(SCardTransmit(card, SCARD_PCI_T1, command, length, NULL, answer, &received));
    sent++;
    if (received < 2 || answer[received - 2] != 0x90) {
      fprintf(stderr, "floor: the card refused APDU %d\n", sent);
      return 1;
    }
  }

  check(SCardEndTransaction(card, SCARD_LEAVE_CARD));
  check(SCardDisconnect(card, SCARD_LEAVE_CARD));
  check(SCardReleaseContext(context));
  printf("%d\n", sent);
  return 0;
}
