#include "base/json.h"

#include <ctype.h>
#include <errno.h>

#include "base/array.h"
#include "base/text.h"

#define BOM "\xef\xbb\xbf"
#define NUMBER_MAX_LEN 63 /* cJSON's own buffer */

/* Checks the grammar before cJSON builds the tree, since cJSON keeps no places and no causes. */
struct scanner {
    const char *start, *at, *end;
    const char *cause;
    size_t nodes_left;            /* the scan stops at the node that brings this to 0 */
    json_member_handler *handler; /* or NULL, when the text is for cJSON */
    void *context;
};

static struct scanner scanner_of(const char *text, size_t len, size_t nodes)
{
    const char *start = len >= strlen(BOM) && !memcmp(text, BOM, strlen(BOM)) ? text + 3 : text;
    return (struct scanner){.start = start, .at = start, .end = text + len, .nodes_left = nodes};
}

static struct json_place place_of(const struct scanner *s)
{
    struct json_place place = {1, 1};
    for (const char *at = s->start; at < s->at; at++) {
        if (*at == '\n')
            place = (struct json_place){place.line + 1, 1};
        else if ((*at & 0xc0) != 0x80)
            place.column++;
    }
    return place;
}

static int peek(const struct scanner *s)
{
    return s->at < s->end ? (unsigned char)*s->at : -1;
}

static bool take(struct scanner *s, char c)
{
    bool found = peek(s) == c;
    s->at += found;
    return found;
}

static bool fail(struct scanner *s, const char *cause)
{
    s->cause = s->at < s->end ? cause : "the text ends too early";
    return false;
}

static void skip_space(struct scanner *s)
{
    while (peek(s) == ' ' || peek(s) == '\n' || peek(s) == '\r' || peek(s) == '\t')
        s->at++;
}

static bool scan_code_unit(struct scanner *s, unsigned *unit)
{
    *unit = 0;
    for (int i = 0; i < 4; i++, s->at++) {
        int c = peek(s);
        if (!isxdigit(c))
            return fail(s, "\\u needs four hexadecimal digits");
        *unit = *unit << 4 | (isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
    }
    return true;
}

static bool scan_escape(struct scanner *s)
{
    if (peek(s) > 0 && strchr("\"\\/bfnrt", peek(s))) {
        s->at++;
        return true;
    }
    if (!take(s, 'u'))
        return fail(s, "unknown escape; a backslash is written \\\\");

    unsigned unit, low;
    if (!scan_code_unit(s, &unit))
        return false;
    if (s->handler)
        return true;
    if (!unit)
        return fail(s, "a string cannot hold \\u0000");
    if (unit < 0xd800 || unit > 0xdfff)
        return true;
    bool paired = unit < 0xdc00 && take(s, '\\') && take(s, 'u') && scan_code_unit(s, &low) &&
                  low >= 0xdc00 && low <= 0xdfff;
    return paired || fail(s, "half of a surrogate pair");
}

static bool scan_string(struct scanner *s)
{
    for (s->at++; !take(s, '"');) {
        int c = peek(s);
        if (c < 0x20)
            return fail(s, "a line break or control character in a string; is a quote missing?");
        size_t size = c < 0x80 ? 1 : utf8_char_len(s->at, s->end - s->at);
        if (!size)
            return fail(s, "invalid UTF-8");
        s->at += size;
        if (c == '\\' && !scan_escape(s))
            return false;
    }
    return true;
}

static bool scan_digits(struct scanner *s)
{
    const char *start = s->at;
    while (peek(s) >= '0' && peek(s) <= '9')
        s->at++;
    return s->at > start || fail(s, "expected a digit");
}

static bool scan_number(struct scanner *s)
{
    const char *start = s->at;
    take(s, '-');
    if (!take(s, '0') && !scan_digits(s))
        return false;
    if (take(s, '.') && !scan_digits(s))
        return false;
    if (take(s, 'e') || take(s, 'E')) {
        if (!take(s, '+'))
            take(s, '-');
        if (!scan_digits(s))
            return false;
    }
    if (s->at - start <= NUMBER_MAX_LEN)
        return true;
    s->at = start;
    return fail(s, "a number of more than 63 characters");
}

static bool scan_word(struct scanner *s, const char *word)
{
    while (*word && take(s, *word))
        word++;
    return !*word || fail(s, "expected a value; a string needs double quotes");
}

static bool scan_key(struct scanner *s, struct slice *key)
{
    const char *quote = s->at;
    if (peek(s) != '"')
        return fail(s, peek(s) == '/' ? "JSON has no comments" : "expected a key in double quotes");
    if (!scan_string(s))
        return false;
    *key = slice_between(quote + 1, s->at - 1);
    skip_space(s);
    return take(s, ':') || fail(s, "expected ':'");
}

static bool scan_node(struct scanner *s, bool keyed, int depth);

static bool scan_members(struct scanner *s, char closer, int depth)
{
    if (depth >= JSON_MAX_DEPTH)
        return fail(s, "nested more than 64 levels deep");
    s->at++;
    skip_space(s);
    if (take(s, closer))
        return true;
    do {
        skip_space(s);
        if (peek(s) == closer)
            return fail(s, "a comma after the last item");
        if (!scan_node(s, closer == '}', depth + 1))
            return false;
        skip_space(s);
    } while (take(s, ','));
    return take(s, closer) ||
           fail(s, closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

static bool scan_value(struct scanner *s, int depth)
{
    switch (peek(s)) {
    case '{':
        return scan_members(s, '}', depth);
    case '[':
        return scan_members(s, ']', depth);
    case '"':
        return scan_string(s);
    case '-':
    case '0' ... '9':
        return scan_number(s);
    case 't':
        return scan_word(s, "true");
    case 'f':
        return scan_word(s, "false");
    case '/':
        return fail(s, "JSON has no comments");
    default:
        return scan_word(s, "null");
    }
}

static bool scan_node(struct scanner *s, bool keyed, int depth)
{
    struct slice key = {0};
    skip_space(s);
    if (!--s->nodes_left || (keyed && !scan_key(s, &key)))
        return false;
    skip_space(s);
    const char *value = s->at;
    if (!scan_value(s, depth))
        return false;
    if (s->handler && depth == 1)
        s->handler(key, slice_between(value, s->at), s->context);
    return true;
}

static bool scan_document(struct scanner *s)
{
    if (s->end - s->at >= 2 && (!memcmp(s->at, "\xff\xfe", 2) || !memcmp(s->at, "\xfe\xff", 2)))
        return fail(s, "the text is UTF-16; save it as UTF-8");
    skip_space(s);
    if (s->at == s->end) {
        s->cause = "the text is empty";
        return false;
    }
    if (!scan_node(s, false, 0))
        return false;
    skip_space(s);
    return s->at == s->end || fail(s, "more text after the end of the document");
}

struct numbered_member {
    const cJSON *node;
    size_t index;
};

static int compare_members(const void *left, const void *right)
{
    const struct numbered_member *a = left, *b = right;
    int order = strcmp(a->node->string, b->node->string);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static const cJSON *repeated_key(const cJSON *object)
{
    ARRAY(struct numbered_member) members = {0};
    size_t index = 0;
    for (const cJSON *node = object->child; node; node = node->next)
        *array_push(&members) = (struct numbered_member){node, index++};
    if (members.count > 1)
        qsort(members.items, members.count, sizeof(struct numbered_member), compare_members);

    const cJSON *repeat = NULL;
    for (size_t i = 1; i < members.count && !repeat; i++)
        if (!strcmp(members.items[i - 1].node->string, members.items[i].node->string))
            repeat = members.items[i].node;
    array_free(&members);
    return repeat;
}

static const cJSON *find_repeated_key(const cJSON *node)
{
    const cJSON *repeat = cJSON_IsObject(node) ? repeated_key(node) : NULL;
    for (const cJSON *child = node->child; child && !repeat; child = child->next)
        repeat = find_repeated_key(child);
    return repeat;
}

static int refuse(struct json_error *error, struct json_place place, const char *cause)
{
    if (error)
        *error = (struct json_error){place, cause};
    return -EBADMSG;
}

int json_parse(cJSON **out, const char *text, size_t len, struct json_error *error)
{
    struct scanner s = scanner_of(text ? text : "", len, SIZE_MAX);
    if (!scan_document(&s))
        return refuse(error, place_of(&s), s.cause);

    _cleanup_(json_wipe) cJSON *root = cJSON_ParseWithLength(s.start, s.end - s.start);
    if (!root)
        return refuse(error, (struct json_place){1, 1}, "out of memory");
    const cJSON *repeat = find_repeated_key(root);
    if (repeat)
        return refuse(error, json_locate(text, len, root, repeat), "duplicate key");
    *out = take_ptr(root);
    return 0;
}

int json_each_member(struct slice text, json_member_handler *handler, void *context)
{
    struct scanner s = scanner_of(text.data ?: "", text.len, SIZE_MAX);
    s.handler = handler;
    s.context = context;
    return scan_document(&s) ? 0 : -EBADMSG;
}

void json_free(cJSON **json)
{
    cJSON_Delete(take_ptr(*json));
}

static void wipe_strings(cJSON *node)
{
    for (; node; node = node->next) {
        if (node->string)
            explicit_bzero(node->string, strlen(node->string));
        if (node->valuestring)
            explicit_bzero(node->valuestring, strlen(node->valuestring));
        wipe_strings(node->child);
    }
}

void json_wipe(cJSON **json)
{
    wipe_strings(*json);
    json_free(json);
}

/* Counts nodes in the order of the text, up to and including the wanted one. */
static bool count_to(const cJSON *node, const cJSON *wanted, size_t *count)
{
    for (; node; node = node->next) {
        ++*count;
        if (node == wanted || count_to(node->child, wanted, count))
            return true;
    }
    return false;
}

struct json_place json_locate(const char *text, size_t len, const cJSON *root, const cJSON *node)
{
    size_t count = 0;
    bool found = count_to(root, node, &count);
    struct scanner s = scanner_of(text, len, found ? count : 1);
    scan_node(&s, false, 0);
    return place_of(&s);
}

cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_get_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

uint64_t json_get_number(const cJSON *object, const char *key)
{
    uint64_t number;
    return json_whole_number(json_get(object, key), JSON_INTEGER_MAX, &number) ? number : 0;
}

uint64_t json_get_hex(const cJSON *object, const char *key)
{
    return strtoull(json_get_text(object, key) ?: "", NULL, 16);
}

void json_get_texts(const cJSON *object, const char *key, struct strings *texts)
{
    const cJSON *list = json_get(object, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (cJSON_IsString(item))
            strings_add(texts, item->valuestring);
    }
}

bool json_whole_number(const cJSON *node, uint64_t max, uint64_t *out)
{
    double number = cJSON_IsNumber(node) ? node->valuedouble : -1;
    if (number < 0 || number > (double)MIN(max, JSON_INTEGER_MAX) ||
        number != (double)(uint64_t)number)
        return false;
    *out = (uint64_t)number;
    return true;
}

const char *json_type_name(const cJSON *node)
{
    if (cJSON_IsString(node))
        return "a string";
    if (cJSON_IsArray(node))
        return "a list";
    if (cJSON_IsObject(node))
        return "an object";
    if (cJSON_IsNumber(node))
        return "a number";
    if (cJSON_IsBool(node))
        return cJSON_IsTrue(node) ? "true" : "false";
    return "null";
}
