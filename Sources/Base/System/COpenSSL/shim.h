#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/decoder.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <openssl/x509.h>
#include <openssl/x509v3.h>

// Macros and variadic functions, which Swift does not import.
static inline void shim_free(void *pointer) { OPENSSL_free(pointer); }
static inline void shim_clear_free(void *pointer, size_t count) { OPENSSL_clear_free(pointer, count); }
static inline EVP_PKEY *shim_generate_ec(const char *curve) { return EVP_EC_gen(curve); }
static inline EVP_PKEY *shim_generate_rsa(size_t bits) { return EVP_PKEY_Q_keygen(NULL, NULL, "RSA", bits); }
static inline long shim_bio_contents(BIO *bio, char **bytes) { return BIO_get_mem_data(bio, bytes); }
static inline int shim_key_pair(void) { return EVP_PKEY_KEYPAIR; }
static inline int shim_public_key(void) { return EVP_PKEY_PUBLIC_KEY; }
static inline X509 *shim_shift_certificate(STACK_OF(X509) *stack) { return sk_X509_shift(stack); }
static inline void shim_free_certificates(STACK_OF(X509) *stack) { sk_X509_pop_free(stack, X509_free); }
static inline void shim_free_extensions(STACK_OF(X509_EXTENSION) *stack) {
  sk_X509_EXTENSION_pop_free(stack, X509_EXTENSION_free);
}
