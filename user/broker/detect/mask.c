#include "broker/detect/mask.h"

#include "protocols/content.h"
#include "secrets/vault/secret.h"

#define UNICODE_ESCAPE_LEN 6

struct mask_search {
    struct matcher *matcher;
    struct slice prompt;
    const struct fingerprints *secrets;
    mask_ranges *ranges;
    struct fingerprints found;
    bool remains; /* something was found after the masking */
};

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Moves back to the start of the UTF-8 character, or of the escapes, that an offset is within. */
static size_t widen_start(struct slice text, size_t start)
{
    while (start && is_continuation(text.data[start]))
        start--;
    for (size_t back = 2; back < UNICODE_ESCAPE_LEN && back <= start; back++) {
        if (text.data[start - back] == '\\' && text.data[start - back + 1] == 'u') {
            start -= back;
            break;
        }
    }
    while (start && text.data[start - 1] == '\\')
        start--;
    return start;
}

static void add_range(struct mask_search *search, size_t start, size_t end)
{
    if (start < end)
        *array_push(search->ranges) = (struct mask_range){start, end};
}

/* Covers whole escapes and characters. A bare quote stays, since it may end a JSON string. */
static void cover(struct mask_search *search, size_t start, size_t end)
{
    struct slice text = search->prompt;
    size_t at = start = widen_start(text, start);
    while (at < text.len && (at < end || is_continuation(text.data[at]))) {
        if (text.data[at] == '"') {
            add_range(search, start, at);
            start = ++at;
        } else if (text.data[at] == '\\' && at + 1 < text.len) {
            at += text.data[at + 1] == 'u' ? UNICODE_ESCAPE_LEN : 2;
        } else {
            at++;
        }
    }
    add_range(search, start, MIN(at, text.len));
}

static bool is_wanted(const struct mask_search *search, const struct secret *secret)
{
    return fingerprints_have(search->secrets, secret_description(secret)->fingerprint);
}

static void cover_secret(struct mask_search *search, const struct secret *secret, size_t start,
                         size_t end)
{
    if (!is_wanted(search, secret))
        return;
    if (!fingerprints_have(&search->found, secret_description(secret)->fingerprint))
        fingerprints_add(&search->found, secret_description(secret)->fingerprint);
    cover(search, start, end);
}

static void on_match(const struct value_match *match, void *context)
{
    cover_secret(context, match->owner, match->start, match->end);
}

static void on_piece(const struct value_piece *piece, void *context)
{
    cover_secret(context, piece->owner, piece->start, piece->end);
}

static void on_remnant(const struct value_match *match, void *context)
{
    struct mask_search *search = context;
    search->remains |= is_wanted(search, match->owner);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct mask_search *search = context;
    matcher_find(search->matcher, bytes->data, bytes->len, MATCH_BULK, on_remnant, search);
}

/* One secret may stand both in the open and in an archive, so the result is searched again. */
static bool is_gone(struct mask_search *search)
{
    _cleanup_(buffer_free) struct buffer masked = {0};
    buffer_add(&masked, search->prompt.data, search->prompt.len);
    array_each(range, search->ranges)
        memset(masked.data + range->start, MASK_BYTE, range->end - range->start);

    struct content_budget budget = {0};
    struct content_handler handler = {.unpacked = on_unpacked, .context = search};
    _cleanup_(content_free) struct content *content = content_new(CODING_NONE, &budget);
    matcher_find(search->matcher, masked.data, masked.len, MATCH_BULK, on_remnant, search);
    content_feed(content, masked.data, masked.len, &handler);
    content_end(content, &handler);
    return !search->remains;
}

bool mask_find_ranges(const struct vault *vault, struct slice prompt,
                      const struct fingerprints *secrets, mask_ranges *ranges)
{
    struct mask_search search = {vault_matcher(vault), prompt, secrets, .ranges = ranges};
    matcher_find(search.matcher, prompt.data, prompt.len, MATCH_BULK, on_match, &search);
    if (search.found.count < secrets->count)
        matcher_find_pieces(search.matcher, prompt.data, prompt.len, on_piece, &search);
    bool found_all = search.found.count == secrets->count;
    fingerprints_free(&search.found);
    return found_all && is_gone(&search);
}
