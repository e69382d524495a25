/* Says where in a rule file something is wrong, and what was probably meant. */
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/spelling.h"
#include "base/text.h"
#include "rules/parser.h"

#define MAX_WORD 64

/* Appends the way from parent down to node, such as ".rules[2].match". */
static bool add_path(struct buffer *path, const cJSON *parent, const cJSON *node)
{
    if (parent == node)
        return true;

    size_t len = path->len, index = 0;
    for (const cJSON *child = parent->child; child; child = child->next, index++) {
        if (child->string)
            buffer_format(path, "%s%.*s", len ? "." : "", MAX_WORD, child->string);
        else
            buffer_format(path, "[%zu]", index);
        if (add_path(path, child, node))
            return true;
        buffer_truncate(path, len);
    }
    return false;
}

int parser_error(const struct parser *parser, const cJSON *node, const char *format, ...)
{
    char cause[512];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);

    _cleanup_(buffer_free) struct buffer path = {0};
    add_path(&path, parser->root, node);
    struct json_place place = json_locate(parser->text, parser->len, parser->root, node);
    return log_error(EINVAL, "%s:%zu:%zu: %s%s%s", parser->name, place.line, place.column,
                     buffer_text(&path), path.len ? ": " : "", cause);
}

int parser_expected(const struct parser *parser, const cJSON *node, const char *what)
{
    return parser_error(parser, node, "expected %s, not %s", what, json_type_name(node));
}

int parser_unknown(const struct parser *parser, const cJSON *node, const char *what,
                   const char *word, const struct strings *choices)
{
    size_t distance;
    const char *nearest = spelling_nearest(word, choices, &distance);
    if (!nearest)
        return parser_error(parser, node, "unknown %s \"%.*s\"", what, MAX_WORD, word);
    return parser_error(parser, node, "unknown %s \"%.*s\"; the nearest valid one is \"%s\"", what,
                        MAX_WORD, word, nearest);
}
