#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

struct digest digest_bytes(const void *data, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(data, size);
  struct digest digest;
  snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return digest;
}

struct digest digest_text(const char *text) { return digest_bytes(text, strlen(text)); }

struct digest digest_pair(struct digest first, struct digest second) {
  struct digest both[] = {first, second};
  return digest_bytes(both, sizeof both);
}

uint64_t hash_text(const char *text, uint64_t seed) {
  return XXH3_64bits_withSeed(text, strlen(text), seed);
}
