#include "broker/lease/lease.h"

#include <sodium.h>

#include "base/clock.h"
#include "broker/decoy/make.h"
#include "broker/lease/store.h"
#include "broker/tap/tap.h"

/* About 238 bits, so a hash needs neither salt nor stretching. */
#define PASSWORD_LEN 40
#define VERIFIER_SIZE (2 * crypto_generichash_BYTES + 1)

const struct refusal store_is_away = {
    503, "store_away", "The broker cannot use its store of leases, so it refuses all requests.", 1};

static void hash_password(const char *password, char verifier[VERIFIER_SIZE])
{
    uint8_t hash[crypto_generichash_BYTES];
    crypto_generichash(hash, sizeof(hash), (const uint8_t *)password, strlen(password), NULL, 0);
    sodium_bin2hex(verifier, VERIFIER_SIZE, hash, sizeof(hash));
}

char *lease_make_password(struct lease *lease)
{
    char *password = random_token("", LETTERS DIGITS, PASSWORD_LEN);
    hash_password(password, lease->verifier = xalloc(VERIFIER_SIZE));
    randombytes_buf(&lease->serial, sizeof(lease->serial));
    return password;
}

bool lease_has_password(const struct lease *lease, const char *password)
{
    char verifier[VERIFIER_SIZE];
    hash_password(password, verifier);
    return !sodium_memcmp(verifier, lease->verifier, VERIFIER_SIZE);
}

bool lease_is_for(const struct lease *lease, const struct address *client)
{
    _cleanup_(hosts_free) struct hosts networks = {0};
    array_each(network, &lease->networks)
        hosts_add(&networks, *network);
    return hosts_match(&networks, NULL, client, 0);
}

uint64_t lease_end(const struct lease *lease)
{
    return lease->revoked ? MIN(lease->revoked, lease->expires) : lease->expires;
}

const struct refusal *lease_refusal(const struct lease *lease)
{
    static const struct refusal expired = {403, "lease_expired",
                                           "This sandbox's lease has expired.", 0};
    if (lease->revoked)
        return &revoked_refusal;
    return clock_epoch_ms() >= lease->expires ? &expired : NULL;
}

static void add_strings(struct json_writer *json, const char *key, const struct strings *texts)
{
    json_texts(json, key, (const char *const *)texts->items, texts->count);
}

void lease_write(const struct lease *lease, struct json_writer *json, const char *key)
{
    json_open(json, key);
    json_text(json, "id", lease->id);
    json_hex(json, "serial", lease->serial);
    json_text(json, "verifier", lease->verifier);
    add_strings(json, "from", &lease->networks);
    json_unsigned(json, "started", lease->started);
    json_unsigned(json, "expires", lease->expires);
    json_unsigned(json, "revoked", lease->revoked);
    add_strings(json, "grants", &lease->grant_names);
    add_strings(json, "decoys", &lease->variables);
    json_close(json);
}

struct lease *lease_read(const cJSON *object)
{
    _cleanup_(lease_free) struct lease *lease = xalloc(sizeof(*lease));
    *lease = (struct lease){
        .id = xstrdup(json_get_text(object, "id")),
        .serial = json_get_hex(object, "serial"),
        .verifier = xstrdup(json_get_text(object, "verifier")),
        .started = json_get_number(object, "started"),
        .expires = json_get_number(object, "expires"),
        .revoked = json_get_number(object, "revoked"),
    };
    json_get_texts(object, "from", &lease->networks);
    json_get_texts(object, "grants", &lease->grant_names);
    json_get_texts(object, "decoys", &lease->variables);
    bool is_whole = lease->id && lease->expires && lease->verifier &&
                    strlen(lease->verifier) == VERIFIER_SIZE - 1;
    return is_whole ? take_ptr(lease) : NULL;
}

struct lease *lease_copy(const struct lease *lease)
{
    struct lease *copy = xalloc(sizeof(*copy));
    *copy = (struct lease){xstrdup(lease->id),        lease->serial,
                           xstrdup(lease->verifier),  .started = lease->started,
                           .expires = lease->expires, .revoked = lease->revoked};
    strings_merge(&copy->networks, &lease->networks);
    strings_merge(&copy->grant_names, &lease->grant_names);
    strings_merge(&copy->variables, &lease->variables);
    return copy;
}

void lease_free(struct lease **lease)
{
    struct lease *taken = take_ptr(*lease);
    if (!taken)
        return;
    free(taken->id);
    free(taken->verifier);
    strings_free(&taken->networks);
    strings_free(&taken->grant_names);
    strings_free(&taken->variables);
    free(taken);
}
