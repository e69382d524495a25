#include "observe/stage/origins.h"

#include <unistd.h>

#include "observe/stage/sandbox.h"
#include "observe/tasks/recent_files.h"
#include "secrets/discover/unmistakable.h"

#define STREAM_TOKENS_MAX 1024
#define PARSED_MAX (16 << 10)

void origins_init(struct observer *observer)
{
    observer->recent_files = recent_files_new(observer->sensor);
    observer->stream_tokens = table_new(STREAM_TOKENS_MAX, free);
}

static struct file_user user_of(const struct actor *actor)
{
    return (struct file_user){actor->sandbox->serial, (pid_t)actor->id.pid, actor->observer->uid};
}

void origins_note_command(const struct actor *actor, const struct exec_fact *exec)
{
    struct file_user user = user_of(actor);
    user.uid = exec->uid;
    recent_files_add_command(actor->observer->recent_files, user, exec);
}

static uint64_t identity_of(const struct actor *actor, const struct finding *finding)
{
    return keyed_hash(finding->value, finding->len) + actor->sandbox->serial;
}

struct stream {
    const struct actor *actor;
    const char *type;
    const char *reader;
};

/* The first reader is the nearest to the source. */
static void note_stream_token(const struct finding *finding, void *context)
{
    const struct stream *stream = context;
    struct table *tokens = stream->actor->observer->stream_tokens;
    uint64_t identity = identity_of(stream->actor, finding);
    if (!table_get(tokens, KEY(identity)))
        table_put(tokens, KEY(identity), xformat("%s:%s", stream->type, stream->reader));
}

void origins_note_input(const struct actor *actor, const struct process *process,
                        const struct event *input)
{
    struct stream stream = {actor, input->write.fd == STDIN_FILENO ? "stdin" : "pipe",
                            process->executable ?: "a process"};
    if (input->write.channel.kind != CHANNEL_FILE)
        discover_unmistakable(actor->observer->rules, event_data(input), input->data_size,
                              note_stream_token, &stream);
    else if (!(input->flags & EVENT_REMOTE_FS))
        recent_files_add_read(actor->observer->recent_files, user_of(actor), event_text(input, 0),
                              &input->write.channel.id);
}

void origins_note_copy(const struct actor *actor, const struct event *copy)
{
    recent_files_add_read(actor->observer->recent_files, user_of(actor), event_text(copy, 0),
                          &copy->write.source);
}

struct search {
    struct lesson lesson;
    const struct finding *sent;
    bool found;  /* in the file at hand */
    char *first; /* the origin for the first file that had it */
};

/* What was sent may be only the start of a token, up to where one write ended. */
static bool was_sent(const struct search *search, const struct finding *finding)
{
    return finding->random_len && finding->len >= search->sent->len &&
           !memcmp(finding->value, search->sent->value, search->sent->len);
}

static void compare(const struct finding *finding, void *context)
{
    struct search *search = context;
    search->found |= was_sent(search, finding);
}

static void learn_if_wanted(const struct finding *finding, void *context)
{
    struct search *search = context;
    if (!search->lesson.found->count && was_sent(search, finding))
        vault_learn_leaving(finding, &search->lesson);
}

/*
 * A file from before the watch is the source, and no copy. Watched code did not write it, so the
 * host that it names beside the token is a home.
 */
static bool search_file(const struct recent_file *file, void *context)
{
    struct search *search = context;
    const struct observer *observer = search->lesson.actor->observer;
    search->found = false;
    discover_unmistakable(observer->rules, file->text, file->len, compare, search);
    /* A Kubernetes Secret, say, has it in base64. */
    if (!search->found && file->len <= PARSED_MAX)
        discover_unlisted_file(observer->rules, file->path, file->text, file->len, compare, search);
    if (!search->found)
        return false;

    bool is_source = file->changed < observer->began;
    if (is_source || !search->first) {
        free(search->first);
        search->lesson.origin = search->first = xformat("file:%s", file->path);
    }
    if (is_source)
        discover_unlisted_file(observer->rules, file->path, file->text, file->len, learn_if_wanted,
                               search);
    return is_source;
}

/* Learns the secret with the file that has it, or else with the other origin, unless that is NULL.
 */
static void learn(const struct actor *actor, const struct finding *finding, const char *other,
                  struct fingerprints *learned)
{
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    struct search search = {.lesson = {.actor = actor, .found = &found}, .sent = finding};
    recent_files_search(actor->observer->recent_files, actor->sandbox->serial,
                        actor->observer->boottime, search_file, &search);
    search.lesson.origin = search.first ?: other;
    if (!found.count && search.lesson.origin)
        vault_learn_leaving(finding, &search.lesson);
    fingerprints_add_all(learned, &found);
    free(search.first);
}

void origins_learn(const struct actor *actor, const struct finding *finding,
                   struct fingerprints *learned)
{
    uint64_t identity = identity_of(actor, finding);
    learn(actor, finding, table_peek(actor->observer->stream_tokens, KEY(identity)) ?: "unknown",
          learned);
}

static void learn_argument(const struct finding *finding, void *context)
{
    const struct actor *actor = context;
    _cleanup_(fingerprints_free) struct fingerprints learned = {0};
    if (finding->random_len && !vault_knows(actor, finding))
        learn(actor, finding, NULL, &learned);
}

void origins_learn_arguments(const struct actor *actor, const char *args, size_t len)
{
    discover_unmistakable(actor->observer->rules, args, len, learn_argument, (void *)actor);
}
