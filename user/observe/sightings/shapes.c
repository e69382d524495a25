#include "observe/sightings/shapes.h"

#include "base/slice.h"
#include "base/text.h"
#include "secrets/discover/bulk.h"

struct shape_search {
    struct sighting_search *search;
    struct fingerprints learned;
};

static void on_finding(const struct finding *finding, void *context)
{
    struct shape_search *shapes = context;
    const struct actor *actor = shapes->search->actor;
    if (!finding->random_len || credential_is_known(actor, finding))
        return;
    if (secret_set_admit_token(actor->sandbox->secrets, actor->shared->clock.boottime))
        origins_learn(shapes->search->origins, actor, finding, &shapes->learned);
}

static void learn_from(struct shape_search *shapes, const char *text, size_t len)
{
    discover_bulk(shapes->search->actor->shared->rules, text, len, on_finding, shapes);
}

/* Learns what is in bytes that no later search will cover, and reports it at once. */
static void search_now(struct sighting_search *search, struct http_part part)
{
    struct shape_search shapes = {.search = search};
    learn_from(&shapes, part.data, part.len);
    part.context = 0;
    if (shapes.learned.count)
        sightings_find_among(search, &part, &shapes.learned);
    fingerprints_free(&shapes.learned);
}

/* A private key is longer than the context of a part, so its start is kept until its end comes. */
static void follow_key(struct sighting_search *search, const struct http_part *part)
{
    if (part->place != PLACE_BODY && part->place != PLACE_RAW)
        return;
    struct unfinished_key *key = search->unfinished_key;
    if (key->text.len && text_equal(key->wrapping, part->wrapping)) {
        buffer_add(&key->text, part->data + part->context, part->len - part->context);
        struct http_part joined = *part;
        joined.data = key->text.data;
        joined.len = key->text.len;
        if (memchr(part->data + part->context, '-', part->len - part->context))
            search_now(search, joined);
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

void sightings_learn_shapes(struct sighting_search *search, const struct http_part *part)
{
    if (!search->leaves)
        return;
    follow_key(search, part);

    struct shape_search shapes = {.search = search};
    struct slice login = slice_trim((struct slice){part->data, part->len});
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (part->place == PLACE_HEADER && slice_skip(&login, "basic ") &&
        slice_decode_base64(slice_trim(login), &decoded))
        learn_from(&shapes, buffer_text(&decoded), decoded.len);
    else
        learn_from(&shapes, part->data, part->len);
    fingerprints_free(&shapes.learned);
}

void sightings_find_unlearned(struct sighting_search *search, const struct http_part *part)
{
    if (!search->leaves)
        return;
    follow_key(search, part);
    search_now(search, *part);
}

void sightings_find_unpacked(struct sighting_search *search, const struct unpacked *bytes)
{
    struct http_part part = part_of_unpacked(bytes);
    sightings_learn_shapes(search, &part);
    sightings_find(search, &part, MATCH_BULK);
}
