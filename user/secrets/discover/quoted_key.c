/*
 * Anything may stand between the lines of a quoted key: line numbers, times, paths, quotes or
 * markup. So the key's body is taken to be the runs of base64 that are as long as its first line,
 * and one shorter run after them.
 */
#include "secrets/discover/quoted_key.h"

#include "protocols/content.h"
#include "protocols/randomness.h"
#include "secrets/discover/bulk.h"
#include "secrets/discover/key_layout.h"

#define ARMOUR "-----"
#define TITLE_MAX 48
#define LINE_MIN 40
/* No key is longer, even with a prefix on each line and every character escaped. */
#define QUOTED_MAX (32 << 10)
/*
 * The distance in bytes from a key's title to its first line: what is usual, and the most that is
 * accepted.
 */
#define HEAD_USUAL 256
#define HEAD_MAX 1024
#define TAILS_TRIED 16

/* Moves past the next title of a private key, and returns where it started; or NULL. */
static const char *skip_to_key(struct slice *text)
{
    for (const char *start; (start = slice_find(*text, ARMOUR "BEGIN"));) {
        *text = slice_between(start + strlen(ARMOUR), slice_end(*text));
        struct slice title = {text->data, MIN(text->len, TITLE_MAX)};
        title.len = slice_span_not(title, "-\n");
        *text = slice_from(*text, title.len);
        if (slice_find(title, "PRIVATE"))
            return start;
    }
    return NULL;
}

/* The '+' that a diff puts before each line is a digit of base64 too. */
static struct slice next_run(struct slice *text, bool in_diff)
{
    while (text->len && !slice_span((struct slice){text->data, 1}, BASE64))
        *text = slice_from(*text, 1);
    struct slice run = {text->data, slice_span(*text, BASE64)};
    run.len += slice_span(slice_from(*text, run.len), "=");
    *text = slice_from(*text, run.len);
    if (in_diff)
        slice_skip(&run, "+");
    return run;
}

/*
 * Source code that handles keys has PEM titles too. So the first line must look like the start of a
 * key.
 */
static bool is_first_line(struct slice run, bool is_encrypted)
{
    if (run.len < LINE_MIN)
        return false;
    if (slice_starts(run, "b3BlbnNzaC1rZXktdjE")) /* "openssh-key-v1" */
        return true;
    /* A DER sequence, or an OpenPGP secret key packet in the old format or the new. */
    bool has_tag = strchr("Mlx", *run.data);
    return (has_tag || (is_encrypted && run.len == 64)) && looks_random(run.data, run.len);
}

/* Moves past the key's first line and returns it. It is empty if there is none. */
static struct slice cut_first_line(struct slice *text, bool *in_diff)
{
    struct slice head = {text->data, MIN(text->len, HEAD_MAX)};
    bool is_encrypted = slice_find(head, "4,ENCRYPTED");
    *in_diff = slice_starts(slice_trim(head), "+") && !slice_starts(head, "+");
    while (text->len && text->data < slice_end(head)) {
        struct slice run = next_run(text, *in_diff);
        if (is_first_line(run, is_encrypted))
            return run;
    }
    return (struct slice){text->data, 0};
}

static bool is_whole_key(const struct buffer *body)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    return slice_decode_base64(slice_of_buffer(body), &bytes) &&
           private_key_size(slice_of_buffer(&bytes)) == bytes.len;
}

/* Adds the run that completes the key, or else the longest that could. Returns whether one does. */
static bool add_last_line(struct buffer *body, struct slice text, size_t width, bool in_diff)
{
    struct slice likeliest = {text.data, 0};
    size_t len = body->len;
    for (int i = 0; i < TAILS_TRIED && !is_whole_key(body); i++) {
        struct slice run = next_run(&text, in_diff);
        buffer_truncate(body, len);
        if (run.len >= width || (len + run.len) % 4)
            continue;
        likeliest = run.len > likeliest.len ? run : likeliest;
        buffer_add(body, run.data, run.len);
    }
    if (is_whole_key(body))
        return true;
    buffer_truncate(body, len);
    buffer_add(body, likeliest.data, likeliest.len);
    return false;
}

static void search_key(const struct search *search, struct slice quoted)
{
    bool in_diff;
    struct slice rest = quoted, first = cut_first_line(&rest, &in_diff), after = rest;
    if (!first.len)
        return;
    _cleanup_(buffer_free) struct buffer body = {0};
    buffer_add(&body, first.data, first.len);
    while (rest.len) {
        struct slice run = next_run(&rest, in_diff);
        if (run.len == first.len) {
            buffer_add(&body, run.data, run.len);
            after = rest;
        }
    }
    /* Documentation leaves the middle of a key out, and puts dots there. */
    if (add_last_line(&body, after, first.len, in_diff) ||
        (!slice_find(quoted, "...") && !slice_find(quoted, "\u2026")))
        report_key_body(search, slice_of_buffer(&body), quoted);
}

void search_quoted_keys(const struct search *search, struct slice text)
{
    while (skip_to_key(&text)) {
        const char *end = slice_skip(&text, ARMOUR) ? slice_find(text, ARMOUR) : NULL;
        if (end && end - text.data <= QUOTED_MAX)
            search_key(search, slice_between(text.data, end));
    }
}

size_t discover_unfinished_key(const char *text, size_t len)
{
    struct slice rest = slice_from((struct slice){text, len}, len - MIN(len, QUOTED_MAX));
    for (const char *start; (start = skip_to_key(&rest));) {
        _cleanup_(buffer_free) struct buffer unescaped = {0};
        struct slice body = slice_from(rest, strlen(ARMOUR));
        if (slice_find(body, ARMOUR))
            continue;
        body.len = MIN(body.len, HEAD_MAX);
        if (content_unescape(&unescaped, body.data, body.len))
            body = slice_of_buffer(&unescaped);
        bool in_diff;
        if (body.len < HEAD_USUAL || cut_first_line(&body, &in_diff).len)
            return start - text;
    }
    return len;
}
