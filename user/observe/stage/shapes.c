/* Secrets that were never learned, and show by their shape as they leave. */
#include "base/clock.h"
#include "base/slice.h"
#include "base/text.h"
#include "observe/stage/connection.h"
#include "observe/stage/origins.h"
#include "observe/stage/sandbox.h"
#include "secrets/discover/unmistakable.h"

/* To learn a secret takes far longer than to send one. A sandbox gets so many at once, then more.
 */
#define BURST 512
#define INTERVAL (50 * MILLISECOND)

struct search {
    struct draft *draft;
    struct fingerprints learned;
};

static bool may_learn(const struct actor *actor)
{
    uint64_t now = actor->observer->boottime, *until = &actor->sandbox->learning_until;
    if (*until >= now + BURST * INTERVAL)
        return false;
    *until = MAX(*until, now) + INTERVAL;
    return true;
}

static void on_finding(const struct finding *finding, void *context)
{
    struct search *search = context;
    const struct actor *actor = search->draft->actor;
    if (!finding->random_len || vault_knows(actor, finding))
        return;
    if (may_learn(actor))
        origins_learn(actor, finding, &search->learned);
    else
        actor->sandbox->unlearned++;
}

static void learn_from(struct search *search, const char *text, size_t len)
{
    discover_unmistakable(search->draft->actor->observer->rules, text, len, on_finding, search);
}

/* Learns what is in bytes that no later search will cover, and reports it at once. */
static void search_now(struct draft *draft, struct http_part part)
{
    struct search search = {.draft = draft};
    learn_from(&search, part.data, part.len);
    part.context = 0;
    if (search.learned.count)
        draft_search_among(draft, &part, &search.learned);
    fingerprints_free(&search.learned);
}

/* A private key is longer than the context of a part, so its start is kept until its end comes. */
static void follow_key(struct draft *draft, const struct http_part *part)
{
    if (part->place != PLACE_BODY && part->place != PLACE_RAW)
        return;
    struct unfinished_key *key = draft->unfinished_key ?: &draft->connection->unfinished_key;
    if (key->text.len && text_equal(key->wrapping, part->wrapping)) {
        buffer_add(&key->text, part->data + part->context, part->len - part->context);
        struct http_part joined = *part;
        joined.data = key->text.data;
        joined.len = key->text.len;
        if (memchr(part->data + part->context, '-', part->len - part->context))
            search_now(draft, joined);
        buffer_drop_front(&key->text, discover_unfinished_key(joined.data, joined.len));
        return;
    }

    size_t start = discover_unfinished_key(part->data, part->len);
    if (start == part->len)
        return;
    unfinished_key_free(key);
    key->wrapping = xstrdup(part->wrapping);
    buffer_add(&key->text, part->data + start, part->len - start);
}

void unfinished_key_free(struct unfinished_key *key)
{
    buffer_free(&key->text);
    free(key->wrapping);
    *key = (struct unfinished_key){0};
}

void draft_learn_shapes(struct draft *draft, const struct http_part *part)
{
    if (!draft_leaves(draft))
        return;
    follow_key(draft, part);

    struct search search = {.draft = draft};
    struct slice login = slice_trim((struct slice){part->data, part->len});
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (part->place == PLACE_HEADER && slice_skip(&login, "basic ") &&
        slice_decode_base64(slice_trim(login), &decoded))
        learn_from(&search, buffer_text(&decoded), decoded.len);
    else
        learn_from(&search, part->data, part->len);
    fingerprints_free(&search.learned);
}

void draft_search_unlearned(struct draft *draft, const struct http_part *part)
{
    if (!draft_leaves(draft))
        return;
    follow_key(draft, part);
    search_now(draft, *part);
}
