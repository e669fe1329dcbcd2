// A PKCS#11 module for tests: SoftHSM2, with the limits and faults that the environment names.
//
// TOKEN_LACKS     "cmac": no CMAC, and no secret key that may sign, as in a YubiHSM 2. "cbc": no CBC.
// TOKEN_HANGS_IN  A function, or "dlopen". It makes the file TOKEN_HANG_FILE and blocks while that exists.

#include <dlfcn.h>
#include <fcntl.h>
#include <p11-kit-1/p11-kit/pkcs11.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static CK_FUNCTION_LIST *real;
static CK_FUNCTION_LIST ours;

static bool names(const char *variable, const char *word) {
  const char *value = getenv(variable);
  return value && strstr(value, word);
}

// It hangs once in a process, and no signal ends that.
static void hang_if_named(const char *function) {
  static bool has_hung;
  if (has_hung || !names("TOKEN_HANGS_IN", function)) return;
  has_hung = true;
  const char *path = getenv("TOKEN_HANG_FILE");
  close(open(path, O_WRONLY | O_CREAT, 0600));
  while (access(path, F_OK) == 0) usleep(10000);
}

static bool is_lacking(const CK_MECHANISM *mechanism) {
  switch (mechanism->mechanism) {
    case CKM_AES_CMAC:
    case CKM_DES3_CMAC: return names("TOKEN_LACKS", "cmac");
    case CKM_AES_CBC:
    case CKM_DES3_CBC: return names("TOKEN_LACKS", "cbc");
    default: return false;
  }
}

__attribute__((constructor)) static void on_load(void) { hang_if_named("dlopen"); }

static CK_RV initialize(void *arguments) {
  hang_if_named("C_Initialize");
  return real->C_Initialize(arguments);
}

static CK_RV get_slot_list(CK_BBOOL with_token, CK_SLOT_ID *slots, CK_ULONG *count) {
  hang_if_named("C_GetSlotList");
  return real->C_GetSlotList(with_token, slots, count);
}

static CK_RV login(CK_SESSION_HANDLE session, CK_USER_TYPE user, CK_BYTE *pin, CK_ULONG length) {
  hang_if_named("C_Login");
  return real->C_Login(session, user, pin, length);
}

static CK_RV generate_key(CK_SESSION_HANDLE session, CK_MECHANISM *mechanism, CK_ATTRIBUTE *attributes,
                          CK_ULONG count, CK_OBJECT_HANDLE *key) {
  hang_if_named("C_GenerateKey");
  for (CK_ULONG index = 0; index < count; index++) {
    bool may_sign = attributes[index].type == CKA_SIGN && *(CK_BBOOL *)attributes[index].pValue;
    if (may_sign && names("TOKEN_LACKS", "cmac")) return CKR_ATTRIBUTE_VALUE_INVALID;
  }
  return real->C_GenerateKey(session, mechanism, attributes, count, key);
}

static CK_RV encrypt_init(CK_SESSION_HANDLE session, CK_MECHANISM *mechanism, CK_OBJECT_HANDLE key) {
  hang_if_named("C_EncryptInit");
  return is_lacking(mechanism) ? CKR_MECHANISM_INVALID : real->C_EncryptInit(session, mechanism, key);
}

static CK_RV decrypt_init(CK_SESSION_HANDLE session, CK_MECHANISM *mechanism, CK_OBJECT_HANDLE key) {
  return is_lacking(mechanism) ? CKR_MECHANISM_INVALID : real->C_DecryptInit(session, mechanism, key);
}

static CK_RV sign_init(CK_SESSION_HANDLE session, CK_MECHANISM *mechanism, CK_OBJECT_HANDLE key) {
  hang_if_named("C_SignInit");
  return is_lacking(mechanism) ? CKR_MECHANISM_INVALID : real->C_SignInit(session, mechanism, key);
}

CK_RV C_GetFunctionList(CK_FUNCTION_LIST **list) {
  void *library = dlopen(SOFTHSM, RTLD_NOW | RTLD_LOCAL);
  CK_C_GetFunctionList get_list = library ? (CK_C_GetFunctionList)dlsym(library, "C_GetFunctionList") : NULL;
  if (!get_list || get_list(&real) != CKR_OK) return CKR_GENERAL_ERROR;
  ours = *real;
  ours.C_Initialize = initialize;
  ours.C_GetSlotList = get_slot_list;
  ours.C_Login = login;
  ours.C_GenerateKey = generate_key;
  ours.C_EncryptInit = encrypt_init;
  ours.C_DecryptInit = decrypt_init;
  ours.C_SignInit = sign_init;
  *list = &ours;
  return CKR_OK;
}
