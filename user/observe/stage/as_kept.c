#include "observe/stage/as_kept.h"

#include <ctype.h>

#include "observe/stage/secret.h"

/* So many characters on each side are compared. A part of a body has at least that much context. */
#define NEIGHBOURS_MAX 96

/* Returns how many there were. White space is left out, since `curl -d` and jq change it. */
static size_t add_neighbours(struct buffer *out, const char *from, const char *end, size_t wanted)
{
    size_t count = 0;
    for (const char *at = from; at != end && count < wanted;) {
        char c = end < from ? *--at : *at++;
        if (!isspace((unsigned char)c)) {
            buffer_add_char(out, c);
            count++;
        }
    }
    return count;
}

/* What stands around [start, end) of a text, up to as many characters as the limit has. */
static struct surroundings surroundings_of(const char *text, size_t len, size_t start, size_t end,
                                           struct surroundings limit)
{
    _cleanup_(buffer_free) struct buffer both = {0};
    struct surroundings found = {.before = add_neighbours(&both, text + start, text, limit.before)};
    found.after = add_neighbours(&both, text + end, text + len, limit.after);
    found.hash = keyed_hash(buffer_text(&both), both.len);
    return found;
}

void kept_form_note(struct kept_form *form, const struct finding *finding)
{
    form->in_base64 |= finding->in_base64;
    if (form->around.before || !finding->random_len || finding->around_len <= finding->len)
        return;
    const char *at =
        memmem(finding->around, finding->around_len, finding->random, finding->random_len);
    size_t start = at ? at - finding->around : 0;
    if (at)
        form->around = surroundings_of(finding->around, finding->around_len, start,
                                       start + finding->random_len,
                                       (struct surroundings){NEIGHBOURS_MAX, NEIGHBOURS_MAX, 0});
}

bool is_encoded_as_kept(const struct value_match *match)
{
    const struct secret *secret = match->owner;
    return secret->kept.in_base64 && text_equal(match->encoding, "base64");
}

bool is_whole_as_kept(const struct value_match *match, const char *data, size_t len)
{
    struct surroundings kept = ((const struct secret *)match->owner)->kept.around;
    return kept.before &&
           surroundings_of(data, len, match->start, match->end, kept).hash == kept.hash;
}
