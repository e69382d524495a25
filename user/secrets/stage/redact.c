#include "secrets/stage/redact.h"

#include <ctype.h>

#include "base/text.h"

/* A label that is this long, and no words, may be a secret that was encrypted. */
#define FREIGHT_MIN 20
#define HOMES_MAX 4096

static void write_out(struct redaction *redaction, struct buffer *out)
{
    const char *hidden = redaction->hidden;
    for (size_t start = 0, end; start < redaction->len; start = end) {
        end = redaction_run_end(redaction, start);
        if (hidden && hidden[start])
            buffer_add_text(out, REDACTED);
        else
            text_add_valid(out, redaction->text + start, end - start);
    }
    free(redaction->hidden);
}

static const char *keep(struct stage *stage, struct buffer *out)
{
    return keep_text(stage, out->len ? buffer_take(out) : xstrdup(""));
}

void redact_further(struct stage *stage, struct redaction *redaction, struct buffer *out)
{
    hide_values(&stage->vault, redaction, MATCH_THOROUGH);
    hide_shapes(stage->rules, redaction);
    hide_short_values(&stage->vault, redaction, true);
    hide_words(&stage->vault, redaction, true);
    write_out(redaction, out);
}

const char *safe_text(struct stage *stage, const char *text)
{
    if (!text)
        return NULL;
    _cleanup_(buffer_free) struct buffer out = {0};
    struct redaction redaction = {text, strlen(text), NULL};
    hide_labelled(&redaction);
    redact_further(stage, &redaction, &out);
    return keep(stage, &out);
}

const char *safe_name(struct stage *stage, const char *text)
{
    if (!text)
        return NULL;
    _cleanup_(buffer_free) struct buffer out = {0};
    struct redaction redaction = {text, strlen(text), NULL};
    hide_values(&stage->vault, &redaction, MATCH_BULK);
    hide_short_values(&stage->vault, &redaction, false);
    hide_words(&stage->vault, &redaction, false);
    write_out(&redaction, &out);
    return keep(stage, &out);
}

void redaction_init(struct stage *stage)
{
    stage->homes = table_new(HOMES_MAX, NULL);
}

void redaction_spare_home(struct stage *stage, const char *home)
{
    uint16_t port;
    _cleanup_free_ char *name = host_split(home, &port);
    if (name)
        table_put(stage->homes, TEXT_KEY(name), stage);
}

static bool spells_out(const struct hosts *hosts, const char *name)
{
    array_each(pattern, hosts) {
        if (text_equal(pattern->name, name))
            return true;
    }
    return false;
}

static bool is_spelled_in_rules(const struct rules *rules, const char *text)
{
    uint16_t port;
    _cleanup_free_ char *name = host_split(text, &port);
    if (!name)
        return false;
    array_each(kind, &rules->credentials) {
        if (spells_out(&kind->homes, name))
            return true;
    }
    return spells_out(&rules->allow, name);
}

static bool is_expected_host(const struct stage *stage, const char *text)
{
    uint16_t port;
    _cleanup_free_ char *name = host_split(text, &port);
    return name &&
           (table_peek(stage->homes, TEXT_KEY(name)) || is_spelled_in_rules(stage->rules, text));
}

bool could_be_data(const char *label, size_t len)
{
    size_t digits = 0, hyphens = 0;
    for (size_t i = 0; i < len; i++) {
        digits += isdigit((unsigned char)label[i]) != 0;
        hyphens += label[i] == '-';
    }
    return len >= FREIGHT_MIN && ((digits >= 2 && !hyphens) || holds_opaque_blob(label, len));
}

/* Its length, and whether it differs from the last, still tell a tunnel from a lookup. */
static void scramble(char *label, size_t len)
{
    static const char opening[] = "<redacted:";
    uint64_t hash = keyed_hash(label, len);
    for (size_t i = 0; i < len; i++)
        label[i] = "0123456789abcdef"[hash >> 4 * (i % 8) & 0xf];
    memcpy(label, opening, sizeof(opening) - 1);
    label[len - 1] = '>';
}

static void hide_freight(const struct stage *stage, char *name)
{
    for (char *label = name; *label; label += *label == '.') {
        size_t len = strcspn(label, ".:");
        if (could_be_data(label, len) && !memchr(label, '<', len) && !is_expected_host(stage, name))
            scramble(label, len);
        label += strcspn(label, ".");
    }
}

const char *safe_host(struct stage *stage, const char *text, size_t len)
{
    if (!text)
        return NULL;
    _cleanup_(buffer_free) struct buffer out = {0};
    struct redaction redaction = {text, len, NULL};
    hide_values(&stage->vault, &redaction, MATCH_NAME);
    hide_short_values(&stage->vault, &redaction, false);
    hide_words(&stage->vault, &redaction, false);
    /* Watched code could take a home away by calling a part of its name a password. */
    _cleanup_free_ char *name = redaction.hidden ? xmemdup(text, len) : NULL;
    if (name && is_spelled_in_rules(stage->rules, name))
        free(take_ptr(redaction.hidden));
    write_out(&redaction, &out);
    if (stage->marked && out.len)
        hide_freight(stage, out.data);
    for (size_t i = 0; i < out.len; i++)
        out.data[i] = (char)tolower((unsigned char)out.data[i]);
    return keep(stage, &out);
}
