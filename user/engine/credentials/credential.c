#include "engine/credentials/credential.h"

#include "base/text.h"
#include "engine/bounds.h"

#define MAX_HOMES 256
#define MAX_ORIGINS 16
#define DECOY_ADVICE "nothing needs rotating: the sandbox had only a decoy"

/* Each step of a CI job reports the same homes again, so a home is added only once. */
static bool has_home(const struct hosts *homes, const char *text)
{
    uint16_t port;
    _cleanup_free_ char *host = host_split(text, &port);
    return host && hosts_match(homes, host, NULL, port);
}

/* Text that is not a host pattern adds no home, which errs towards an alert. */
static void add_to(struct hosts *homes, const text_list *more)
{
    array_each(home, more) {
        if (homes->count < MAX_HOMES && !has_home(homes, *home))
            hosts_add(homes, *home);
    }
}

static void add_location(struct credential *credential, const struct credential_fact *fact)
{
    const char *origin = fact->origin ?: "unknown";
    const char *beside = fact->homes.count ? fact->homes.items[0] : NULL;
    array_each(location, &credential->locations) {
        if (text_equal(location->origin, origin) && text_equal(location->name, fact->label) &&
            text_equal(location->beside, beside))
            return;
    }
    if (credential->locations.count <= MAX_ORIGINS)
        *array_push(&credential->locations) =
            (struct location){xstrdup(origin), xstrdup(fact->label), xstrdup(beside)};
}

static void add_homes(struct credential *credential, const struct credential_fact *fact)
{
    add_location(credential, fact);
    add_to(&credential->found_homes, &fact->homes);
    add_to(&credential->likely_homes, &fact->likely_homes);
    credential->bound |= fact->bound;
}

/*
 * Whether the user gave the credential to the sandbox. A token that was first seen at an exit may
 * later be found in any file, even in a script that watched code brought along, so its origin
 * proves nothing.
 */
static bool is_users(const struct credential_fact *fact)
{
    const char *origin = fact->origin && !fact->seen_leaving ? fact->origin : "";
    return fact->before_watch || fact->decoy || text_starts_with(origin, "file:") ||
           text_starts_with(origin, "metadata:");
}

struct credential *credential_new(const struct credential_fact *fact)
{
    struct credential *credential = xalloc(sizeof(*credential));
    *credential = (struct credential){
        .refs = 1,
        .fingerprint = fact->fingerprint,
        .kind = xstrdup(fact->kind ?: "unknown"),
        .origin = xstrdup(fact->origin ?: "unknown"),
        .label = xstrdup(fact->label),
        .key_id = xstrdup(fact->key_id),
        .subject = xstrdup(fact->subject),
        .expires = fact->expires,
        .length = fact->length,
        .scanned = fact->scanned,
        .seen_leaving = fact->seen_leaving,
        .is_users = is_users(fact),
        .by_name = fact->by_name,
        .decoy = fact->decoy,
        .passed = fact->passed,
    };
    add_homes(credential, fact);
    return credential;
}

struct credential *credential_forgotten(fingerprint_t fingerprint)
{
    return credential_new(&(struct credential_fact){.fingerprint = fingerprint, .scanned = true});
}

void credential_merge(struct credential *credential, const struct credential_fact *fact)
{
    if (fact->decoy && !credential->decoy && fact->kind) {
        credential->decoy = true;
        free(credential->kind);
        credential->kind = xstrdup(fact->kind);
    }
    add_homes(credential, fact);
    credential->passed |= fact->passed;
    credential->is_outside &= !fact->passed;
    if (!fact->by_name && text_equal(fact->kind, credential->kind))
        credential->by_name = false;
    if (fact->origin && credential->other_origins.count < MAX_ORIGINS)
        strings_add_once(&credential->other_origins, fact->origin);
}

void credential_declare(struct credential *credential, const struct rules *rules,
                        const char *variable)
{
    const struct credential_kind *kind = variable ? rules_variable(rules, variable) : NULL;
    if (!kind || kind->builtin || text_equal(kind->kind, credential->kind))
        return;
    if (credential->found_homes.count < MAX_HOMES)
        hosts_add_all(&credential->found_homes, &kind->homes);
    if (!credential->declared)
        credential->declared = xstrdup(kind->kind);
}

void credential_drop_homes(struct credential *credential)
{
    hosts_free(&credential->homes);
    array_each(rule, &credential->given)
        home_rule_free(rule);
    array_free(&credential->given);
}

struct credential *credential_ref(struct credential *credential)
{
    credential->refs++;
    return credential;
}

void credential_unref(struct credential **credential)
{
    struct credential *taken = take_ptr(*credential);
    if (!taken || --taken->refs)
        return;
    free(taken->kind);
    free(taken->declared);
    free(taken->origin);
    strings_free(&taken->other_origins);
    free(taken->label);
    free(taken->key_id);
    free(taken->subject);
    array_each(location, &taken->locations)
        location_free(location);
    array_free(&taken->locations);
    credential_drop_homes(taken);
    hosts_free(&taken->found_homes);
    free(taken->first_login.name);
    hosts_free(&taken->first_login.hosts);
    hosts_free(&taken->likely_homes);
    free(taken);
}

const struct credential_kind *kind_named(const struct rules *rules, const char *kind)
{
    static const struct credential_kind none;
    return (kind ? rules_kind(rules, kind) : NULL) ?: &none;
}

struct alert_credential credential_describe(const struct credential *credential,
                                            const struct rules *rules)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    return (struct alert_credential){
        .fingerprint = credential->fingerprint,
        .kind = credential->kind,
        .title = kind->title ?: "a secret",
        .origin = credential->origin,
        .label = credential->label,
        .location = credential->locations.items,
        .key_id = credential->key_id,
        .subject = credential->subject,
        .expires = credential->expires,
        .rotate = credential->decoy ? DECOY_ADVICE
                                    : kind->rotate ?: "revoke this secret and issue a new one",
        .decoy = credential->decoy,
        .passed = credential->passed,
    };
}

void credentials_add_once(struct credentials *list, struct credential *credential)
{
    array_each(held, list) {
        if ((*held)->fingerprint == credential->fingerprint)
            return;
    }
    if (list->count < MAX_NAMED)
        *array_push(list) = credential_ref(credential);
}

void credentials_free(struct credentials *list)
{
    array_each(held, list)
        credential_unref(held);
    array_free(list);
}
