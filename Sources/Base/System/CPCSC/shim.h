#include <winscard.h>

// The protocol control blocks are addresses of globals, which Swift does not import.
static inline const SCARD_IO_REQUEST *shim_pci(DWORD protocol) {
  return protocol == SCARD_PROTOCOL_T0 ? SCARD_PCI_T0 : SCARD_PCI_T1;
}
