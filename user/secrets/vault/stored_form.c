/*
 * Compares a match with the form in which its secret was stored. A key that is stored in base64 is
 * not disguised by being sent in base64. A JSON file that is sent whole is no login, although its
 * password stands in a field named "password".
 */
#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"
#include "secrets/vault/state.h"

/* So many characters on each side are compared. A part of a body has at least that much context. */
#define NEIGHBOURS_MAX 96

/*
 * Appends up to wanted characters, going from one address towards the other, and returns how many.
 * White space is left out, since `curl -d` and jq change it.
 */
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

void stored_form_note(struct stored_form *form, const struct finding *finding)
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

bool match_is_encoded_as_stored(const struct value_match *match)
{
    const struct secret *secret = match->owner;
    return secret->stored.in_base64 && text_equal(match->encoding, "base64");
}

bool match_is_surrounded_as_stored(const struct value_match *match, const char *data, size_t len)
{
    struct surroundings stored = ((const struct secret *)match->owner)->stored.around;
    return stored.before &&
           surroundings_of(data, len, match->start, match->end, stored).hash == stored.hash;
}
