#include "observe/sightings/sightings.h"

#include "base/text.h"

#define MASK_COMMAND "::add-mask::"
#define RECENT_SIGHTINGS 32

struct part_search {
    struct sighting_search *search;
    const struct http_part *part;
    const struct fingerprints *wanted; /* NULL for all */
};

/*
 * A CI runner does not print a line that starts with this command, and hides the value from then
 * on.
 */
static bool is_mask_command(const struct sighting_search *search, const struct http_part *part,
                            size_t at)
{
    const char *data = part->data;
    if (part->wrapping || !search->runner_reads)
        return false;
    while (at && data[at - 1] != '\n' && data[at - 1] != '\r')
        at--;
    return !strncmp(data + at, MASK_COMMAND, strlen(MASK_COMMAND));
}

static const char *place_of(const struct observer_shared *shared, const struct http_part *part,
                            const struct value_match *match)
{
    if (part->place != PLACE_BODY || part->name)
        return safe_place(shared, part->name);
    _cleanup_free_ char *field = http_field_at(part->data, part->len, match->start, match->end);
    return safe_place(shared, field);
}

static const char *encoding_of(const struct observer_shared *shared, const struct http_part *part,
                               const struct value_match *match, bool is_named)
{
    /* How the secret was stored matters only in a named field, where the value could be a login. */
    const char *encoding = match->encoding;
    if (is_named && match_is_encoded_as_stored(match))
        encoding = "plain";
    else if (is_named && part->place == PLACE_BODY &&
             match_is_surrounded_as_stored(match, part->data, part->len))
        encoding = "whole";
    if (!part->wrapping)
        return encoding;
    bool plain = text_equal(encoding, "plain");
    return fact_sink_keep_text(
        shared->sink, xformat("%s%s%s", part->wrapping, plain ? "" : "+", plain ? "" : encoding));
}

static bool was_just_sighted(const struct sightings *sightings, const struct sighting *sighting)
{
    for (size_t i = sightings->count - MIN(sightings->count, RECENT_SIGHTINGS);
         i < sightings->count; i++) {
        const struct sighting *other = &sightings->items[i];
        if (other->fingerprint == sighting->fingerprint && other->place == sighting->place &&
            text_equal(other->encoding, sighting->encoding) &&
            text_equal(other->name, sighting->name))
            return true;
    }
    return false;
}

void sightings_add(struct sightings *sightings, const struct sighting *sighting)
{
    if (!was_just_sighted(sightings, sighting))
        *array_push(sightings) = *sighting;
}

static void on_match(const struct value_match *match, void *context)
{
    const struct part_search *within = context;
    const struct http_part *part = within->part;
    struct sighting_search *search = within->search;
    struct sighting sighting = {.place = part->place};
    /* The sensor's filter has no short values, so it cannot follow one inside the sandbox. */
    if (match->is_short && !search->leaves)
        return;
    if (match->end <= part->context || is_mask_command(search, part, match->start) ||
        !credential_claim(search->actor, match->owner, &sighting.fingerprint) ||
        (within->wanted && !fingerprints_have(within->wanted, sighting.fingerprint)) ||
        (search->ignored && fingerprints_have(search->ignored, sighting.fingerprint)))
        return;

    sighting.name = place_of(search->actor->shared, part, match);
    sighting.encoding = encoding_of(search->actor->shared, part, match, sighting.name);
    sightings_add(&search->found, &sighting);
}

void sightings_find(struct sighting_search *search, const struct http_part *part,
                    enum match_mode mode)
{
    matcher_find(vault_matcher(search->actor->shared->vault), part->data, part->len, mode, on_match,
                 &(struct part_search){search, part, NULL});
}

void sightings_find_among(struct sighting_search *search, const struct http_part *part,
                          const struct fingerprints *wanted)
{
    matcher_find(vault_matcher(search->actor->shared->vault), part->data, part->len, MATCH_BULK,
                 on_match, &(struct part_search){search, part, wanted});
}

struct http_part part_of_write(const struct event *event)
{
    size_t context = MIN(event->write.context, event->data_size);
    size_t unused = context - MIN(context, event->write.offset);
    return (struct http_part){.place = PLACE_RAW,
                              .data = event_data(event) + unused,
                              .len = event->data_size - unused,
                              .context = context - unused};
}

struct http_part part_of_unpacked(const struct unpacked *bytes)
{
    return (struct http_part){.place = PLACE_RAW,
                              .data = bytes->data,
                              .len = bytes->len,
                              .context = bytes->context,
                              .wrapping = bytes->wrapping};
}
