#include "engine/exits/company.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "engine/exits/place.h"

/* A gateway's key, a client's secret and a user's password. No login needs more. */
#define LOGIN_KEYS_MAX 3

/* What the fields of a login are named with. A variable's name also says whose secret it is. */
static const char *const login_words[] = {
    "access",  "actor",    "api",    "apikey",  "app",     "application", "assertion", "auth",
    "client",  "consumer", "id",     "key",     "oauth",   "pass",        "passwd",    "password",
    "private", "refresh",  "secret", "session", "subject", "token",       "user",
};

struct company {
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

static void add(struct company *company, const struct leak *value)
{
    bool is_field = value->sighting.place == PLACE_BODY || value->sighting.place == PLACE_QUERY;
    const char *field = is_field ? place_field(&value->sighting) : NULL;
    company->has_known |= standing_is_known(value->standing);
    company->has_dump_line |=
        value->standing == STANDING_DISGUISED || keeps_own_name(value->credential, field);
    for (size_t i = 0; i < company->count; i++) {
        if (company->fingerprints[i] == value->credential->fingerprint)
            return;
        /* Two secrets under one name are a list. */
        company->has_dump_line |= field && text_equal(field, company->fields[i]);
    }
    if (company->count <= LOGIN_KEYS_MAX) {
        company->fields[company->count] = field;
        company->fingerprints[company->count++] = value->credential->fingerprint;
    }
}

static bool is_for_destination(const struct departure *departure, const struct leak *value)
{
    return departure_addressee(departure, &value->sighting) == &departure->to;
}

void company_judge(struct departure *departure)
{
    struct company company = {0};
    array_each(value, &departure->values) {
        if (value->standing != STANDING_HOME && is_for_destination(departure, value))
            add(&company, value);
    }
    /* A send that does not state its content is from version 0.1, for which two were a dump. */
    size_t most = company.has_dump_line || !departure->send->content ? 1 : LOGIN_KEYS_MAX;
    array_each(value, &departure->values) {
        if (is_for_destination(departure, value))
            value->standing =
                standing_in_company(value->standing, company.has_known, company.count > most);
    }
}
