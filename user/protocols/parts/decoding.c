#include "protocols/parts/decoding.h"

#define ESCAPE_SIZE 3

struct decoding {
    struct content *content;
    struct decoding *inner; /* for the coding that was applied before this one, or NULL */
    char *inner_wrapping;
    bool is_form;
    char escape[ESCAPE_SIZE]; /* the start of a %XX whose end has not come */
    size_t escape_len;
};

/*
 * The context for one call of a content reader. What the reader reports goes to the target, and
 * what it unpacks also goes to the reader for the next coding.
 */
struct decoding_call {
    struct content_sink target; /* first, so that content_sink_handler()'s callbacks can use it */
    struct decoding *decoding;
};

static bool is_known_by_its_start(enum content_coding coding)
{
    return coding == CODING_GZIP || coding == CODING_ZSTD;
}

struct decoding *decoding_new(const struct codings *codings, bool is_form,
                              struct content_budget *budget)
{
    /* A content reader finds such inner codings by itself. */
    size_t first = 0;
    while (first + 1 < codings->count && is_known_by_its_start(codings->items[first]))
        first++;

    struct decoding *decoding = NULL;
    for (size_t i = first; i < MAX(codings->count, 1); i++) {
        struct decoding *outer = xalloc(sizeof(*outer));
        outer->content = content_new(codings->count ? codings->items[i] : CODING_NONE, budget);
        outer->inner = decoding;
        outer->is_form = is_form && !codings->count;
        decoding = outer;
    }
    return decoding;
}

void decoding_free(struct decoding **decoding)
{
    while (*decoding) {
        struct decoding *outer = *decoding;
        *decoding = outer->inner;
        content_free(&outer->content);
        free(outer->inner_wrapping);
        free(outer);
    }
}

static struct content_sink inner_target(const struct decoding *decoding, struct content_sink target)
{
    target.label.wrapping = decoding->inner_wrapping;
    return target;
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct decoding_call *this_call = context;
    struct decoding *decoding = this_call->decoding;
    content_sink_handler(&this_call->target).unpacked(bytes, &this_call->target);
    if (!decoding->inner || strchr(bytes->wrapping, '+'))
        return;

    const char *outer = this_call->target.label.wrapping;
    if (!decoding->inner_wrapping)
        decoding->inner_wrapping =
            xformat("%s%s%s", outer ?: "", outer ? "+" : "", bytes->wrapping);
    struct content_sink target = inner_target(decoding, this_call->target);
    struct slice output = {bytes->data + bytes->context, bytes->len - bytes->context};
    decoding_feed(decoding->inner, output, &target);
}

static struct content_handler call_handler(struct decoding_call *this_call)
{
    struct content_handler handler = content_sink_handler(&this_call->target);
    handler.unpacked = on_unpacked;
    return handler;
}

static void feed(struct decoding *decoding, struct slice bytes, const struct content_sink *target)
{
    struct decoding_call this_call = {*target, decoding};
    struct content_handler handler = call_handler(&this_call);
    if (bytes.len)
        content_feed(decoding->content, bytes.data, bytes.len, &handler);
}

static void give_up_escape(struct decoding *decoding, const struct content_sink *target)
{
    feed(decoding, (struct slice){decoding->escape, decoding->escape_len}, target);
    decoding->escape_len = 0;
}

static size_t graphic_len(struct slice bytes)
{
    size_t len = 0;
    while (len < bytes.len && bytes.data[len] > ' ' && bytes.data[len] <= '~')
        len++;
    return len;
}

static size_t open_escape_len(struct slice text)
{
    if (text.len >= 1 && text.data[text.len - 1] == '%')
        return 1;
    return text.len >= 2 && text.data[text.len - 2] == '%' ? 2 : 0;
}

static void feed_form(struct decoding *decoding, struct slice text,
                      const struct content_sink *target)
{
    if (!decoding->escape_len && !memchr(text.data, '%', text.len)) {
        feed(decoding, text, target);
        return;
    }
    _cleanup_(buffer_free) struct buffer joined = {0}, decoded = {0};
    buffer_add(&joined, decoding->escape, decoding->escape_len);
    buffer_add(&joined, text.data, text.len);
    text = slice_of_buffer(&joined);
    decoding->escape_len = open_escape_len(text);
    text.len -= decoding->escape_len;
    memcpy(decoding->escape, text.data + text.len, decoding->escape_len);
    feed(decoding, slice_percent_decode(text, &decoded), target);
}

/*
 * curl declares any body as a form by default. So the first byte that a form cannot hold ends the
 * percent-decoding.
 */
void decoding_feed(struct decoding *decoding, struct slice bytes, struct content_sink *target)
{
    if (decoding->is_form) {
        feed_form(decoding, slice_take(&bytes, graphic_len(bytes)), target);
        decoding->is_form = !bytes.len;
        if (!decoding->is_form)
            give_up_escape(decoding, target);
    }
    feed(decoding, bytes, target);
}

static void call_each(struct decoding *decoding, struct content_sink target,
                      void (*call)(struct content *, const struct content_handler *))
{
    for (; decoding; decoding = decoding->inner) {
        struct decoding_call this_call = {target, decoding};
        struct content_handler handler = call_handler(&this_call);
        call(decoding->content, &handler);
        target = inner_target(decoding, target);
    }
}

void decoding_pause(struct decoding *decoding, struct content_sink *target)
{
    call_each(decoding, *target, content_pause);
}

void decoding_end(struct decoding *decoding, struct content_sink *target)
{
    give_up_escape(decoding, target);
    call_each(decoding, *target, content_end);
}
