#include "facts/codec.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "facts/scan.h"
#include "facts/schema.h"

/* The most memory that a byte of a list can need: `"",` becomes a pointer. */
#define LIST_GROWTH 3
/* The longest line whose syntax is explained, or whose "type" is looked for, through cJSON. */
#define TREE_MAX ((size_t)1 << 20)
#define TYPE_BIT (UINT64_C(1) << 63)

struct fact_parser {
    struct json_scan scan;
    const char *line;
    char *lists; /* where the next item of a list goes */
    struct fact_decoder *decoder;
};

/* The members that one object may have: the common ones, if any, then its own. */
struct fact_object {
    const member_list *common, *own;
    void *holder;
    uint64_t seen; /* a bit for each member that has been read, and TYPE_BIT */
};

static const char *const expectations[] = {
    [MEMBER_TEXT] = "a string",
    [MEMBER_BOOL] = "true or false",
    [MEMBER_U16] = "a whole number from 0 to 65535",
    [MEMBER_U32] = "a whole number of at most 32 bits, without a sign",
    [MEMBER_S32] = "a whole number of at most 32 bits",
    [MEMBER_U64] = "a whole number of at most 64 bits, without a sign",
    [MEMBER_TIME] = "a string of decimal digits: nanoseconds since 1970, below 2^63",
    [MEMBER_ID] = "a string of 16 hexadecimal digits",
    [MEMBER_WORD] = "one of the words that it allows",
    [MEMBER_ADDRESS] = "an IP address",
    [MEMBER_PROCESS] = "[pid, start time]",
    [MEMBER_TEXTS] = "a list of strings",
    [MEMBER_IDS] = "a list of fingerprints",
    [MEMBER_SIGHTINGS] = "a list of objects",
};

static bool parse_object(struct fact_parser *parser, struct fact_object *object);

/*
 * Records an error and returns false. Only the first error is kept, since it is the most specific.
 */
static _printf_(3, 4) bool fail(struct fact_parser *parser, const char *at, const char *format, ...)
{
    struct fact_decoder *decoder = parser->decoder;
    if (decoder->column)
        return false;
    decoder->column = 1;
    for (const char *before = parser->line; before < at; before++)
        decoder->column += (*before & 0xc0) != 0x80;

    va_list args;
    va_start(args, format);
    vsnprintf(decoder->cause, sizeof(decoder->cause), format, args);
    va_end(args);
    return false;
}

static bool parse_item(struct fact_parser *parser, enum member_type type)
{
    void *item = parser->lists;
    size_t len;
    if (type == MEMBER_TEXTS) {
        parser->lists += sizeof(const char *);
        return (*(const char **)item = scan_text(&parser->scan, &len));
    }
    if (type == MEMBER_IDS) {
        parser->lists += sizeof(fingerprint_t);
        return scan_hex(&parser->scan, item);
    }
    static const member_list none;
    parser->lists += sizeof(struct sighting);
    *(struct sighting *)item = (struct sighting){0};
    return parse_object(parser, &(struct fact_object){&none, &sighting_members, item, TYPE_BIT});
}

static bool parse_list(struct fact_parser *parser, enum member_type type, void *value)
{
    parser->lists += -(uintptr_t)parser->lists % _Alignof(struct sighting);
    LIST(void) list = {.items = parser->lists};
    if (!scan_char(&parser->scan, '['))
        return false;
    for (; !scan_char(&parser->scan, ']'); list.count++)
        if ((list.count && !scan_char(&parser->scan, ',')) || !parse_item(parser, type))
            return false;
    memcpy(value, &list, sizeof(list));
    return true;
}

static bool parse_process(struct json_scan *scan, struct process_id *process)
{
    return scan_char(scan, '[') && scan_unsigned(scan, UINT64_MAX, &process->pid) &&
           scan_char(scan, ',') && scan_unsigned(scan, UINT64_MAX, &process->start) &&
           scan_char(scan, ']');
}

static bool parse_word(struct json_scan *scan, const struct names *words, unsigned *value)
{
    size_t len;
    const char *word = scan_text(scan, &len);
    int found = word ? names_find(words, word, len) : -1;
    *value = MAX(found, 0);
    return found >= 0;
}

static bool parse_value(struct fact_parser *parser, const struct fact_member *member, void *value)
{
    struct json_scan *scan = &parser->scan;
    const char *text;
    uint64_t number;
    size_t len;

    switch (member->type) {
    case MEMBER_TEXT:
        return (*(const char **)value = scan_text(scan, &len));
    case MEMBER_BOOL:
        return (*(bool *)value = scan_literal(scan, "true")) || scan_literal(scan, "false");
    case MEMBER_U16:
        return scan_unsigned(scan, UINT16_MAX, &number) && (*(uint16_t *)value = number, true);
    case MEMBER_U32:
        return scan_unsigned(scan, UINT32_MAX, &number) && (*(uint32_t *)value = number, true);
    case MEMBER_S32:
        return scan_signed(scan, value);
    case MEMBER_U64:
        return scan_unsigned(scan, UINT64_MAX, value);
    case MEMBER_TIME:
        return scan_digits(scan, value) && *(uint64_t *)value <= INT64_MAX;
    case MEMBER_ID:
        return scan_hex(scan, value);
    case MEMBER_WORD:
        return parse_word(scan, member->words, value);
    case MEMBER_ADDRESS:
        return (text = scan_text(scan, &len)) && address_parse(value, text);
    case MEMBER_PROCESS:
        return parse_process(scan, value);
    default:
        return parse_list(parser, member->type, value);
    }
}

static const struct fact_member *member_at(const struct fact_object *object, size_t index)
{
    if (index < object->common->count)
        return &object->common->items[index];
    index -= object->common->count;
    return index < object->own->count ? &object->own->items[index] : NULL;
}

static bool parse_member(struct fact_parser *parser, struct fact_object *object)
{
    struct json_scan *scan = &parser->scan;
    size_t len, index = 0;
    const char *at = (scan_peek(scan), scan->at), *key = scan_text(scan, &len);
    if (!key || !scan_char(scan, ':'))
        return false;
    if (!(object->seen & TYPE_BIT) && text_equal(key, "type")) {
        object->seen |= TYPE_BIT;
        return scan_text(scan, &len);
    }

    const struct fact_member *member;
    while ((member = member_at(object, index)) &&
           (member->key_len != len || memcmp(member->key, key, len) != 0))
        index++;
    if (!member)
        return fail(parser, at, "unknown key \"%.15s\"", key);
    if (object->seen >> index & 1)
        return fail(parser, at, "a duplicate key");
    object->seen |= UINT64_C(1) << index;

    at = (scan_peek(scan), scan->at);
    if (parse_value(parser, member, (char *)object->holder + member->offset))
        return true;
    return fail(parser, at, "\"%s\" must be %s", key, expectations[member->type]);
}

static bool parse_object(struct fact_parser *parser, struct fact_object *object)
{
    struct json_scan *scan = &parser->scan;
    if (!scan_char(scan, '{'))
        return false;
    for (bool first = true; !scan_char(scan, '}'); first = false)
        if ((!first && !scan_char(scan, ',')) || !parse_member(parser, object))
            return false;

    const struct fact_member *member;
    for (size_t index = 0; (member = member_at(object, index)); index++)
        if (member->required && !(object->seen >> index & 1))
            return fail(parser, scan->at - 1, "\"%s\" is missing", member->key);
    return true;
}

/* The type decides what the other keys mean. It comes first, unless a tool has sorted them. */
static bool parse_type(struct fact_parser *parser, size_t len, enum fact_type *type)
{
    struct json_scan ahead = parser->scan;
    if (scan_char(&ahead, '{') && scan_literal(&ahead, "\"type\"") && scan_char(&ahead, ':')) {
        const char *at = ahead.at;
        return parse_word(&ahead, &fact_type_names, type) ||
               fail(parser, at, "unknown type of fact");
    }

    _cleanup_(json_free) cJSON *json = NULL;
    if (len <= TREE_MAX)
        json_parse(&json, parser->line, len, NULL);
    const char *word = json_get_text(json, "type");
    if (!word)
        return fail(parser, parser->line, "expected an object that starts with a \"type\"");
    int found = names_find(&fact_type_names, word, strlen(word));
    *type = MAX(found, 0);
    return found >= 0 || fail(parser, parser->line, "unknown type of fact");
}

/*
 * Completes the error. If the line is not valid JSON, that replaces whatever the parser reported.
 */
static int explain(struct fact_parser *parser, size_t len)
{
    _cleanup_(json_free) cJSON *json = NULL;
    struct json_error error;
    if (len <= TREE_MAX && json_parse(&json, parser->line, len, &error)) {
        parser->decoder->column = error.place.column;
        snprintf(parser->decoder->cause, sizeof(parser->decoder->cause), "%s", error.cause);
    }
    fail(parser, parser->scan.at, "this is not valid JSON");
    return -EBADMSG;
}

int fact_decode(struct fact_decoder *decoder, const char *line, size_t len)
{
    if (len >= decoder->capacity) {
        fact_decoder_free(decoder);
        decoder->capacity = len + 4096;
        decoder->strings = xrealloc(NULL, decoder->capacity, 1);
        decoder->lists = xrealloc(NULL, decoder->capacity + sizeof(struct sighting), LIST_GROWTH);
    }
    struct fact *fact = memset(&decoder->fact, 0, sizeof(decoder->fact));
    struct fact_parser parser = {
        {line, line + len, decoder->strings}, line, decoder->lists, decoder};
    decoder->column = 0;

    if (!parse_type(&parser, len, &fact->type))
        return explain(&parser, len);
    struct fact_object object = {&common_members, &body_members[fact->type], fact, 0};
    if (!parse_object(&parser, &object) || scan_peek(&parser.scan) || parser.scan.at != line + len)
        return explain(&parser, len);
    return 0;
}

void fact_decoder_free(struct fact_decoder *decoder)
{
    free(decoder->strings);
    free(decoder->lists);
    *decoder = (struct fact_decoder){0};
}
