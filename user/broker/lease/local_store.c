/*
 * The store of a broker that stands alone. All of it is in memory, and each change is written to a
 * journal first. The journal has three sorts of line:
 *
 *   {"lease": {…}}
 *   {"revoke": ID, "at": TIME}
 *   {"use": ID, "grant": KEY, "requests": N, "tokens": N, "times": [TIME…]}    to add to a quota
 */
#include "base/clock.h"
#include "base/table.h"
#include "broker/lease/journal.h"
#include "broker/lease/store.h"
#include "broker/tap/tap.h"

#define LEASES_MAX 200000
#define TICKS_PER_CHORE 4

struct stored_lease {
    struct lease *lease;
    struct quota_list quotas;
};

struct local_store {
    struct lease_store store;
    struct table *leases; /* of struct stored_lease, by id */
    struct journal journal;
    bool is_behind; /* the journal lacks something that has happened all the same */
    char *directory;
    const char *authority;
    struct broker_link *analyser;
    char *problem;
    unsigned ticks;
};

static struct local_store *local_of(struct lease_store *store)
{
    return container_of(store, struct local_store, store);
}

static void stored_lease_free(void *value)
{
    struct stored_lease *stored = value;
    lease_free(&stored->lease);
    quota_list_free(&stored->quotas);
    free(stored);
}

static struct stored_lease *find_stored(const struct local_store *local, const char *id)
{
    return id ? table_peek(local->leases, TEXT_KEY(id)) : NULL;
}

/* Takes the lease over. */
static void keep(struct local_store *local, struct lease *lease)
{
    struct stored_lease *stored = xalloc(sizeof(*stored));
    stored->lease = lease;
    table_put(local->leases, TEXT_KEY(lease->id), stored);
}

static void mark_revoked(struct stored_lease *stored, uint64_t time)
{
    stored->lease->revoked = stored->lease->revoked ?: time;
    strings_free(&stored->lease->variables);
    quota_list_free(&stored->quotas);
}

static void read_use(const cJSON *line, struct stored_lease *stored)
{
    struct quota *quota = quota_list_get(&stored->quotas, json_get_hex(line, "grant"));
    quota->requests += json_get_number(line, "requests");
    quota->tokens += json_get_number(line, "tokens");
    const cJSON *times = json_get(line, "times");
    for (const cJSON *time = times ? times->child : NULL; time; time = time->next)
        json_whole_number(time, JSON_INTEGER_MAX, array_push(&quota->times));
}

static bool read_line(const cJSON *line, void *context)
{
    struct local_store *local = context;
    struct lease *lease = lease_read(json_get(line, "lease"));
    struct stored_lease *revoked = find_stored(local, json_get_text(line, "revoke"));
    struct stored_lease *used = find_stored(local, json_get_text(line, "use"));
    if (lease)
        keep(local, lease);
    else if (revoked)
        mark_revoked(revoked, json_get_number(line, "at") ?: 1);
    else if (used)
        read_use(line, used);
    return lease || json_get_text(line, "revoke") || json_get_text(line, "use");
}

static struct json_writer begin_line(struct buffer *out)
{
    struct json_writer json = {.out = out};
    json_open(&json, NULL);
    return json;
}

static void end_line(struct json_writer *json)
{
    json_close(json);
    buffer_add_char(json->out, '\n');
}

static void write_lease(struct buffer *out, const struct lease *lease)
{
    struct json_writer json = begin_line(out);
    lease_write(lease, &json, "lease");
    end_line(&json);
}

static void write_use(struct buffer *out, const struct lease *lease, const struct quota *use)
{
    struct json_writer json = begin_line(out);
    json_text(&json, "use", lease->id);
    json_hex(&json, "grant", use->key);
    json_unsigned(&json, "requests", use->requests);
    json_unsigned(&json, "tokens", use->tokens);
    json_open_list(&json, "times");
    for (size_t i = use->oldest; i < use->times.count; i++)
        json_unsigned(&json, NULL, use->times.items[i]);
    json_close_list(&json);
    end_line(&json);
}

/* Returns whether the write worked. */
static bool note_write(struct local_store *local, int err)
{
    if (err) {
        free(local->problem);
        local->problem =
            xformat("The leases in %s cannot be written: %s.", local->directory, strerror(-err));
    }
    if (local->store.is_up != !err)
        broker_link_log(local->analyser, err ? LOG_LEVEL_WARNING : LOG_LEVEL_NOTE, "%s",
                        err ? local->problem : "the leases can be written again");
    return local->store.is_up = !err;
}

static int rewrite(struct local_store *local)
{
    _cleanup_(buffer_free) struct buffer lines = {0};
    table_each(entry, local->leases) {
        const struct stored_lease *stored = table_value(entry);
        write_lease(&lines, stored->lease);
        array_each(quota, &stored->quotas)
            write_use(&lines, stored->lease, quota);
    }
    int err = journal_rewrite(&local->journal, slice_of_buffer(&lines));
    local->is_behind &= err != 0;
    return err;
}

static bool append(struct local_store *local, const struct buffer *lines, bool syncs)
{
    int err = journal_append(&local->journal, slice_of_buffer(lines));
    return note_write(local, err ?: syncs ? journal_sync(&local->journal) : 0);
}

static void local_add(struct lease_store *store, const struct lease *lease, store_handler *handler,
                      void *context)
{
    struct local_store *local = local_of(store);
    const struct stored_lease *old = find_stored(local, lease->id);
    _cleanup_(buffer_free) struct buffer line = {0};
    write_lease(&line, lease);
    if (old && !lease_refusal(old->lease)) {
        handler(&(struct store_answer){0}, context);
    } else if (!old && table_count(local->leases) >= LEASES_MAX) {
        handler(&(struct store_answer){.problem = "The broker has too many leases."}, context);
    } else if (!append(local, &line, true)) {
        handler(&(struct store_answer){.problem = local->problem}, context);
    } else {
        keep(local, lease_copy(lease));
        handler(&(struct store_answer){NULL, lease, local->authority}, context);
    }
}

static void local_find(struct lease_store *store, const char *id, store_handler *handler,
                       void *context)
{
    const struct stored_lease *stored = find_stored(local_of(store), id);
    handler(&(struct store_answer){.lease = stored ? stored->lease : NULL}, context);
}

/* A revocation holds at once, even if it cannot be written yet. */
static void local_revoke(struct lease_store *store, const char *id, store_handler *handler,
                         void *context)
{
    struct local_store *local = local_of(store);
    struct stored_lease *stored = find_stored(local, id);
    if (!stored) {
        handler(&(struct store_answer){0}, context);
        return;
    }
    mark_revoked(stored, clock_epoch_ms());
    _cleanup_(buffer_free) struct buffer line = {0};
    struct json_writer json = begin_line(&line);
    json_text(&json, "revoke", id);
    json_unsigned(&json, "at", stored->lease->revoked);
    end_line(&json);
    bool is_written = append(local, &line, true);
    local->is_behind |= !is_written;
    handler(&(struct store_answer){is_written ? NULL : local->problem, .lease = stored->lease},
            context);
}

static void forget_ended(struct local_store *local)
{
    uint64_t now = clock_epoch_ms();
    local->store.in_force = 0;
    table_each(entry, local->leases) {
        uint64_t end = lease_end(((const struct stored_lease *)table_value(entry))->lease);
        local->store.in_force += end > now;
        if (end + LEASE_REMEMBERED_MS < now)
            table_remove_entry(local->leases, entry);
    }
}

static void local_tick(struct lease_store *store, _unused_ const lease_list *busy)
{
    struct local_store *local = local_of(store);
    if (local->ticks++ % TICKS_PER_CHORE)
        return;
    forget_ended(local);
    bool rewrites = local->is_behind || !store->is_up || journal_is_overgrown(&local->journal);
    note_write(local, rewrites ? rewrite(local) : journal_sync(&local->journal));
}

/* NULL if the session's lease has been revoked or replaced. */
static struct stored_lease *stored_of(struct broker_session *session)
{
    const struct leased_session *leased = leased_session_of(session);
    struct stored_lease *stored = find_stored(local_of(leased->store), leased->lease->id);
    bool is_same = stored && stored->lease->serial == leased->lease->serial;
    return is_same && !stored->lease->revoked ? stored : NULL;
}

static void local_claim(struct quota_claim *claim)
{
    const struct leased_session *leased = leased_session_of(claim->session);
    struct stored_lease *stored = stored_of(claim->session);
    const struct refusal *ended = stored ? lease_refusal(stored->lease) : &revoked_refusal;
    uint64_t now = clock_epoch_ms();
    if (ended)
        return claim->decided(claim, ended);
    if (!quota_list_admits(&stored->quotas, claim, now))
        return;

    _cleanup_(buffer_free) struct buffer lines = {0};
    array_each(grant, claim->grants) {
        const struct grant_limits *limits = &(*grant)->limits;
        if (limits->requests)
            write_use(&lines, stored->lease,
                      &(struct quota){(*grant)->key, 1, .times = {&now, limits->within > 0, 0}});
    }
    if (lines.len && !append(local_of(leased->store), &lines, false))
        return claim->decided(claim, &store_is_away);
    quota_list_count(&stored->quotas, claim, now);
    claim->decided(claim, NULL);
}

static void local_give_back(const struct quota_claim *claim, const struct grant *grant)
{
    struct stored_lease *stored = stored_of(claim->session);
    if (stored)
        quota_list_get(&stored->quotas, grant->key)->in_progress--;
}

static void local_spend(struct broker_session *session, const struct grant *grant, uint64_t tokens)
{
    struct local_store *local = local_of(leased_session_of(session)->store);
    struct stored_lease *stored = stored_of(session);
    if (!stored)
        return;
    quota_list_get(&stored->quotas, grant->key)->tokens += tokens;
    _cleanup_(buffer_free) struct buffer line = {0};
    write_use(&line, stored->lease, &(struct quota){grant->key, .tokens = tokens});
    local->is_behind |= !append(local, &line, false);
}

int local_store_new(struct lease_store **out, const int files[2], const char *directory,
                    const char *authority, struct broker_link *analyser)
{
    static const struct store_ops ops = {local_add,
                                         local_find,
                                         local_revoke,
                                         local_tick,
                                         {local_claim, NULL, local_give_back, local_spend}};

    struct local_store *local = xalloc(sizeof(*local));
    *local = (struct local_store){
        .store = {&ops, .is_up = true},
        .leases = table_new(SIZE_MAX, stored_lease_free), /* local_add() bounds it */
        .directory = xstrdup(directory),
        .authority = authority,
        .analyser = analyser,
    };
    local->store.name = local->directory;
    *out = &local->store;
    int err = journal_open(&local->journal, files, directory, read_line, local);
    if (err)
        return err;
    forget_ended(local);
    err = rewrite(local);
    return err ? log_errno(err, "cannot write the leases in %s", directory) : 0;
}
