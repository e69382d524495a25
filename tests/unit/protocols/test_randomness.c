/* Which words look random. */
#include "protocols/randomness.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support.h"

#define HEX "0123456789abcdef"
#define TRIES 1000

static void generated_words_look_random(_unused_ void **state)
{
    static const struct {
        const char *prefix, *alphabet;
        size_t len, at_least;
    } cases[] = {
        {"", ALNUM, 12, 960},
        {"", ALNUM, 20, 998},
        {"", ALNUM "!#$%&*", 12, 970},
        {"", ALNUM "+/", 40, TRIES},
        {"", ALNUM "-_", 32, 998},
        {"", HEX, 32, TRIES},
        {"", "abcdefghijklmnopqrstuvwxyz0123456789", 20, 995},
        {"", "abcdefghijklmnopqrstuvwxyz", 32, 980},
        {"production_service_account_", ALNUM, 24, 998},
        {"/hooks/", HEX, 24, TRIES},
    };
    struct rng rng = {11};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        size_t found = 0;
        for (int try = 0; try < TRIES; try++) {
            char random[64], word[128];
            int len = snprintf(word, sizeof(word), "%s%s", cases[i].prefix,
                               rng_text(&rng, random, cases[i].len, cases[i].alphabet));
            found += looks_random(word, len);
        }
        assert_in_range(found, cases[i].at_least, TRIES);
    }
}

static void names_do_not(_unused_ void **state)
{
    static const char *const names[] = {
        "",
        "x9Qz",
        "ingress-tls-production-v2",
        "AbstractSingletonProxyFactoryBean",
        "CMAKE_BUILD_TYPE=RelWithDebInfo",
        "/usr/lib/x86_64-linux-gnu/libssl.so.3",
        "ec2-203-0-113-25.compute-1.amazonaws.com",
        "2024-11-05T10:15:30Z",
        "1234567890123456789012",
        "correct horse battery staple",
        "\xd0\xbf\xd0\xb0\xd1\x80\xd0\xbe\xd0\xbb\xd1\x8c-name",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (looks_random(names[i], strlen(names[i])))
            fail_msg("%s looks random", names[i]);
    }
}

static void hashes_are_random_and_can_be_told_apart(_unused_ void **state)
{
    static const char uuid[] = "3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e";
    assert_true(looks_random(uuid, strlen(uuid)));
    assert_true(looks_like_hash(uuid, strlen(uuid)));

    struct rng rng = {12};
    char word[64];
    assert_true(looks_like_hash(rng_text(&rng, word, 40, HEX), 40));
    assert_false(looks_like_hash(word, 36));
    assert_false(looks_like_hash(rng_text(&rng, word, 40, ALNUM), 40));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_words_look_random),
        cmocka_unit_test(names_do_not),
        cmocka_unit_test(hashes_are_random_and_can_be_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
