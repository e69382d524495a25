#include "engine/exits/dump.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "engine/standing/place.h"

/* A gateway's key, a client's secret and a user's password. No login needs more. */
#define LOGIN_KEYS_MAX 3

/* What the fields of a login are named with. A variable's name also says whose secret it is. */
static const char *const login_words[] = {
    "access",  "actor",    "api",    "apikey",  "app",     "application", "assertion", "auth",
    "client",  "consumer", "id",     "key",     "oauth",   "pass",        "passwd",    "password",
    "private", "refresh",  "secret", "session", "subject", "token",       "user",
};

struct sent_together {
    fingerprint_t fingerprints[LOGIN_KEYS_MAX + 1];
    const char *fields[LOGIN_KEYS_MAX + 1]; /* of those that were in the body or the query */
    size_t count;
    bool has_known; /* a secret that is known to belong elsewhere */
    bool has_dump_line;
};

static bool is_login_word(const char *word, size_t len)
{
    for (size_t i = 0; i < ARRAY_SIZE(login_words); i++) {
        if (strlen(login_words[i]) == len && !strncasecmp(login_words[i], word, len))
            return true;
    }
    return false;
}

static bool has_only_login_words(const char *name)
{
    for (size_t len; *(name += strspn(name, "_-.")); name += len) {
        len = strcspn(name, "_-.");
        if (!is_login_word(name, len))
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

/* DB_PASSWORD as "db_password" is a setting that was copied out. CLIENT_SECRET is OAuth's name. */
static bool keeps_own_name(const struct credential *credential, const char *field)
{
    return field && credential->label && is_same_name(field, credential->label) &&
           !has_only_login_words(credential->label);
}

static void add(struct sent_together *together, const struct leak *value)
{
    bool is_field = value->sighting.place == PLACE_BODY || value->sighting.place == PLACE_QUERY;
    const char *field = is_field ? place_field(&value->sighting) : NULL;
    together->has_known |= standing_is_known(value->standing);
    together->has_dump_line |=
        value->standing == STANDING_DISGUISED || keeps_own_name(value->credential, field);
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
        if (value->standing != STANDING_HOME && is_for_destination(judgement, value))
            add(&together, value);
    }
    /* A send that does not state its content is from version 0.1, for which two were a dump. */
    size_t most = together.has_dump_line || !judgement->send->content ? 1 : LOGIN_KEYS_MAX;
    array_each(value, &judgement->values) {
        if (is_for_destination(judgement, value))
            value->standing =
                standing_among_others(value->standing, together.has_known, together.count > most);
    }
}
