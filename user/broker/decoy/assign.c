#include "broker/decoy/assign.h"

#include "base/text.h"
#include "broker/decoy/make.h"
#include "broker/decoy/schemes.h"
#include "broker/grants/reach.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/rclone.h"
#include "secrets/discover/search.h"

#define TRIES 16

/* A secret that may be attached, while its homes are worked out. */
struct assignment {
    struct held_secret *secret;
    struct credential_homes homes;
    struct brokered *credential; /* in the keyring; NULL if no request could carry it */
    size_t own_homes;            /* how many homes it had before grants added theirs */
};

/* A password of one or two characters has so few decoys that one may be taken. */
static void make_decoys(const struct holdings *holdings)
{
    _cleanup_(table_free) struct table *taken = table_new(SIZE_MAX, NULL);
    array_each(item, &holdings->secrets) {
        struct held_secret *secret = *item;
        for (size_t i = 0; i < TRIES && secret->fate != FATE_PASSED; i++) {
            free(secret->decoy);
            secret->decoy = decoy_make(holdings->options.rules, slice_of_buffer(&secret->real));
            struct finding as_real = {.value = secret->decoy, .len = strlen(secret->decoy)};
            if (!holdings_find(holdings, &as_real) && !table_peek(taken, TEXT_KEY(secret->decoy)))
                break;
        }
        if (secret->decoy)
            table_put(taken, TEXT_KEY(secret->decoy), secret);
    }
}

/* rclone stores a password obscured, and sends it plain. The two decoys must agree likewise. */
static void match_obscured(const struct holdings *holdings, struct held_secret *secret)
{
    _cleanup_(buffer_free) struct buffer plain = {0}, obscured = {0};
    if (!secret->decoy || !rclone_reveal(slice_of_buffer(&secret->real), &plain))
        return;
    const struct held_secret *password =
        holdings_find(holdings, &(struct finding){.value = plain.data, .len = plain.len});
    if (!password || !password->decoy)
        return;
    rclone_obscure(slice_of(password->decoy), &obscured);
    free(secret->decoy);
    secret->decoy = buffer_take(&obscured);
}

/* The proxy signs AWS requests again. What any other key signs, it cannot. */
static bool can_be_attached(const struct held_secret *secret, const struct credential_kind *kind,
                            const struct strings *places)
{
    if (kind->signs)
        return text_equal(kind->kind, "aws");
    if (secret->in_other_protocol && kind_names_no_issuer(kind))
        return false;
    return places->count != 1 || !strings_contain(places, "raw");
}

static void prepare(const struct holdings *holdings, struct assignment *assignment,
                    struct keyring *keyring)
{
    const struct decoy_options *options = &holdings->options;
    struct held_secret *secret = assignment->secret;
    const struct credential_fact *fact = holdings_describe(holdings, secret);
    const struct credential_kind *kind = rules_kind(options->rules, fact->kind);
    engine_find_homes(options->engine, options->sandbox, options->directory, secret->fingerprint,
                      &assignment->homes);
    if (!kind || !can_be_attached(secret, kind, &assignment->homes.places)) {
        secret->fate = FATE_UNATTACHABLE;
        return;
    }
    struct brokered *credential = xalloc(sizeof(*credential));
    *credential = (struct brokered){
        .decoy = xstrdup(secret->decoy),
        .real = xstrdup(buffer_text(&secret->real)),
        .kind = xstrdup(fact->kind),
        .origin = xstrdup(fact->origin),
        .label = xstrdup(fact->label),
        .key_id = xstrdup(fact->key_id),
        .signs = kind->signs,
    };
    array_each(home, &assignment->homes.all)
        strings_add(&credential->homes, *home);
    array_each(place, &assignment->homes.places) {
        if (!text_equal(*place, "raw"))
            strings_add(&credential->places, *place);
    }
    struct folders folders = holdings_folders(holdings);
    grants_name_credential(options->rules, &folders, &secret->origins, credential);
    assignment->own_homes = credential->homes.count;
    assignment->credential = keyring_add(keyring, credential);
}

bool is_proxy_login(const struct holdings *holdings, const struct held_secret *secret)
{
    array_each(origin, &secret->origins) {
        struct slice name = slice_of(*origin);
        if (slice_skip(&name, "env:") &&
            list_has(holdings->options.rules, LIST_CLIENT_PROXY_VARIABLES, name))
            return secret->fate != FATE_PASSED;
    }
    return false;
}

/*
 * A proxy's error page may quote the request, login and all. With no home, the password is attached
 * nowhere, but is still replaced by its decoy in each response.
 */
static void send_proxy_login(const struct holdings *holdings, const struct brokered *credential)
{
    struct brokered homeless = *credential;
    homeless.homes = (struct strings){0};
    brokered_send(holdings->options.link, RECORD_CREDENTIAL, &homeless);
}

static void send_if_reached(const struct holdings *holdings, struct assignment *assignment,
                            const struct keyring *keyring)
{
    struct held_secret *secret = assignment->secret;
    struct brokered *credential = assignment->credential;
    if (!credential)
        return;
    const struct decoy_options *options = &holdings->options;
    grants_find_reach(options->rules, options->learns, keyring, credential, &secret->reached);
    for (size_t i = assignment->own_homes; i < credential->homes.count; i++)
        strings_add_once(&assignment->homes.certain, credential->homes.items[i]);
    if (!secret->reached.count) {
        if (is_proxy_login(holdings, secret))
            send_proxy_login(holdings, credential);
        return;
    }
    secret->fate = FATE_BROKERED;
    array_each(home, &credential->homes) {
        if (strings_contain(&assignment->homes.certain, *home) ||
            strings_contain(&assignment->homes.likely, *home))
            scheme_prefix_home(holdings, secret, home);
    }
    brokered_send(holdings->options.link, RECORD_CREDENTIAL, credential);
}

static void teach_decoy(const struct holdings *holdings, const struct assignment *assignment)
{
    const struct held_secret *secret = assignment->secret;
    struct slice decoy = slice_of(secret->decoy), random = slice_from(decoy, secret->random.start);
    random.len = MIN(random.len, secret->random.end - secret->random.start);
    struct finding finding = {
        .value = decoy.data,
        .len = decoy.len,
        .random = random.data,
        .random_len = is_scannable(random) || is_scannable_whole(random) ? random.len : 0,
        .in_base64 = secret->in_base64,
    };
    struct credential_fact fact = *holdings_describe(holdings, secret);
    fact.homes = text_list_of(&assignment->homes.certain);
    fact.likely_homes = text_list_of(&assignment->homes.likely);
    fact.decoy = true;
    observer_add_credential(holdings->options.observer, 0, &finding, &fact);
}

void assign_decoys(struct holdings *holdings)
{
    make_decoys(holdings);
    _cleanup_(keyring_free) struct keyring keyring = {0};
    ARRAY(struct assignment) assignments = {0};
    array_each(secret, &holdings->secrets) {
        match_obscured(holdings, *secret);
        if ((*secret)->fate == FATE_PASSED)
            observer_pass_credential(holdings->options.observer, (*secret)->fingerprint);
        else
            array_push(&assignments)->secret = *secret;
    }
    array_each(assignment, &assignments)
        prepare(holdings, assignment, &keyring);
    array_each(assignment, &assignments) {
        send_if_reached(holdings, assignment, &keyring);
        teach_decoy(holdings, assignment);
        if (assignment->credential)
            strings_merge(&holdings->granted_names, &assignment->credential->granted_as);
        credential_homes_free(&assignment->homes);
    }
    array_free(&assignments);
}
