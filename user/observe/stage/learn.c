/* From a finding to a secret in the vault: what to scan for, and what to say of it. */
#include <strings.h>

#include "observe/stage/homes.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "observe/stage/secret.h"

static struct secret *add_secret(struct observer *observer, fingerprint_t fingerprint)
{
    struct secret *secret = xalloc(sizeof(*secret));
    secret->vault = &observer->vault;
    secret->fact.fingerprint = fingerprint;
    secret->everywhere = !observer->watching;
    return table_put(observer->vault.secrets, KEY(fingerprint), secret);
}

/* A password in a URL or a .env file has several spellings: as it was written, and as it is read.
 */
static bool is_new_spelling(struct secret *secret, const struct finding *finding)
{
    uint64_t hash = keyed_hash(finding->random, finding->random_len) | 1;
    for (size_t i = 0; i < ARRAY_SIZE(secret->spellings) && secret->spellings[i] != hash; i++) {
        if (!secret->spellings[i]) {
            secret->spellings[i] = hash;
            return true;
        }
    }
    return false;
}

static void look_out_for(struct sandbox *sandbox, struct secret *secret,
                         const struct finding *finding)
{
    struct vault *vault = secret->vault;
    kept_form_note(&secret->kept, finding);
    if (finding->random_len && is_new_spelling(secret, finding)) {
        secret->random_len = MIN(finding->random_len, MATCH_VALUE_MAX);
        sandbox->crowded +=
            !matcher_add(vault->matcher, finding->random, finding->random_len, secret);
    }
    if (secret->random_len < MATCH_LEN && !secret->redactor_key)
        secret->redactor_key = redactor_add_value(vault->redactor, finding->value, finding->len);
}

static const char *own(struct secret *secret, const char *text)
{
    return text ? *array_push(&secret->text) = xstrdup(text) : NULL;
}

static void remember(struct secret *secret, const struct credential_fact *fact)
{
    secret->fact = *fact;
    const char **strings[] = {&secret->fact.kind, &secret->fact.origin, &secret->fact.label,
                              &secret->fact.key_id, &secret->fact.subject};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        *strings[i] = own(secret, *strings[i]);
    array_each(home, &fact->homes)
        strings_add(&secret->homes.certain, *home);
    array_each(home, &fact->likely_homes)
        strings_add(&secret->homes.likely, *home);
    secret->homes.bound = fact->bound;
    homes_describe(&secret->homes, &secret->fact);
}

static const char *key_id_beside(const struct lesson *lesson, const struct credential_kind *kind)
{
    const char *end = lesson->variables + lesson->variables_len;
    for (const char *at = lesson->variables; kind && kind->id_names.count && at < end;
         at += strlen(at) + 1) {
        size_t len = strcspn(at, "=");
        array_each(name, &kind->id_names) {
            if (at[len] && strlen(*name) == len && !strncasecmp(*name, at, len))
                return at + len + 1;
        }
    }
    return NULL;
}

static bool is_known_by_name_alone(const struct finding *finding)
{
    return finding->by_name && !certainties_match(&finding->kind->certain, finding->label,
                                                  finding->value, finding->len);
}

static void describe(const struct lesson *lesson, const struct finding *finding, const char *kind,
                     bool seen_leaving, struct secret *secret)
{
    struct observer *observer = lesson->actor->observer;
    _cleanup_(found_homes_free) struct found_homes homes = {0};
    homes_find(&homes, lesson, finding, secret->fact.fingerprint);

    struct credential_fact fact = {
        .fingerprint = secret->fact.fingerprint,
        .kind = kind,
        .origin = safe_name(observer, lesson->origin),
        .label = safe_name(observer, finding->label),
        .key_id = safe_public(observer, finding->key_id ?: key_id_beside(lesson, finding->kind)),
        .subject = safe_public(observer, finding->subject),
        .expires = finding->expires,
        .by_name = is_known_by_name_alone(finding),
        .scanned = secret->random_len >= MATCH_LEN,
        .length = MIN(secret->random_len, MESSAGE_SIZE_MAX),
        .seen_leaving = seen_leaving,
        .before_watch = !lesson->actor->sandbox->configured,
    };
    homes_describe(&homes, &fact);
    if (!secret->fact.kind)
        remember(secret, &fact);
    vault_announce(lesson->actor, &fact);
}

struct disguise {
    const struct lesson *lesson;
    size_t covered;
};

static void on_known_part(const struct value_match *match, void *context)
{
    struct disguise *disguise = context;
    const struct secret *secret = match->owner;
    fingerprint_t fingerprint;
    if (match->end - match->start >= secret->random_len &&
        vault_claim(disguise->lesson->actor, match, &fingerprint)) {
        fingerprints_add(disguise->lesson->found, fingerprint);
        disguise->covered += match->end - match->start;
    }
}

/* A known secret that was wrapped or encoded is no new one, and gets no new home that way. */
static bool is_known_in_disguise(const struct lesson *lesson, const struct finding *finding)
{
    struct disguise disguise = {.lesson = lesson};
    matcher_find(lesson->actor->observer->vault.matcher, finding->value, finding->len, MATCH_BULK,
                 on_known_part, &disguise);
    return disguise.covered && disguise.covered + 2 * (size_t)MATCH_LEN > finding->random_len;
}

struct acquaintance {
    const struct actor *actor;
    bool is_known;
};

static void on_known_value(const struct value_match *match, void *context)
{
    struct acquaintance *acquaintance = context;
    fingerprint_t fingerprint;
    acquaintance->is_known |=
        !match->is_short && vault_claim(acquaintance->actor, match, &fingerprint);
}

bool vault_knows(const struct actor *actor, const struct finding *finding)
{
    struct vault *vault = &actor->observer->vault;
    struct acquaintance acquaintance = {
        actor,
        vault_holds(actor->sandbox, fingerprint_of(vault->key, finding->value, finding->len))};
    if (!acquaintance.is_known)
        matcher_find(vault->matcher, finding->random, finding->random_len, MATCH_BULK,
                     on_known_value, &acquaintance);
    return acquaintance.is_known;
}

static void learn(const struct lesson *lesson, const struct finding *finding, const char *kind,
                  bool seen_leaving)
{
    const struct actor *actor = lesson->actor;
    struct vault *vault = &actor->observer->vault;
    fingerprint_t fingerprint = fingerprint_of(vault->key, finding->value, finding->len);
    struct secret *secret = table_peek(vault->secrets, KEY(fingerprint));
    bool fixed = actor->sandbox->configured, held = vault_holds(actor->sandbox, fingerprint);
    bool settled = fixed && secret && secret->everywhere;
    if (fixed && !secret && finding->kind && is_known_in_disguise(lesson, finding))
        return;

    fingerprints_add(lesson->found, fingerprint);
    secret = secret ?: add_secret(actor->observer, fingerprint);
    if (finding->kind && !settled)
        look_out_for(actor->sandbox, secret, finding);
    if (settled || (fixed && held)) {
        vault_share(actor, fingerprint);
        return;
    }
    if (!held)
        vault_hold(actor, secret);
    describe(lesson, finding, kind, seen_leaving, secret);
}

void vault_learn(const struct finding *finding, void *lesson)
{
    learn(lesson, finding, finding->kind->kind, false);
}

void vault_learn_leaving(const struct finding *finding, const struct lesson *lesson)
{
    learn(lesson, finding, finding->kind->kind, true);
}

void vault_learn_stand_in(const struct lesson *lesson, const char *kind)
{
    _cleanup_free_ char *name = xformat("stand-in for %s", lesson->origin);
    learn(lesson, &(struct finding){.value = name, .len = strlen(name)}, kind, false);
}
