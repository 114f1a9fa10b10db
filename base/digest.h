/* 128-bit hashes (XXH3), which name matrices, sources and cache entries. */
#ifndef SPMV_BASE_DIGEST_H
#define SPMV_BASE_DIGEST_H

#include "base/common.h"

enum { DIGEST_DIGITS = 32 };

struct digest {
  char text[DIGEST_DIGITS + 1]; /* lower-case hexadecimal */
};

struct digest digest_bytes(const void *data, size_t size);
struct digest digest_text(const char *text);

/* Hashes two digests into one. Their order matters. */
struct digest digest_pair(struct digest first, struct digest second);

/* A quick 64-bit hash, for tables inside one build. */
uint64_t hash_text(const char *text, uint64_t seed);

#endif
