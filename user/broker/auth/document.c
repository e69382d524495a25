#include "broker/auth/document.h"

#include <ctype.h>
#include <sodium.h>

#include "base/text.h"
#include "rules/lists.h"

/* `curl -d` calls JSON a form, and Vault's manual relies on that. As a form it has no value. */
static bool is_json_as_form(struct slice body)
{
    return slice_starts(body, "{") && !slice_has_any(body, "=&");
}

enum document_syntax document_syntax_of(const struct http_message *message)
{
    struct slice type = message_media_type(message);
    if (slice_is(type, "application/x-www-form-urlencoded"))
        return is_json_as_form(slice_of_buffer(&message->body)) ? SYNTAX_JSON : SYNTAX_FORM;
    if (slice_is(type, "multipart/form-data"))
        return SYNTAX_MULTIPART;
    if (slice_is(slice_tail(type, 4), "json") || slice_skip(&type, "application/x-amz-json"))
        return SYNTAX_JSON;
    return slice_is(slice_tail(type, 3), "xml") ? SYNTAX_XML : SYNTAX_NONE;
}

static bool next_in_form(struct document_reader *reader, struct slice *name, struct slice *value)
{
    if (!reader->rest.len)
        return false;
    *value = slice_cut(&reader->rest, '&');
    *name = slice_cut(value, '=');
    reader->depth = 1;
    return true;
}

/* Removes a part and the boundary that ends it. The result's data is NULL if none does. */
static struct slice take_part(struct slice *text, struct slice boundary)
{
    const char *end = memmem(text->data, text->len, boundary.data, boundary.len);
    if (!end || end - text->data < 2 || memcmp(end - 2, "\r\n", 2) != 0)
        return (struct slice){0};
    struct slice part = slice_between(text->data, end - 2);
    slice_take(text, end - text->data + boundary.len);
    return part;
}

static bool next_in_multipart(struct document_reader *reader, struct slice *name,
                              struct slice *value)
{
    if (!reader->boundary.len)
        reader->boundary = slice_take(&reader->rest, slice_span_not(reader->rest, "\r"));
    reader->depth = 1;
    while (reader->boundary.len && slice_skip(&reader->rest, "\r\n") &&
           (*value = take_part(&reader->rest, reader->boundary)).data) {
        if (!slice_skip(value, "Content-Disposition: form-data; name=\""))
            continue;
        *name = slice_take(value, slice_span(*value, LETTERS DIGITS "-_."));
        if (slice_skip(value, "\"\r\n\r\n"))
            return true;
    }
    return false;
}

/* Removes a JSON string whose opening quote is gone, and returns what is between the quotes. */
static struct slice take_string(struct slice *text)
{
    size_t len = 0;
    while (len < text->len && text->data[len] != '"')
        len += text->data[len] == '\\' ? 2 : 1;
    struct slice string = slice_take(text, len);
    slice_take(text, 1);
    return string;
}

static bool next_in_json(struct document_reader *reader, struct slice *name, struct slice *value)
{
    while (reader->rest.len) {
        char c = *slice_take(&reader->rest, 1).data;
        if (c == '{' || (c == '[' && !reader->depth)) {
            reader->depth++;
        } else if (c == '}' && reader->depth) {
            reader->depth--;
            reader->key = (struct slice){0};
        } else if (c == '"') {
            *value = take_string(&reader->rest);
            slice_take(&reader->rest, slice_span(reader->rest, " \t\r\n"));
            if (slice_skip(&reader->rest, ":")) {
                reader->key = *value;
            } else if (reader->key.len) {
                *name = reader->key;
                return true;
            }
        }
    }
    return false;
}

static bool next_in_xml(struct document_reader *reader, struct slice *name, struct slice *value)
{
    slice_cut(&reader->rest, '<');
    while (reader->rest.len) {
        struct slice tag = slice_cut(&reader->rest, '>');
        if (slice_starts(tag, "/"))
            reader->depth -= reader->depth > 0;
        if (!tag.len || !isalpha((uint8_t)*tag.data) || slice_is(slice_tail(tag, 1), "/")) {
            slice_cut(&reader->rest, '<');
            continue;
        }
        reader->depth++;
        *name = slice_take(&tag, slice_span_not(tag, " \t\r\n"));
        *value = slice_trim_ascii(slice_take(&reader->rest, slice_span_not(reader->rest, "<")));
        return true;
    }
    return false;
}

static bool set_name(struct document_field *field, enum document_syntax syntax, struct slice name)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (slice_has_any(name, "%\\"))
        name = document_decode(syntax, name, &decoded);
    if (!name.len || name.len >= sizeof(field->name) || memchr(name.data, '\0', name.len))
        return false;
    *(char *)mempcpy(field->name, name.data, name.len) = '\0';
    return true;
}

bool document_next(struct document_reader *reader, struct document_field *field)
{
    static bool (*const next[])(struct document_reader *, struct slice *,
                                struct slice *) = {[SYNTAX_FORM] = next_in_form,
                                                   [SYNTAX_MULTIPART] = next_in_multipart,
                                                   [SYNTAX_JSON] = next_in_json,
                                                   [SYNTAX_XML] = next_in_xml};
    struct slice name;
    while (reader->syntax && next[reader->syntax](reader, &name, &field->value)) {
        field->depth = reader->depth;
        if (field->value.len && set_name(field, reader->syntax, name))
            return true;
    }
    return false;
}

static uint32_t take_number(struct slice *text, size_t digits, int base)
{
    uint32_t number = 0;
    for (; digits && text->len && hex_digit_value(*text->data) >= 0; digits--)
        number = number * base + hex_digit_value(*slice_take(text, 1).data);
    return number;
}

static void add_code_point(struct buffer *out, uint32_t point)
{
    char bytes[4];
    buffer_add(out, bytes, utf8_encode(point & 0x1fffff, bytes));
}

static void add_json_escape(struct slice *text, struct buffer *out)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char c = *slice_take(text, 1).data;
    const char *letter = c ? strchr(letters, c) : NULL;
    if (c != 'u') {
        buffer_add(out, letter ? &controls[letter - letters] : &c, 1);
        return;
    }
    uint32_t point = take_number(text, 4, 16);
    if (point >> 10 == 0xd800 >> 10 && slice_skip(text, "\\u"))
        point = 0x10000 + ((point & 0x3ff) << 10 | (take_number(text, 4, 16) & 0x3ff));
    add_code_point(out, point);
}

static void add_xml_entity(struct slice *text, struct buffer *out)
{
    static const char *const entities[] = {"&amp", "<lt", ">gt", "\"quot", "'apos"};
    struct slice name = slice_cut(text, ';');
    if (slice_skip(&name, "#")) {
        int base = slice_skip(&name, "x") ? 16 : 10;
        add_code_point(out, take_number(&name, 7, base));
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(entities); i++) {
        if (slice_is(name, entities[i] + 1))
            buffer_add_char(out, entities[i][0]);
    }
}

struct slice document_decode(enum document_syntax syntax, struct slice value, struct buffer *out)
{
    buffer_truncate(out, 0);
    if (syntax == SYNTAX_MULTIPART) {
        buffer_add(out, value.data, value.len);
        return slice_of_buffer(out);
    }
    while (value.len) {
        if (syntax == SYNTAX_FORM) {
            size_t before = value.len;
            struct slice run = slice_cut(&value, '+');
            slice_percent_decode(run, out);
            buffer_add(out, " ", run.len < before);
            continue;
        }
        struct slice run = slice_cut(&value, syntax == SYNTAX_JSON ? '\\' : '&');
        buffer_add(out, run.data, run.len);
        if (value.len)
            (syntax == SYNTAX_JSON ? add_json_escape : add_xml_entity)(&value, out);
    }
    return slice_of_buffer(out);
}

void document_encode(enum document_syntax syntax, struct slice text, struct buffer *out)
{
    if (syntax == SYNTAX_FORM) {
        percent_encode(text, "", out);
        return;
    }
    if (syntax == SYNTAX_MULTIPART) {
        buffer_add(out, text.data, text.len);
        return;
    }
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.data[i];
        if (c >= ' ' && !strchr(syntax == SYNTAX_JSON ? "\"\\" : "<>&", c))
            buffer_add_char(out, text.data[i]);
        else
            buffer_format(out, syntax == SYNTAX_JSON ? "\\u%04x" : "&#%u;", c);
    }
}

bool document_find(enum document_syntax syntax, struct slice text, const char *name,
                   struct buffer *out)
{
    struct document_reader reader = {.syntax = syntax, .rest = text};
    for (struct document_field field; document_next(&reader, &field);) {
        if (keys_are_equal(slice_of(field.name), slice_of(name))) {
            if (out)
                document_decode(syntax, field.value, out);
            return true;
        }
    }
    return false;
}

struct buffer *text_edit_replace(struct text_edit *edit, struct slice part)
{
    buffer_add(&edit->out, edit->rest.data, part.data - edit->rest.data);
    edit->rest = slice_between(slice_end(part), slice_end(edit->rest));
    return &edit->out;
}

bool text_edit_finish(struct text_edit *edit)
{
    if (edit->out.data)
        buffer_add(&edit->out, edit->rest.data, edit->rest.len);
    return edit->out.data;
}

void text_edit_free(struct text_edit *edit)
{
    buffer_free(&edit->out);
}

void percent_encode(struct slice text, const char *kept, struct buffer *out)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.data[i];
        if (isalnum(c) || (c && (strchr("-._~", c) || strchr(kept, c))))
            buffer_add_char(out, text.data[i]);
        else
            buffer_add(out, (char[]){'%', digits[c >> 4], digits[c & 15]}, 3);
    }
}

void base64_encode(struct slice text, struct buffer *out)
{
    size_t size = sodium_base64_encoded_len(text.len, sodium_base64_VARIANT_ORIGINAL);
    sodium_bin2base64(buffer_extend(out, size - 1), size, (const uint8_t *)text.data, text.len,
                      sodium_base64_VARIANT_ORIGINAL);
}
