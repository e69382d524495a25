#include "broker/decoy/rotation.h"

#include "base/log.h"
#include "base/text.h"
#include "broker/common/keyring.h"
#include "broker/decoy/announce.h"
#include "broker/decoy/real_file.h"
#include "broker/decoy/teach.h"
#include "secrets/vault/secret.h"

struct rotation {
    struct holdings *holdings;
    ARRAY(struct real_file *) files;
    bool has_warned_of_variable;
};

struct rotation *rotation_new(struct holdings *holdings)
{
    struct rotation *rotation = xalloc(sizeof(*rotation));
    rotation->holdings = holdings;
    _cleanup_(strings_free) struct strings paths = {0};
    array_each(held, &holdings->texts) {
        struct real_file *file = held->type == HELD_FILE ? real_file_new(holdings, held) : NULL;
        if (!file)
            continue;
        *array_push(&rotation->files) = file;
        strings_add(&paths, held->resolved);
    }
    user_files_allow_updates(holdings_user(holdings), &paths);
    return rotation;
}

void rotation_free(struct rotation **rotation)
{
    struct rotation *taken = take_ptr(*rotation);
    if (!taken)
        return;
    array_each(file, &taken->files)
        real_file_free(file);
    array_free(&taken->files);
    free(taken);
}

/* The old value stays in the vault: it may be good for a while yet. */
static void take_new_value(const struct holdings *holdings, struct held_secret *secret,
                           const char *value)
{
    struct credential_fact fact = *holdings_describe(holdings, secret);
    fact.expires = 0;
    teach_token(holdings->options.observer, holdings->options.rules, 0, value, &fact);
    buffer_free(&secret->real);
    buffer_add_text(&secret->real, value);
}

static void save(struct rotation *rotation, const struct held_secret *secret)
{
    const struct holdings *holdings = rotation->holdings;
    bool is_in_file = false;
    array_each(file, &rotation->files)
        is_in_file |= real_file_save(*file, secret);
    if (is_in_file || rotation->has_warned_of_variable)
        return;
    rotation->has_warned_of_variable = true;
    _cleanup_free_ char *name = announced_name(holdings, secret->origins.items[0]);
    log_warning("a server has replaced the token in %s; the new one is in no file, so it lasts "
                "only for this run",
                name);
}

static struct held_secret *find_brokered(const struct holdings *holdings, const char *decoy)
{
    array_each(secret, &holdings->secrets) {
        if ((*secret)->fate == FATE_BROKERED && text_equal((*secret)->decoy, decoy))
            return *secret;
    }
    return NULL;
}

void rotation_on_issued(struct slice record, void *context)
{
    struct rotation *rotation = context;
    _cleanup_(brokered_free) struct brokered *issued = issued_parse(record);
    if (!issued)
        return;
    struct held_secret *secret = find_brokered(rotation->holdings, issued->decoy);
    if (!secret) {
        teach_issued(rotation->holdings->options.observer, rotation->holdings->options.rules,
                     issued);
    } else if (issued->real && !text_equal(issued->real, secret->real.data)) {
        take_new_value(rotation->holdings, secret, issued->real);
        save(rotation, secret);
    }
}

static void on_rotated_outside(struct held_secret *secret, const char *value, void *context)
{
    const struct holdings *holdings = context;
    const struct vault *vault = observer_vault(holdings->options.observer);
    const struct secret *known = secret_find(vault, vault_fingerprint(vault, value, strlen(value)));
    if (text_equal(value, secret->real.data) || (known && secret_description(known)->decoy))
        return;
    take_new_value(holdings, secret, value);
    const struct credential_fact *fact = holdings_describe(holdings, secret);
    brokered_send(holdings->options.link, RECORD_CREDENTIAL,
                  &(struct brokered){.decoy = secret->decoy,
                                     .real = secret->real.data,
                                     .kind = (char *)fact->kind,
                                     .origin = (char *)fact->origin});
}

void rotation_follow_files(struct rotation *rotation)
{
    array_each(file, &rotation->files)
        real_file_follow(*file, on_rotated_outside, rotation->holdings);
}
