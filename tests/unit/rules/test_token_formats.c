/* A token of each format, made at run time from its issuer's description, is known for what it is.
 */
#include "rules/token_samples.h"

#include "base/text.h"
#include "rules/rules.h"

#define ROUNDS 20

static struct rules *rules;
static struct rng rng = {5};

static char *make_token(const char *template)
{
    return token_from_template(&rng, template);
}

static void check_token(const struct token_format *format, const char *template)
{
    _cleanup_free_ char *value = make_token(template);
    _cleanup_free_ char *text = xformat("{\"note\": \"use %s\"}", value);
    struct token token;
    if (!rules_next_token(rules, text, strlen(text), 0, &token))
        fail_msg("%s is not found", template);
    if (!text_equal(token.kind->kind, format->kind))
        fail_msg("%s is taken for %s", template, token.kind->kind);
    if (!text_equal(text + token.value.end, "\"}") || token.random.end - token.random.start < 12)
        fail_msg("only a part of %s is found", template);
}

static void each_format_has_its_kind(_unused_ void **state)
{
    array_each(format, &token_formats) {
        for (size_t i = 0; i < ARRAY_SIZE(format->templates) && format->templates[i]; i++) {
            for (int round = 0; round < ROUNDS; round++)
                check_token(format, format->templates[i]);
        }
    }
}

static bool is_meant_for(const struct credential_kind *kind, const char *host)
{
    return hosts_match(&kind->homes, host, NULL, 443) ||
           (kind->homes.count && hosts_match(&kind->tenants, host, NULL, 443));
}

static void each_kind_has_its_home_and_advice(_unused_ void **state)
{
    array_each(format, &token_formats) {
        const struct credential_kind *kind = rules_kind(rules, format->kind);
        bool right = !format->home    ? kind->signs
                     : !*format->home ? !kind->homes.count
                                      : is_meant_for(kind, format->home);
        if (!right || is_meant_for(kind, "collector.test") || !kind->places.count != kind->signs)
            fail_msg("%s has the wrong homes or places", kind->kind);
        if (text_starts_with(kind->title, "a secret of kind") ||
            (text_equal(kind->rotate, rules_kind(rules, "generic")->rotate) &&
             !text_equal(kind->kind, "generic")))
            fail_msg("%s has no title or advice of its own", kind->kind);
    }
}

static bool has_sample(struct shape *shape, const char *kind)
{
    array_each(format, &token_formats) {
        for (size_t i = 0; i < ARRAY_SIZE(format->templates) && format->templates[i]; i++) {
            _cleanup_free_ char *value =
                text_equal(format->kind, kind) ? make_token(format->templates[i]) : NULL;
            if (value && shape_search(shape, value, &(struct shape_match){0}))
                return true;
        }
    }
    return false;
}

static void each_shape_has_a_sample_here(_unused_ void **state)
{
    array_each(kind, &rules->credentials) {
        array_each(shape, &kind->shapes) {
            if (!has_sample(*shape, kind->kind))
                fail_msg("no template fits shape %td of %s", shape - kind->shapes.items,
                         kind->kind);
        }
    }
}

static void what_is_public_or_ordinary_is_no_token(_unused_ void **state)
{
    static const char *const templates[] = {
        "pk_live_{a24}",
        "pk_test_{a99}",
        "pk.eyJ{u20}-{a40}",
        ("pk-lf-" UUID),
        "phc_{a43}",
        "sb_publishable_{u31}",
        "live_pub_{h31}",
        "FLWPUBK-{h32}-X",
        "NRJS-{h19}",
        "AKIA{L16}",
        "LTAI{a20}",
        "SK{h32}",
        "sq0idp-{u22}",
        "age1{t58}",
        "4b1d{h38}",
        "ico-{h32}.png",
        "key-{h32}",
        "test_{h32}",
        "sha256:{h64}",
        "sha512-{b86}==",
        "{h32}-us1.example.com",
        UUID,
        "live_stream_reconnects_after_the_network_fail",
        "re_compiled_patternForAllTheWhitespa",
        "ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQ{b340}",
        "EAAAAAAA{a120}",
        /* A download link, as GitHub hands out for a release's files. */
        "?sp=r&sv=2018-11-09&sr=b&spr=https&se=2026-01-05T10%3A00%3A00Z&sig={a43}%3D",
    };
    for (size_t i = 0; i < ARRAY_SIZE(templates); i++) {
        _cleanup_free_ char *text = make_token(templates[i]);
        struct token token;
        if (rules_next_token(rules, text, strlen(text), 0, &token))
            fail_msg("%s is taken for %s", templates[i], token.kind->kind);
    }
}

static void published_examples_are_no_tokens(_unused_ void **state)
{
    static const char *const templates[] = {
        "ghp_16C7e42F{a28}",          "gho_16C7e42F{a28}",
        "sk_test_4eC39HqL{a16}",      "AccountKey=Eby8vdM0{b78}==",
        "AccountKey=C2y6yDjf{b78}==", "eyJ{u33}.eyJ{u71}.SflKxwRJ{u35}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(templates); i++) {
        _cleanup_free_ char *text = make_token(templates[i]);
        if (rules_next_token(rules, text, strlen(text), 0, &(struct token){0}))
            fail_msg("%s is taken for a token", templates[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_has_its_kind),
        cmocka_unit_test(each_kind_has_its_home_and_advice),
        cmocka_unit_test(each_shape_has_a_sample_here),
        cmocka_unit_test(what_is_public_or_ordinary_is_no_token),
        cmocka_unit_test(published_examples_are_no_tokens),
    };
    if (rules_new(&rules))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rules_free(&rules);
    return failed;
}
