// A PKCS#11 module for tests: SoftHSM2, but it looks at the card in every reader first, as OpenSC does.

#include <dlfcn.h>
#include <p11-kit-1/p11-kit/pkcs11.h>
#include <string.h>
#include <winscard.h>

static CK_FUNCTION_LIST *real;
static CK_FUNCTION_LIST ours;

// SCardConnect waits for as long as another connection has a transaction.
static void look_at_every_card(void) {
  SCARDCONTEXT context;
  char names[4096];
  DWORD size = sizeof names;
  if (SCardEstablishContext(SCARD_SCOPE_SYSTEM, NULL, NULL, &context) != SCARD_S_SUCCESS) return;
  if (SCardListReaders(context, NULL, names, &size) != SCARD_S_SUCCESS) names[0] = 0;
  for (const char *name = names; *name; name += strlen(name) + 1) {
    SCARDHANDLE card;
    DWORD protocol;
    DWORD either = SCARD_PROTOCOL_T0 | SCARD_PROTOCOL_T1;
    if (SCardConnect(context, name, SCARD_SHARE_SHARED, either, &card, &protocol) == SCARD_S_SUCCESS) {
      SCardDisconnect(card, SCARD_LEAVE_CARD);
    }
  }
  SCardReleaseContext(context);
}

static CK_RV get_slot_list(CK_BBOOL with_token, CK_SLOT_ID *slots, CK_ULONG *count) {
  look_at_every_card();
  return real->C_GetSlotList(with_token, slots, count);
}

CK_RV C_GetFunctionList(CK_FUNCTION_LIST **list) {
  void *library = dlopen(SOFTHSM, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  CK_C_GetFunctionList entry = library ? (CK_C_GetFunctionList)dlsym(library, "C_GetFunctionList") : NULL;
  if (!entry || entry(&real) != CKR_OK) return CKR_GENERAL_ERROR;
  ours = *real;
  ours.C_GetSlotList = get_slot_list;
  *list = &ours;
  return CKR_OK;
}
