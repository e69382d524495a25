#include "base/json_writer.h"

#include "base/text.h"

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->comma)
        buffer_add_char(json->out, ',');
    json->comma = true;
    if (!key)
        return;
    size_t len = strlen(key);
    char *room = buffer_extend(json->out, len + 3);
    stpcpy(room + 1, key);
    room[0] = room[len + 1] = '"';
    room[len + 2] = ':';
}

static void open_with(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    buffer_add_char(json->out, bracket);
    json->comma = false;
}

void json_open(struct json_writer *json, const char *key)
{
    open_with(json, key, '{');
}

void json_open_list(struct json_writer *json, const char *key)
{
    open_with(json, key, '[');
}

void json_close(struct json_writer *json)
{
    buffer_add_char(json->out, '}');
    json->comma = true;
}

void json_close_list(struct json_writer *json)
{
    buffer_add_char(json->out, ']');
    json->comma = true;
}

/* Appends a character that may need escaping, and returns how many bytes of text it took. */
static size_t add_special(struct json_writer *json, const char *text, size_t len)
{
    uint32_t point;
    size_t size = utf8_decode(text, len, &point);
    if (!size)
        buffer_format(json->out, "\\\\x%02x", (unsigned char)*text);
    else if (point == '"' || point == '\\' || point == '\n')
        buffer_add(json->out, (char[]){'\\', point == '\n' ? 'n' : *text}, 2);
    else if (point >= 0x80 && !json->ascii && !text_steers_display(point))
        buffer_add(json->out, text, size);
    else if (point <= 0xffff)
        buffer_format(json->out, "\\u%04x", point);
    else
        buffer_format(json->out, "\\u%04x\\u%04x", 0xd7c0 + (point >> 10),
                      0xdc00 + (point & 0x3ff));
    return MAX(size, 1);
}

static bool is_plain(char c)
{
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

static void add_escaped(struct json_writer *json, const char *text)
{
    struct buffer *out = json->out;
    size_t at = 0, len = strlen(text), full = json->text_max ? out->len + json->text_max : SIZE_MAX;
    while (at < len && out->len < full) {
        size_t run = 0;
        while (is_plain(text[at + run]) && out->len + run < full)
            run++;
        buffer_add(out, text + at, run);
        at += run ?: add_special(json, text + at, len - at);
    }
    if (at < len)
        buffer_add_text(out, "\\u2026");
}

void json_text(struct json_writer *json, const char *key, const char *text)
{
    if (!text && key)
        return;
    begin_value(json, key);
    if (!text) {
        buffer_add_text(json->out, "null");
        return;
    }

    buffer_add_char(json->out, '"');
    add_escaped(json, text);
    buffer_add_char(json->out, '"');
}

void json_member_text(struct json_writer *json, const char *key, const char *text)
{
    json_text(json, NULL, key);
    buffer_add_char(json->out, ':');
    json->comma = false;
    json_text(json, NULL, text);
}

void json_texts(struct json_writer *json, const char *key, const char *const *texts, size_t count)
{
    json_open_list(json, key);
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, texts[i]);
    json_close_list(json);
}

static void add_decimal(struct buffer *out, uint64_t value)
{
    char digits[20], *first = digits + sizeof(digits);
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_add(out, first, digits + sizeof(digits) - first);
}

void json_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    add_decimal(json->out, value);
}

void json_signed(struct json_writer *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        buffer_add_char(json->out, '-');
    add_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
    begin_value(json, key);
    buffer_add_text(json->out, value ? "true" : "false");
}

void json_digits(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    buffer_add_char(json->out, '"');
    add_decimal(json->out, value);
    buffer_add_char(json->out, '"');
}

void json_hex(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    char *room = buffer_extend(json->out, 18);
    room[0] = room[17] = '"';
    for (int i = 16; i > 0; i--, value >>= 4)
        room[i] = "0123456789abcdef"[value & 0xf];
}
