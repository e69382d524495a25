#include "support.h"

#include <string.h>

#include "rules/rules.h"

/* SplitMix64. */
uint64_t rng_next(struct rng *rng)
{
    uint64_t z = rng->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

size_t rng_below(struct rng *rng, size_t bound)
{
    return rng_next(rng) % bound;
}

char *rng_text(struct rng *rng, char *out, size_t len, const char *alphabet)
{
    size_t letters = strlen(alphabet);
    for (size_t i = 0; i < len; i++)
        out[i] = alphabet[rng_below(rng, letters)];
    out[len] = '\0';
    return out;
}

const struct rules *builtin_rules(void)
{
    static struct rules *rules;
    if (!rules)
        assert_int_equal(rules_new(&rules), 0);
    return rules;
}
