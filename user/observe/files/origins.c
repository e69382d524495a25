#include "observe/files/origins.h"

#include <unistd.h>

#include "observe/files/recent_files.h"
#include "secrets/discover/bulk.h"

#define STREAM_TOKENS_MAX 1024
#define PARSED_MAX (16 << 10)

struct origins {
    struct recent_files *recent_files;
    struct table *stream_tokens; /* for each token that came through a pipe, its origin */
};

struct origins *origins_new(struct sensor *sensor)
{
    struct origins *origins = xalloc(sizeof(*origins));
    origins->recent_files = recent_files_new(sensor);
    origins->stream_tokens = table_new(STREAM_TOKENS_MAX, free);
    return origins;
}

void origins_free(struct origins **origins)
{
    struct origins *taken = take_ptr(*origins);
    if (!taken)
        return;
    recent_files_free(&taken->recent_files);
    table_free(&taken->stream_tokens);
    free(taken);
}

static struct file_user user_of(const struct actor *actor)
{
    return (struct file_user){actor->sandbox->serial, (pid_t)actor->id.pid, actor->uid};
}

void origins_note_command(struct origins *origins, const struct actor *actor,
                          const struct exec_fact *exec)
{
    struct file_user user = user_of(actor);
    user.uid = exec->uid;
    recent_files_add_command(origins->recent_files, user, exec);
}

static uint64_t identity_of(const struct actor *actor, const struct finding *finding)
{
    return keyed_hash(finding->value, finding->len) + actor->sandbox->serial;
}

struct stream_read {
    struct origins *origins;
    const struct actor *actor;
    const char *type;
    const char *reader;
};

/* Only the first reader of a token is kept: in a pipeline it is the nearest to the source. */
static void note_stream_token(const struct finding *finding, void *context)
{
    const struct stream_read *stream = context;
    struct table *tokens = stream->origins->stream_tokens;
    uint64_t identity = identity_of(stream->actor, finding);
    if (!table_get(tokens, KEY(identity)))
        table_put(tokens, KEY(identity), xformat("%s:%s", stream->type, stream->reader));
}

void origins_note_input(struct origins *origins, const struct actor *actor, const char *executable,
                        const struct event *input)
{
    struct stream_read stream = {origins, actor, input->write.fd == STDIN_FILENO ? "stdin" : "pipe",
                                 executable ?: "a process"};
    if (input->write.channel.kind != CHANNEL_FILE)
        discover_bulk(actor->shared->rules, event_data(input), input->data_size, note_stream_token,
                      &stream);
    else if (!(input->flags & EVENT_REMOTE_FS))
        recent_files_add_read(origins->recent_files, user_of(actor), event_text(input, 0),
                              &input->write.channel.id);
}

void origins_note_copy(struct origins *origins, const struct actor *actor, const struct event *copy)
{
    recent_files_add_read(origins->recent_files, user_of(actor), event_text(copy, 0),
                          &copy->write.source);
}

struct origin_search {
    struct finding_source source;
    const struct finding *sent;
    bool found;  /* in the file that is being searched */
    char *first; /* the origin for the first file that had it */
};

/* What was sent may be only the start of a token, up to where one write ended. */
static bool was_sent(const struct origin_search *search, const struct finding *finding)
{
    return finding->random_len && finding->len >= search->sent->len &&
           !memcmp(finding->value, search->sent->value, search->sent->len);
}

static void compare(const struct finding *finding, void *context)
{
    struct origin_search *search = context;
    search->found |= was_sent(search, finding);
}

static void compare_and_learn(const struct finding *finding, void *context)
{
    struct origin_search *search = context;
    compare(finding, search);
    if (!search->source.found->count && was_sent(search, finding))
        credential_learn_sent(finding, &search->source);
}

/*
 * A file that is older than the watch is the secret's true origin, and ends the search. Watched
 * code did not write it, so a host that it names beside the token is a home. A newer file may be a
 * copy: it is the origin only if no older one is found.
 */
static bool search_file(const struct recent_file *file, void *context)
{
    struct origin_search *search = context;
    const struct observer_shared *shared = search->source.actor->shared;
    bool predates_watch = file->changed < shared->clock.began;
    _cleanup_free_ char *origin = xformat("file:%s", file->path);
    search->source.origin = origin;
    search->found = false;
    discover_bulk(shared->rules, file->text, file->len, compare, search);

    /* Parsing gives the homes, and finds a token in base64, as a Kubernetes Secret has it. */
    if (search->found ? predates_watch : file->len <= PARSED_MAX)
        discover_unlisted_file(shared->rules, file->path, file->text, file->len,
                               predates_watch ? compare_and_learn : compare, search);
    search->source.origin = NULL;
    if (search->found && (predates_watch || !search->first)) {
        free(search->first);
        search->first = take_ptr(origin);
    }
    return search->found && predates_watch;
}

/*
 * Learns the secret with the recent file that holds it as its origin. If there is none, other is
 * the origin, and if that is NULL the secret is not learned.
 */
static void learn(struct origins *origins, const struct actor *actor, const struct finding *finding,
                  const char *other, struct fingerprints *learned)
{
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    struct origin_search search = {.source = {.actor = actor, .found = &found}, .sent = finding};
    recent_files_search(origins->recent_files, actor->sandbox->serial,
                        actor->shared->clock.boottime, search_file, &search);
    search.source.origin = search.first ?: other;
    if (!found.count && search.source.origin)
        credential_learn_sent(finding, &search.source);
    fingerprints_add_all(learned, &found);
    free(search.first);
}

void origins_learn(struct origins *origins, const struct actor *actor,
                   const struct finding *finding, struct fingerprints *learned)
{
    uint64_t identity = identity_of(actor, finding);
    learn(origins, actor, finding, table_peek(origins->stream_tokens, KEY(identity)) ?: "unknown",
          learned);
}

struct argument_search {
    struct origins *origins;
    struct finding_source source;
};

static void learn_from_file(const struct finding *finding, void *context)
{
    const struct argument_search *search = context;
    if (finding->random_len && !credential_is_known(search->source.actor, finding))
        learn(search->origins, search->source.actor, finding, NULL, search->source.found);
}

/* Files are searched only for a finding that is certainly a token or a private key. */
static void learn_argument(const struct finding *finding, void *context)
{
    struct argument_search *search = context;
    discover_bulk(search->source.actor->shared->rules, finding->raw ?: finding->value,
                  finding->raw ? finding->raw_len : finding->len, learn_from_file, search);
    credential_learn(finding, &search->source);
}

void origins_learn_arguments(struct origins *origins, const struct actor *actor, const char *args,
                             size_t len)
{
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    struct argument_search search = {origins, {.actor = actor, .origin = "argv", .found = &found}};
    discover_text(actor->shared->rules, args, len, learn_argument, &search);
}
