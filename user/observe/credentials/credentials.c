#include "observe/credentials/credentials.h"

#include <strings.h>

#include "base/text.h"
#include "observe/credentials/homes.h"
#include "observe/sandboxes/sandboxes.h"

static void announce(const struct actor *actor, const struct credential_fact *fact)
{
    sandbox_note_learned(actor->sandbox);
    emit(actor, &(struct fact){.type = FACT_CREDENTIAL, .credential = *fact});
}

static void add_to_sandbox(struct observed_sandbox *sandbox, struct secret *secret)
{
    if (secret_set_add(sandbox->secrets, secret, sandbox->is_sealed))
        sandbox_begin_epoch(sandbox);
}

void credential_share(const struct actor *actor, fingerprint_t fingerprint)
{
    struct secret *secret = secret_find(actor->shared->vault, fingerprint);
    if (!secret || secret_set_has(actor->sandbox->secrets, fingerprint))
        return;
    add_to_sandbox(actor->sandbox, secret);
    announce(actor, secret_description(secret));
}

bool credential_claim(const struct actor *actor, struct secret *secret, fingerprint_t *out)
{
    struct secret_set *secrets = actor->sandbox->secrets;
    *out = secret_description(secret)->fingerprint;
    if (secret_set_has(secrets, *out))
        return true;
    /* Nothing may be evicted here: the matcher has yet to report its other matches. */
    if (!secret_predates_watch(secret) || !secret_set_add_if_room(secrets, secret))
        return false;
    announce(actor, secret_description(secret));
    return true;
}

static const char *key_id_beside(const struct finding_source *source,
                                 const struct credential_kind *kind)
{
    if (!source->variables || !kind || !kind->id_names.count)
        return NULL;
    const char *end = source->variables + source->variables_len;
    for (const char *at = source->variables; at < end; at += strlen(at) + 1) {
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

static void describe(const struct finding_source *source, const struct finding *finding,
                     const char *kind, bool seen_leaving, struct secret *secret)
{
    const struct observer_shared *shared = source->actor->shared;
    fingerprint_t fingerprint = secret_description(secret)->fingerprint;
    _cleanup_(found_homes_free) struct found_homes homes = {0};
    homes_find(&homes, source, finding, fingerprint);

    struct credential_fact fact = {
        .fingerprint = fingerprint,
        .kind = kind,
        .origin = safe_name(shared, source->origin),
        .label = safe_name(shared, finding->label),
        .key_id = safe_public(shared, finding->key_id ?: key_id_beside(source, finding->kind)),
        .subject = safe_public(shared, finding->subject),
        .expires = finding->expires,
        .by_name = is_known_by_name_alone(finding),
        .scanned = secret_scanned_len(secret) >= MATCH_LEN,
        .length = MIN(secret_scanned_len(secret), MESSAGE_SIZE_MAX),
        .seen_leaving = seen_leaving,
        .before_watch = !source->actor->sandbox->is_sealed,
        .passed = shared->listener &&
                  shared->listener->is_passed(source->origin, shared->listener->context),
    };
    homes_describe(&homes, &fact);
    secret_describe(secret, &fact);
    announce(source->actor, &fact);
}

struct disguise_search {
    const struct finding_source *source;
    size_t covered;
};

static void on_known_part(const struct value_match *match, void *context)
{
    struct disguise_search *disguise = context;
    const struct secret *secret = match->owner;
    fingerprint_t fingerprint;
    if (match->end - match->start >= secret_scanned_len(secret) &&
        credential_claim(disguise->source->actor, match->owner, &fingerprint)) {
        fingerprints_add(disguise->source->found, fingerprint);
        disguise->covered += match->end - match->start;
    }
}

/*
 * A known secret that was wrapped or encoded is not a new secret. Otherwise watched code could give
 * it a new home by putting it in a URL.
 */
static bool is_known_in_disguise(const struct finding_source *source, const struct finding *finding)
{
    struct disguise_search disguise = {.source = source};
    matcher_find(vault_matcher(source->actor->shared->vault), finding->value, finding->len,
                 MATCH_BULK, on_known_part, &disguise);
    return disguise.covered && disguise.covered + 2 * (size_t)MATCH_LEN > finding->random_len;
}

struct known_value_search {
    const struct actor *actor;
    bool is_known;
};

static void on_known_value(const struct value_match *match, void *context)
{
    struct known_value_search *search = context;
    fingerprint_t fingerprint;
    search->is_known |=
        !match->is_short && credential_claim(search->actor, match->owner, &fingerprint);
}

bool credential_is_known(const struct actor *actor, const struct finding *finding)
{
    struct vault *vault = actor->shared->vault;
    struct known_value_search search = {
        actor, secret_set_has(actor->sandbox->secrets,
                              vault_fingerprint(vault, finding->value, finding->len))};
    if (!search.is_known)
        matcher_find(vault_matcher(vault), finding->random, finding->random_len, MATCH_BULK,
                     on_known_value, &search);
    return search.is_known;
}

static void learn(const struct finding_source *source, const struct finding *finding,
                  const char *kind, bool seen_leaving)
{
    const struct actor *actor = source->actor;
    struct vault *vault = actor->shared->vault;
    fingerprint_t fingerprint = vault_fingerprint(vault, finding->value, finding->len);
    struct secret *secret = secret_find(vault, fingerprint);
    bool is_sealed = actor->sandbox->is_sealed,
         held = secret_set_has(actor->sandbox->secrets, fingerprint);
    /* Watched code may not add to what is known of a secret from before the watch. */
    bool is_final = is_sealed && secret && secret_predates_watch(secret);
    if (is_sealed && !secret && finding->kind && is_known_in_disguise(source, finding))
        return;

    fingerprints_add(source->found, fingerprint);
    secret = secret ?: secret_new(vault, fingerprint, !actor->shared->is_watching);
    if (finding->kind && !is_final && !secret_scan_for(secret, finding))
        secret_set_note_crowded(actor->sandbox->secrets);
    if (is_final || (is_sealed && held)) {
        credential_share(actor, fingerprint);
        return;
    }
    if (!held)
        add_to_sandbox(actor->sandbox, secret);
    describe(source, finding, kind, seen_leaving, secret);
    const struct discovery_listener *listener = actor->shared->listener;
    if (listener && !is_sealed && finding->kind)
        listener->secret(finding, source->origin, listener->context);
}

void credential_learn(const struct finding *finding, void *source)
{
    learn(source, finding, finding->kind->kind, false);
}

void credential_learn_sent(const struct finding *finding, const struct finding_source *source)
{
    learn(source, finding, finding->kind->kind, true);
}

void credential_learn_stand_in(const struct finding_source *source, const char *kind)
{
    _cleanup_free_ char *name = xformat("stand-in for %s", source->origin);
    learn(source, &(struct finding){.value = name, .len = strlen(name)}, kind, false);
}

/* The broker spells some homes as URLs. A fact has only their hosts and ports. */
static text_list safe_homes(const struct observer_shared *shared, text_list homes,
                            struct strings *safe)
{
    _cleanup_(hosts_free) struct hosts patterns = {0};
    array_each(home, &homes)
        hosts_add(&patterns, *home);
    array_each(pattern, &patterns) {
        _cleanup_free_ char *home = host_pattern_format(pattern);
        strings_add_once(safe, safe_home(shared, home));
    }
    return text_list_of(safe);
}

void credential_add(const struct actor *actor, const struct finding *finding,
                    const struct credential_fact *description)
{
    const struct observer_shared *shared = actor->shared;
    struct credential_fact fact = *description;
    fact.fingerprint = vault_fingerprint(shared->vault, finding->value, finding->len);
    struct secret *secret = secret_find(shared->vault, fact.fingerprint);
    /* The sensor can see the decoy of an issued token before the proxy's word of it is read. */
    if (secret && (!fact.decoy || secret_predates_watch(secret)))
        return;
    /* What belongs to one lease is a stranger's token in any other. */
    bool is_for_all = actor->sandbox == sandboxes_only(actor->sandbox->owner);
    secret = secret ?: secret_new(shared->vault, fact.fingerprint, is_for_all);
    if (!secret_scan_for(secret, finding))
        secret_set_note_crowded(actor->sandbox->secrets);
    if (!secret_set_has(actor->sandbox->secrets, fact.fingerprint) &&
        secret_set_add(actor->sandbox->secrets, secret, shared->is_watching))
        sandbox_begin_epoch(actor->sandbox);

    _cleanup_(strings_free) struct strings homes = {0};
    fact.homes = safe_homes(shared, fact.homes, &homes);
    fact.origin = safe_name(shared, fact.origin);
    fact.label = safe_name(shared, fact.label);
    fact.key_id = safe_public(shared, fact.key_id);
    fact.scanned = secret_scanned_len(secret) >= MATCH_LEN;
    fact.length = MIN(secret_scanned_len(secret), MESSAGE_SIZE_MAX);
    fact.before_watch = true;
    secret_describe(secret, &fact);
    announce(actor, &fact);
}

void credential_pass(const struct actor *actor, fingerprint_t fingerprint)
{
    const struct secret *secret = secret_find(actor->shared->vault, fingerprint);
    if (!secret)
        return;
    struct credential_fact fact = *secret_description(secret);
    fact.passed = true;
    announce(actor, &fact);
}

static void renew_homes(const struct secret *secret, void *context)
{
    const struct actor *actor = context;
    struct credential_fact fact = *secret_description(secret);
    if (!fact.before_watch || !text_starts_with(fact.origin, "file:"))
        return;
    struct finding finding = {.kind = rules_kind(actor->shared->rules, fact.kind),
                              .label = fact.label};
    _cleanup_(found_homes_free) struct found_homes homes = {0};
    homes_find(&homes, &(struct finding_source){.actor = actor, .origin = fact.origin}, &finding,
               fact.fingerprint);
    homes_describe(&homes, &fact);
    if (homes.certain.count || homes.likely.count)
        announce(actor, &fact);
}

void credentials_renew_homes(const struct actor *actor)
{
    secret_set_each_kept(actor->sandbox->secrets, renew_homes, (void *)actor);
}

void credentials_report_losses(const struct actor *actor)
{
    struct secret_losses losses = secret_set_take_losses(actor->sandbox->secrets);
    if (losses.evicted)
        emit_gap(actor, "secrets_evicted", NULL, losses.evicted);
    if (losses.crowded)
        emit_gap(actor, "filter_crowded",
                 "some secrets are scanned for in their commonest encodings only", 0);
    if (losses.unlearned)
        emit_gap(actor, "tokens_unlearned", NULL, losses.unlearned);
}
