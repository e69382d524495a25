#include "broker/supply/supplies.h"

#include "base/text.h"
#include "broker/source/github.h"

/* One credential of the keyring, and where its real value comes from. */
struct supplied {
    struct brokered *credential;
    struct supply *supply; /* NULL while the rules do not offer it */
    bool is_session_token;
    uint64_t version; /* of the supply's value that the credential has */
};

struct minted_supply {
    char *source;
    struct supply *supply;
};

struct supplies {
    struct broker_session *session;
    struct supplier *supplier;
    const char *sandbox;
    const struct strings *variables;
    ARRAY(struct supplied) credentials;
    ARRAY(struct minted_supply) minted;
};

struct supply_state {
    struct http_filter filter;
    struct supply_waiter waiter;
    size_t ready; /* how many of the logins are */
};

void supplies_report_decoy(struct broker_link *analyser, const struct brokered *credential)
{
    struct brokered decoy = *credential;
    decoy.real = NULL;
    brokered_send(analyser, RECORD_ISSUED, &decoy);
}

void supplies_share(struct supplier *supplier, const struct offers *offers)
{
    array_each(offer, offers) {
        if (offer->entry && source_mints(offer->entry))
            continue;
        struct supply *supply = supplier_shared(supplier, offer->source);
        supply_define(supply, offer->entry ? offer->entry->json : "");
        supply_report_as(supply, offer->model->kind, 0);
        supply_prepare(supply);
    }
}

struct supplies *supplies_new(struct broker_session *session, struct supplier *supplier,
                              const char *sandbox, const struct strings *variables)
{
    struct supplies *supplies = xalloc(sizeof(*supplies));
    *supplies = (struct supplies){session, supplier, sandbox, .variables = variables};
    return supplies;
}

void supplies_free(struct supplies **supplies)
{
    struct supplies *taken = take_ptr(*supplies);
    if (!taken)
        return;
    array_each(minted, &taken->minted) {
        supply_free(&minted->supply);
        free(minted->source);
    }
    array_free(&taken->minted);
    array_free(&taken->credentials);
    free(taken);
}

static struct supplied *find_supplied(const struct supplies *supplies,
                                      const struct brokered *credential)
{
    array_each(supplied, &supplies->credentials) {
        if (supplied->credential == credential)
            return supplied;
    }
    return NULL;
}

static struct supply *minted_supply(struct supplies *supplies, const struct offer *offer)
{
    array_each(minted, &supplies->minted) {
        if (text_equal(minted->source, offer->source))
            return minted->supply;
    }
    const struct broker_session *session = supplies->session;
    struct supply *supply =
        supply_new(supplies->supplier, offer->source, supplies->sandbox, session->grant_names);
    supply_report_as(supply, offer->model->kind, session->lease);
    *array_push(&supplies->minted) = (struct minted_supply){xstrdup(offer->source), supply};
    return supply;
}

/* A token that was minted for other repositories, or with other rights, must not be used on. */
static void define_minted(const struct broker_session *session, const struct offer *offer,
                          const struct supplied *supplied)
{
    _cleanup_(buffer_free) struct buffer definition = {0};
    struct brokered *credential = supplied->credential;
    struct token_scope scope = {0};
    if (offer->entry->method == METHOD_GITHUB_APP)
        github_token_scope(session->rules, offer->entry, session->grant_names, &scope);
    credential->repositories = scope.repositories;
    credential->is_read_only = scope.is_read_only;
    buffer_format(&definition, "%s %d", offer->entry->json, scope.is_read_only);
    array_each(name, &scope.repositories)
        buffer_format(&definition, " %s", *name);
    supply_define(supplied->supply, definition.data);
}

/* It stays in the keyring, since exchanges point to it, and its value must still be scrubbed. */
static void withdraw(struct supplied *supplied)
{
    struct brokered *credential = supplied->credential;
    strings_free(&credential->homes);
    strings_free(&credential->places);
    strings_free(&credential->granted_as);
    strings_free(&credential->repositories);
    brokered_parse_homes(credential);
    *supplied = (struct supplied){.credential = credential};
}

static struct supplied *add_supplied(struct supplies *supplies, const struct offer *offer,
                                     const char *decoy)
{
    struct brokered *credential = xalloc(sizeof(*credential));
    *credential = (struct brokered){
        .decoy = xstrdup(decoy),
        .real = xstrdup(""),
        .kind = xstrdup(offer->model->kind),
        .origin = xstrdup(offer->model->origin),
        .label = xstrdup(offer->variable),
        .key_id = xstrdup(
            offer->id_variable ? environment_get(supplies->variables, offer->id_variable) : NULL),
        .signs = offer->model->signs,
        .lease = supplies->session->lease,
    };
    struct supplied *supplied = array_push(&supplies->credentials);
    supplied->credential = keyring_add(&supplies->session->keyring, credential);
    return supplied;
}

static void take_offer(struct supplies *supplies, const struct offer *offer, const char *decoy)
{
    struct broker_session *session = supplies->session;
    struct supplied *supplied =
        find_supplied(supplies, keyring_find(&session->keyring, slice_of(decoy)))
            ?: add_supplied(supplies, offer, decoy);
    struct brokered *credential = supplied->credential;
    strings_merge(&credential->homes, &offer->model->homes);
    strings_merge(&credential->places, &offer->model->places);
    strings_merge(&credential->granted_as, &offer->model->granted_as);
    brokered_parse_homes(credential);
    supplies_report_decoy(session->link, credential);

    bool mints = offer->entry && source_mints(offer->entry);
    supplied->is_session_token = offer->is_session_token;
    supplied->supply =
        mints ? minted_supply(supplies, offer) : supplier_shared(supplies->supplier, offer->source);
    if (mints)
        define_minted(session, offer, supplied);
}

void supplies_follow(struct supplies *supplies, const struct offers *offers)
{
    array_each(supplied, &supplies->credentials)
        withdraw(supplied);
    array_each(offer, offers) {
        const char *decoy = environment_get(supplies->variables, offer->variable);
        if (decoy)
            take_offer(supplies, offer, decoy);
    }
}

/* All are brought up to date, since any of their values must be kept out of the response. */
static void copy_values(struct supplies *supplies)
{
    array_each(supplied, &supplies->credentials) {
        uint64_t version = 0;
        const struct source_value *value =
            supplied->supply ? supply_value(supplied->supply, &version) : NULL;
        if (!value || version == supplied->version)
            continue;
        struct brokered *credential = supplied->credential;
        supplied->version = version;
        message_text_replace(
            &credential->real,
            slice_of_buffer(supplied->is_session_token ? &value->session_token : &value->secret));
        free(credential->real_key_id);
        credential->real_key_id = xstrdup(value->key_id.len ? value->key_id.data : NULL);
        supplies->session->keyring.version++;
    }
}

static void refuse(struct supply_state *state, const char *problem, uint64_t retry_after)
{
    struct exchange *exchange = state->filter.exchange;
    _cleanup_free_ char *sentence = xformat("The broker has no credential for $%s. %s",
                                            exchange->logins.items[state->ready]->label, problem);
    exchange_refuse(exchange, &(struct refusal){503, "source_failed", sentence, retry_after});
}

/* Returns false if the request has to wait, or has been refused. */
static bool pass_when_ready(struct supply_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    struct supplies *supplies = exchange->session->supplies;
    for (; supplies && state->ready < exchange->logins.count; state->ready++) {
        const struct supplied *supplied =
            find_supplied(supplies, exchange->logins.items[state->ready]);
        if (supplied && !supplied->supply)
            refuse(state, "The rules no longer offer it.", 0);
        if (exchange->closed || (supplied && !supply_await(supplied->supply, &state->waiter)))
            return false;
    }
    if (supplies)
        copy_values(supplies);
    filter_pass_head(&state->filter, FLOW_REQUEST);
    return true;
}

static void on_ready(struct supply_waiter *waiter, const char *problem, uint64_t retry_after)
{
    struct supply_state *state = container_of(waiter, struct supply_state, waiter);
    if (problem) {
        refuse(state, problem, retry_after);
        return;
    }
    state->ready++;
    if (pass_when_ready(state))
        filter_proceed(&state->filter);
}

static void on_head(struct http_filter *filter)
{
    struct supply_state *state = container_of(filter, struct supply_state, filter);
    state->waiter.ready = on_ready;
    if (!pass_when_ready(state) && !filter->exchange->closed)
        filter_wait(filter);
}

static void on_close(struct http_filter *filter)
{
    supply_cancel(&container_of(filter, struct supply_state, filter)->waiter);
}

const struct filter_type supply_filter = {
    .size = sizeof(struct supply_state),
    .request = {.head = on_head},
    .close = on_close,
};
