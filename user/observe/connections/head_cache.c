#include "observe/connections/head_cache.h"

#define LINES_MAX 4096
#define TEXTS_MAX 1024
#define SIGHTINGS_MAX 8
#define TEXT_LEN_MAX 512

struct line_key {
    uint64_t name;
    uint64_t value;
    uint64_t is_first;
};

struct known_line {
    struct sightings sightings;
    struct strings texts; /* that they borrow */
};

struct head_cache {
    struct table *lines; /* of struct known_line */
    struct table *texts;
    uint64_t epoch, last_learned; /* of the sandbox, when the tables were last empty */

    /* The line that is being searched, and the sightings from before it. */
    struct line_key key;
    struct sightings earlier;
    bool is_spoiled;
};

static void known_line_free(void *value)
{
    struct known_line *line = value;
    array_free(&line->sightings);
    strings_free(&line->texts);
    free(line);
}

struct head_cache *head_cache_new(void)
{
    struct head_cache *cache = xalloc(sizeof(*cache));
    cache->lines = table_new(LINES_MAX, known_line_free);
    cache->texts = table_new(TEXTS_MAX, free);
    return cache;
}

void head_cache_free(struct head_cache **cache)
{
    struct head_cache *taken = take_ptr(*cache);
    if (!taken)
        return;
    table_free(&taken->lines);
    table_free(&taken->texts);
    free(taken);
}

/* Returns whether anything may have changed since the last call. */
static bool forget_if_stale(struct head_cache *cache, const struct observed_sandbox *sandbox)
{
    if (cache->epoch == sandbox->epoch && cache->last_learned == sandbox->last_learned)
        return false;
    cache->epoch = sandbox->epoch;
    cache->last_learned = sandbox->last_learned;
    table_each(entry, cache->lines)
        table_remove_entry(cache->lines, entry);
    table_each(entry, cache->texts)
        table_remove_entry(cache->texts, entry);
    return true;
}

/* The cache may forget a text while a fact still needs it, so the fact gets a copy. */
static const char *lend(const struct actor *actor, const char *text)
{
    return text ? fact_sink_keep_text(actor->shared->sink, xstrdup(text)) : NULL;
}

bool head_cache_begin_line(struct head_cache *cache, struct sighting_search *search,
                           const struct http_line *line)
{
    forget_if_stale(cache, search->actor->sandbox);
    cache->key = (struct line_key){keyed_hash(line->name.data, line->name.len),
                                   keyed_hash(line->value.data, line->value.len), line->is_first};
    const struct known_line *known = table_get(cache->lines, KEY(cache->key));
    if (!known) {
        cache->earlier = search->found;
        cache->is_spoiled = false;
        search->found = (struct sightings){0};
        return true;
    }
    array_each(sighting, &known->sightings) {
        sightings_add(&search->found,
                      &(struct sighting){sighting->fingerprint,
                                         lend(search->actor, sighting->encoding), sighting->place,
                                         lend(search->actor, sighting->name)});
    }
    return false;
}

void head_cache_spoil_line(struct head_cache *cache)
{
    if (cache)
        cache->is_spoiled = true;
}

static const char *keep(struct known_line *line, const char *text)
{
    return text ? *array_push(&line->texts) = xstrdup(text) : NULL;
}

static void remember(struct head_cache *cache, const struct sightings *found)
{
    struct known_line *line = table_put(cache->lines, KEY(cache->key), xalloc(sizeof(*line)));
    array_each(sighting, found) {
        *array_push(&line->sightings) =
            (struct sighting){sighting->fingerprint, keep(line, sighting->encoding),
                              sighting->place, keep(line, sighting->name)};
    }
}

void head_cache_end_line(struct head_cache *cache, struct sighting_search *search)
{
    struct sightings found = search->found;
    search->found = cache->earlier;
    array_each(sighting, &found)
        sightings_add(&search->found, sighting);
    if (!forget_if_stale(cache, search->actor->sandbox) && !cache->is_spoiled &&
        found.count <= SIGHTINGS_MAX)
        remember(cache, &found);
    array_free(&found);
}

const char *head_cache_redact(struct head_cache *cache, const struct actor *actor,
                              enum text_kind kind, const char *text)
{
    size_t len = strlen(text);
    if (!cache || len > TEXT_LEN_MAX)
        return safe_as(actor->shared, kind, text);
    forget_if_stale(cache, actor->sandbox);
    uint64_t key[] = {keyed_hash(text, len), kind};
    const char *known = table_get(cache->texts, KEY(key));
    if (known)
        return lend(actor, known);
    const char *safe = safe_as(actor->shared, kind, text);
    table_put(cache->texts, KEY(key), xstrdup(safe));
    return safe;
}
