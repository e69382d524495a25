/*
 * Redacts host names. A label that could be a secret gets a stand-in, unless the configuration
 * spells it. A stand-in is one label too, and is the same each time, so wildcards still match and a
 * lookup still matches its connection.
 */
#include "base/text.h"
#include "protocols/randomness.h"
#include "secrets/discover.h"
#include "secrets/redact/internal.h"

/* A label that is this long, and no words, may be a secret that was encrypted. */
#define DATA_LABEL_MIN 20
/* An account's id, or the number that ends a load balancer's name. */
#define ID_DIGITS_MIN 7
#define ID_DIGITS_MAX 12

void redactor_spare_host(struct redactor *redactor, const char *host)
{
    uint16_t port;
    _cleanup_free_ char *name = host_split(host, &port);
    if (!name)
        return;
    table_put(redactor->hosts, TEXT_KEY(name), redactor);
    for (struct slice rest = slice_of(name); rest.len;) {
        struct slice label = slice_cut(&rest, '.');
        if (label.len >= MATCH_LEN)
            table_put(redactor->hosts, label.data, label.len, redactor);
    }
}

static bool spells_out(const struct hosts *hosts, const char *name)
{
    array_each(pattern, hosts) {
        if (text_equal(pattern->name, name))
            return true;
    }
    return false;
}

static bool is_spelled_in_rules(const struct rules *rules, const char *name)
{
    array_each(kind, &rules->credentials) {
        if (spells_out(&kind->homes, name))
            return true;
    }
    array_each(home, &rules->homes) {
        if (spells_out(&home->hosts, name))
            return true;
    }
    return spells_out(&rules->allow_anywhere, name);
}

bool redactor_knows_host(const struct redactor *redactor, const char *name)
{
    return table_peek(redactor->hosts, TEXT_KEY(name)) ||
           is_spelled_in_rules(redactor->rules, name);
}

bool could_be_data(const char *label, size_t len)
{
    size_t digits = 0, hyphens = 0;
    for (size_t i = 0; i < len; i++) {
        digits += isdigit((uint8_t)label[i]) != 0;
        hyphens += label[i] == '-';
    }
    return len >= DATA_LABEL_MIN && ((digits >= 2 && !hyphens) || holds_opaque_blob(label, len));
}

/* Buckets, CDNs and load balancers have random parts too, but shorter ones. */
bool label_is_random(const struct redactor *redactor, struct slice label)
{
    if (label.len < MATCH_LEN)
        return false;
    _cleanup_(redaction_free) struct redaction guess = {label.data, label.len, NULL};
    hide_random_words(redactor, &guess, TEXT_NAME);
    size_t random = 0;
    for (struct slice run, rest = label; guess.hidden && (run = next_run(&rest)).len;) {
        if (!guess.hidden[run.data - label.data + run.len / 2])
            continue;
        if (run.len >= MATCH_LEN ||
            (run.len + rest.len >= UUID_LEN && looks_like_hash(run.data, UUID_LEN)))
            return true;
        if (run.len < ID_DIGITS_MIN || run.len > ID_DIGITS_MAX || !slice_has_only(run, DIGITS))
            random += run.len;
    }
    return random >= DATA_LABEL_MIN;
}

/*
 * Overwrites a label with its stand-in. The length is kept, and different labels stay different,
 * because the detection of DNS tunnels needs both.
 */
static void scramble(char *label, size_t len)
{
    static const char opening[] = STAND_IN;
    uint64_t hash = keyed_hash(label, len);
    for (size_t i = 0; i < len; i++)
        label[i] = "0123456789abcdef"[hash >> 4 * (i % 16) & 0xf];
    memcpy(label, opening, sizeof(opening) - 1);
    label[len - 1] = '>';
}

/* A pattern such as "+-docker.pkg.dev" must still fit, so the rules' words at either end stay. */
static struct slice without_known_words(const struct redactor *redactor, struct slice label)
{
    for (const char *dash; (dash = memchr(label.data, '-', label.len));) {
        struct slice rest = slice_between(dash + 1, slice_end(label));
        if (rest.len < MATCH_LEN || !vocabulary_has(redactor, slice_between(label.data, dash)))
            break;
        label = rest;
    }
    for (const char *dash; (dash = memrchr(label.data, '-', label.len));) {
        struct slice rest = slice_between(label.data, dash);
        if (rest.len < MATCH_LEN ||
            !vocabulary_has(redactor, slice_between(dash, slice_end(label))))
            break;
        label = rest;
    }
    return label;
}

/* is_suspect says that a marked process named it, so that it may be a secret, encrypted. */
static void hide_label(const struct redactor *redactor, char *text, size_t len, bool is_suspect)
{
    struct slice label = {text, len};
    bool is_data = is_suspect && could_be_data(text, len);
    if (memchr(text, '<', len) || (!is_data && !label_is_random(redactor, label)))
        return;
    bool has_capitals = slice_has_any(label, UPPER);
    text_to_lower(text, len);
    if (table_get(redactor->hosts, text, len) || vocabulary_has(redactor, label))
        return;

    struct slice part = without_known_words(redactor, label);
    _cleanup_(buffer_free) struct buffer real = {0};
    buffer_add(&real, part.data, part.len);
    scramble(text + (part.data - text), part.len);
    if (!is_data && !has_capitals)
        host_label_keep(redactor, part, real.data);
}

char *redact_host(const struct redactor *redactor, struct slice text, bool marked)
{
    _cleanup_(buffer_free) struct buffer whole = {0}, out = {0};
    buffer_add(&whole, text.data, text.len);
    uint16_t port;
    _cleanup_free_ char *name = host_split(whole.data, &port);

    _cleanup_(redaction_free) struct redaction redaction = {text.data, text.len, NULL};
    hide_known(redactor, &redaction, TEXT_HOST);
    hide_shapes(redactor, &redaction);
    /*
     * A home stays visible. Otherwise watched code could make it unrecognisable, by using a part of
     * its name as a password.
     */
    if (redaction.hidden && name && !slice_has_any(text, "@/") &&
        is_spelled_in_rules(redactor->rules, name))
        redaction_free(&redaction);
    redaction_write(&redaction, text, false, &out);

    for (size_t at = 0, len; at < out.len; at += len + 1) {
        len = strcspn(out.data + at, ".:/@");
        /* A name in a vendor's zone goes to the vendor's name servers, and not to a thief's. */
        if (len >= MATCH_LEN)
            hide_label(redactor, out.data + at, len,
                       marked && !(name && rules_host_is_vendors(redactor->rules, name)));
    }
    text_to_lower(out.data, out.len);
    return xstrdup(buffer_text(&out));
}
