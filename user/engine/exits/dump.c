#include "engine/exits/dump.h"

#include <ctype.h>

#include "base/slice.h"
#include "base/text.h"
#include "engine/standing/place.h"

/* A gateway's key, a client's secret and a user's password. No login needs more. */
#define LOGIN_KEYS_MAX 3

struct sent_together {
    fingerprint_t fingerprints[LOGIN_KEYS_MAX + 1];
    const char *fields[LOGIN_KEYS_MAX + 1]; /* of those that were in the body or the query */
    size_t count;
    bool has_known; /* a secret that is known to belong elsewhere */
    bool has_dump_line;
};

static bool has_only_login_words(const struct rules *rules, const char *name)
{
    for (size_t len; *(name += strspn(name, "_-.")); name += len) {
        len = strcspn(name, "_-.");
        if (!list_has(rules, LIST_LOGIN_FIELD_WORDS, (struct slice){name, len}))
            return false;
    }
    return true;
}

/* Letter case and punctuation aside: "dbPassword" is DB_PASSWORD. */
static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "_-.");
        b += strspn(b, "_-.");
        if (!*a || tolower((uint8_t)*a) != tolower((uint8_t)*b))
            return !*a && !*b;
    }
}

/*
 * A field that is named after the secret's variable, such as "db_password" for DB_PASSWORD, is a
 * setting that was copied out. That does not hold for a name like CLIENT_SECRET, which OAuth itself
 * uses.
 */
static bool keeps_own_name(const struct rules *rules, const struct credential *credential,
                           const char *field)
{
    return field && credential->label && is_same_name(field, credential->label) &&
           !has_only_login_words(rules, credential->label);
}

static void add(struct sent_together *together, const struct rules *rules, const struct leak *value)
{
    bool is_field = value->sighting.place == PLACE_BODY || value->sighting.place == PLACE_QUERY;
    const char *field = is_field ? place_field(&value->sighting) : NULL;
    together->has_known |= standing_is_known(value->standing);
    together->has_dump_line |=
        value->standing == STANDING_DISGUISED || keeps_own_name(rules, value->credential, field);
    for (size_t i = 0; i < together->count; i++) {
        if (together->fingerprints[i] == value->credential->fingerprint)
            return;
        /* Two secrets under one name are a list. */
        together->has_dump_line |= field && text_equal(field, together->fields[i]);
    }
    if (together->count <= LOGIN_KEYS_MAX) {
        together->fields[together->count] = field;
        together->fingerprints[together->count++] = value->credential->fingerprint;
    }
}

static bool is_for_destination(const struct send_judgement *judgement, const struct leak *value)
{
    return send_recipient(judgement, &value->sighting) == &judgement->to;
}

void dump_judge(struct send_judgement *judgement)
{
    struct sent_together together = {0};
    array_each(value, &judgement->values) {
        if (value->standing != STANDING_HOME && !value->credential->decoy &&
            is_for_destination(judgement, value))
            add(&together, judgement->context->rules, value);
    }
    /*
     * A send that does not state its content is from a trace of version 0.1, which took any two
     * secrets for a dump and must replay as it did.
     */
    size_t most = together.has_dump_line || !judgement->send->content ? 1 : LOGIN_KEYS_MAX;
    array_each(value, &judgement->values) {
        if (is_for_destination(judgement, value))
            value->standing =
                standing_among_others(value->standing, together.has_known, together.count > most);
    }
}
