/* Matches on fields, and the entries of "exceptions" and "allow" that are matches too. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/glob.h"
#include "base/text.h"
#include "rules/keys.h"

#define LAST_YEAR 2500 /* nanoseconds since the epoch fit in 64 bits until then */

static const char *const match_extras[] = {"not", NULL};
static const char *const exception_extras[] = {"not", "reason", "expires", NULL};
static const char *const allowlist_extras[] = {"not", "hosts", NULL};
static const char *const no_extras[] = {NULL};

/* Returns the field, or an error. extras are the other words that would have been valid. */
static int find_field(const struct parser *parser, const cJSON *node, const char *name,
                      const char *const *extras)
{
    for (int field = 0; field < FIELDS; field++) {
        if (text_equal(name, field_name(field)))
            return field;
    }
    _cleanup_(strings_free) struct strings choices = {0};
    for (int field = 0; field < FIELDS; field++)
        strings_add(&choices, field_name(field));
    for (; *extras; extras++)
        strings_add(&choices, *extras);
    return parser_unknown(parser, node, "key", name, &choices);
}

static int read_pattern_text(struct parser *parser, const cJSON *node, char **out)
{
    uint64_t number;
    if (cJSON_IsBool(node))
        *out = xstrdup(json_type_name(node));
    else if (json_whole_number(node, UINT32_MAX, &number))
        *out = xformat("%" PRIu64, number);
    else
        return read_text(parser, node, out);
    return 0;
}

/* A mistyped word would make a rule that never fires. */
static int check_word(const struct parser *parser, const cJSON *node, enum field field,
                      const char *pattern)
{
    _cleanup_(strings_free) struct strings choices = {0};
    for (const char *const *word = field_words(field); *word; word++) {
        if (glob_text(pattern, *word))
            return 0;
        strings_add(&choices, *word);
    }
    return parser_unknown(parser, node, "value", pattern, &choices);
}

static int read_pattern(struct parser *parser, const cJSON *node, void *target)
{
    struct condition *condition = target;
    char **pattern = array_push(&condition->patterns);
    int err = read_pattern_text(parser, node, pattern);
    if (err)
        return err;

    if (condition->field == FIELD_DESTINATION)
        return read_host(parser, node, &condition->hosts);
    if (field_words(condition->field) && !parser->builtin)
        return check_word(parser, node, condition->field, *pattern);
    if (condition->field == FIELD_PORT && (*pattern)[strspn(*pattern, "0123456789*?")])
        return parser_error(parser, node,
                            "expected a port, a pattern such as \"80??\", or a list of them");
    if (!cJSON_IsString(node) || strpbrk(*pattern, "*?"))
        return 0;
    if (condition->field == FIELD_LABEL && !strchr(*pattern, '='))
        return parser_error(parser, node, "expected a label as \"key=value\", or \"key=*\"");
    if (condition->field == FIELD_CONTAINER && **pattern == '/')
        return parser_error(parser, node, "a container's name does not start with a slash");
    if (condition->field == FIELD_RULE || condition->field == FIELD_GROUP)
        *array_push(&parser->references) = (struct reference){
            condition->field == FIELD_RULE ? REFERENCE_RULE : REFERENCE_GROUP, node};
    return 0;
}

static bool is_extra(const char *name, const char *const *extras)
{
    while (*extras && !text_equal(*extras, name))
        extras++;
    return *extras;
}

static int read_conditions(struct parser *parser, const cJSON *node, bool negated,
                           const char *const *extras, struct match *match)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    for (const cJSON *member = node->child; member; member = member->next) {
        if (is_extra(member->string, extras))
            continue;
        int field = find_field(parser, member, member->string, extras);
        if (field < 0)
            return field;

        struct condition *condition = array_push(match);
        *condition = (struct condition){.field = field, .negated = negated};
        int err = read_each(parser, member, read_pattern, condition);
        if (err)
            return err;
        if (!condition->patterns.count)
            return parser_error(parser, member, "the list is empty, so nothing would match");
    }
    return 0;
}

static int read_match_with(struct parser *parser, const cJSON *node, const char *const *extras,
                           struct match *match)
{
    int err = read_conditions(parser, node, false, extras, match);
    if (!err && json_get(node, "not"))
        err = read_conditions(parser, json_get(node, "not"), true, no_extras, match);
    if (!err && !match->count)
        return parser_error(parser, node, "it tests no field, so everything would match");
    return err;
}

int read_match(struct parser *parser, const cJSON *node, void *target)
{
    return read_match_with(parser, node, match_extras, target);
}

static int read_field_bit(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsString(node))
        return parser_expected(parser, node, "the name of a field");
    int field = find_field(parser, node, node->valuestring, no_extras);
    if (field < 0)
        return field;
    *(uint64_t *)target |= UINT64_C(1) << field;
    return 0;
}

int read_field_set(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_field_bit, target);
}

/* The exception holds through the whole of that day, in UTC. */
static int read_expiry(struct parser *parser, const cJSON *node, uint64_t *out)
{
    struct tm date = {0};
    const char *rest = cJSON_IsString(node) ? strptime(node->valuestring, "%F", &date) : NULL;
    int day = date.tm_mday;
    time_t start = timegm(&date);
    if (!rest || *rest || start < 0 || date.tm_mday != day)
        return parser_error(parser, node, "expected a date such as \"2027-01-31\"");
    *out = date.tm_year + 1900 > LAST_YEAR ? NEVER : (uint64_t)start * SECOND + 24 * HOUR;
    return 0;
}

static int read_exception(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    struct exception *exception = array_push(&parser->rules->exceptions);
    exception->expires = NEVER;
    int err = read_match_with(parser, node, exception_extras, &exception->match);
    if (err)
        return err;

    const cJSON *reason = json_get(node, "reason"), *expires = json_get(node, "expires");
    if (!reason)
        return parser_error(parser, node, "\"reason\" is missing: say why this is no leak");
    err = read_text(parser, reason, &exception->reason);
    return !err && expires ? read_expiry(parser, expires, &exception->expires) : err;
}

int read_exceptions(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_exception, target);
}

int read_container_allowlist(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    struct container_allowlist *allowlist = array_push(&parser->rules->container_allowlists);
    int err = read_match_with(parser, node, allowlist_extras, &allowlist->match);
    if (err)
        return err;
    if (!json_get(node, "hosts"))
        return parser_error(parser, node, "\"hosts\" is missing");
    array_each(condition, &allowlist->match) {
        if (!field_is_of_container(condition->field))
            return parser_error(parser, node,
                                "an allowlist cannot select by \"%s\": use container, image, pod, "
                                "namespace or label",
                                field_name(condition->field));
    }
    _cleanup_(json_free) cJSON *selector = cJSON_Duplicate(node, true);
    cJSON_DeleteItemFromObjectCaseSensitive(selector, "hosts");
    char *text = cJSON_PrintUnformatted(selector);
    allowlist->selector = xstrdup(text);
    cJSON_free(text);
    return read_hosts(parser, json_get(node, "hosts"), &allowlist->hosts);
}
