/* What every unit test includes: cmocka, and a seeded source of fake secrets. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct rules;

#define ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* The same seed gives the same sequence, so a failing property test can be run again. */
struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);
size_t rng_below(struct rng *rng, size_t bound);
/* Writes len characters of the alphabet and a NUL. Returns out. */
char *rng_text(struct rng *rng, char *out, size_t len, const char *alphabet);

/* The built-in rules, loaded once. */
const struct rules *builtin_rules(void);
