#include "audit/recording.h"

#include "facts/trace.h"

#define MAX_CREDENTIALS 100000
#define MAX_LISTED 16

static void usage_free(void *value)
{
    struct usage *usage = value;
    strings_free(&usage->hosts);
    free(usage);
}

static void add_bounded(struct strings *strings, const char *text)
{
    if (text && strings->count < MAX_LISTED)
        strings_add_once(strings, text);
}

static char *origin_key(const char *kind, const char *origin)
{
    return xformat("%s %s", kind ?: "", origin ?: "");
}

static void add_credential(struct recording *recording, const struct credential_fact *credential)
{
    /* by_fingerprint borrows from by_origin, which must therefore never evict. */
    if (table_count(recording->by_origin) == MAX_CREDENTIALS) {
        add_bounded(&recording->gaps, "too many credentials");
        return;
    }

    _cleanup_free_ char *key = origin_key(credential->kind, credential->origin);
    struct usage *usage = table_peek(recording->by_origin, TEXT_KEY(key));
    if (!usage)
        usage = table_put(recording->by_origin, TEXT_KEY(key), xalloc(sizeof(*usage)));
    usage->scanned |= credential->scanned;
    if (!table_peek(recording->by_fingerprint, KEY(credential->fingerprint)))
        table_put(recording->by_fingerprint, KEY(credential->fingerprint), usage);
}

static void add_reads(struct recording *recording, const fingerprint_list *credentials)
{
    array_each(fingerprint, credentials) {
        struct usage *usage = table_peek(recording->by_fingerprint, KEY(*fingerprint));
        if (usage)
            usage->read = true;
    }
}

static void add_send(struct recording *recording, const struct send_fact *send)
{
    if (send->exit != EXIT_NETWORK)
        return;
    if (send->tls == TLS_UNREAD)
        add_bounded(&recording->gaps, "unread TLS");

    char address[ADDRESS_TEXT_MAX];
    const char *host = send->host ?: send->sni ?: address_format(&send->address, address);
    array_each(sighting, &send->sightings) {
        struct usage *usage = table_peek(recording->by_fingerprint, KEY(sighting->fingerprint));
        if (usage)
            add_bounded(&usage->hosts, host);
    }
}

static void add_fact(struct recording *recording, const struct fact *fact)
{
    if (fact->type == FACT_START && !recording->sensor)
        recording->sensor = xstrdup(fact->start.sensor ?: "unknown");
    else if (fact->type == FACT_CREDENTIAL)
        add_credential(recording, &fact->credential);
    else if (fact->type == FACT_READ)
        add_reads(recording, &fact->read.credentials);
    else if (fact->type == FACT_GETENV && !fact->getenv.listing)
        add_reads(recording, &fact->getenv.credentials);
    else if (fact->type == FACT_SEND)
        add_send(recording, &fact->send);
    else if (fact->type == FACT_GAP)
        add_bounded(&recording->gaps, fact->gap.cause);
}

int recording_new(struct recording **out, const char *path)
{
    _cleanup_(trace_reader_free) struct trace_reader *reader = NULL;
    int err = trace_reader_new(&reader, path);
    if (err)
        return err;

    _cleanup_(recording_free) struct recording *recording = xalloc(sizeof(*recording));
    recording->by_origin = table_new(MAX_CREDENTIALS, usage_free);
    recording->by_fingerprint = table_new(MAX_CREDENTIALS, NULL);
    for (const struct fact *fact; (err = trace_reader_next(reader, &fact)) > 0;)
        add_fact(recording, fact);
    if (!err)
        *out = take_ptr(recording);
    return err;
}

void recording_free(struct recording **recording)
{
    if (!*recording)
        return;
    table_free(&(*recording)->by_fingerprint);
    table_free(&(*recording)->by_origin);
    strings_free(&(*recording)->gaps);
    free((*recording)->sensor);
    free_pointer(recording);
}

const struct usage *recording_usage(const struct recording *recording,
                                    const struct found_secret *secret)
{
    array_each(origin, &secret->origins) {
        _cleanup_free_ char *key = origin_key(secret->kind->kind, *origin);
        const struct usage *usage = table_peek(recording->by_origin, TEXT_KEY(key));
        if (usage)
            return usage;
    }
    return NULL;
}
