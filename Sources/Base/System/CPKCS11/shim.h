// Only the declarations are p11-kit's. Nothing is linked: a token's module is loaded when a key needs it.
#include <p11-kit-1/p11-kit/pkcs11.h>
