#include <openssl/sha.h>
#include <stdint.h>

// SHA-1 and SHA-2 from an intermediate state, which only OpenSSL's older interface can be given.
// `size` is that of the hash in bytes, and tells the function.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

typedef union {
  SHA_CTX sha1;
  SHA256_CTX sha256;
  SHA512_CTX sha512;
} shim_hash;

// `words` has eight entries, and `count` is the number of bytes hashed so far.
static inline void shim_hash_resume(shim_hash *hash, size_t size, const uint64_t *words, uint64_t count) {
  if (size == 20) {
    SHA_CTX *context = &hash->sha1;
    SHA1_Init(context);
    SHA_LONG *state[] = {&context->h0, &context->h1, &context->h2, &context->h3, &context->h4};
    for (int index = 0; index < 5; index++) *state[index] = (SHA_LONG)words[index];
    context->Nl = (SHA_LONG)(count << 3);
    context->Nh = (SHA_LONG)(count >> 29);
  } else if (size <= 32) {
    SHA256_CTX *context = &hash->sha256;
    (size == 28 ? SHA224_Init : SHA256_Init)(context);
    for (int index = 0; index < 8; index++) context->h[index] = (SHA_LONG)words[index];
    context->Nl = (SHA_LONG)(count << 3);
    context->Nh = (SHA_LONG)(count >> 29);
  } else {
    SHA512_CTX *context = &hash->sha512;
    (size == 48 ? SHA384_Init : SHA512_Init)(context);
    for (int index = 0; index < 8; index++) context->h[index] = words[index];
    context->Nl = count << 3;
    context->Nh = count >> 61;
  }
}

static inline int shim_hash_update(shim_hash *hash, size_t size, const unsigned char *data, size_t count) {
  if (size == 20) return SHA1_Update(&hash->sha1, data, count);
  return size <= 32 ? SHA256_Update(&hash->sha256, data, count) : SHA512_Update(&hash->sha512, data, count);
}

static inline int shim_hash_finish(shim_hash *hash, size_t size, unsigned char *digest) {
  if (size == 20) return SHA1_Final(digest, &hash->sha1);
  return size <= 32 ? SHA256_Final(digest, &hash->sha256) : SHA512_Final(digest, &hash->sha512);
}

#pragma clang diagnostic pop
