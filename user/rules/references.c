/* Checks the names that one file uses and any file may define, once all files are read. */
#include "base/text.h"
#include "rules/anchor.h"
#include "rules/index.h"
#include "rules/keys.h"

#define TOKEN_LEN_MAX 128

static int check_name(const struct parser *parser, const struct reference *reference)
{
    const struct rules_index *index = parser->rules->index;
    enum field field = reference->type == REFERENCE_RULE ? FIELD_RULE : FIELD_GROUP;
    const struct table *known = field == FIELD_RULE ? index->rules : index->groups;
    const char *name = reference->node->valuestring;
    if (table_peek(known, TEXT_KEY(name)))
        return 0;

    _cleanup_(strings_free) struct strings choices = {0};
    table_each(entry, known)
        strings_add(&choices, table_key(entry));
    return parser_unknown(parser, reference->node, field_name(field), name, &choices);
}

static bool can_be_found(const struct credential_kind *kind)
{
    return kind->env.count || kind->shapes.count || kind->files.count;
}

/* A new kind that nothing would find was most likely meant to add to another. */
static int check_new_kind(const struct parser *parser, const cJSON *node)
{
    if (can_be_found(rules_kind(parser->rules, node->valuestring)))
        return 0;

    _cleanup_(strings_free) struct strings choices = {0};
    array_each(kind, &parser->rules->credentials) {
        if (can_be_found(kind))
            strings_add(&choices, kind->kind);
    }
    return parser_unknown(parser, node, "kind (a new one needs \"env\", \"shapes\" or \"files\")",
                          node->valuestring, &choices);
}

static int check_kind(const struct parser *parser, const cJSON *node)
{
    if (rules_kind(parser->rules, node->valuestring))
        return 0;

    _cleanup_(strings_free) struct strings choices = {0};
    array_each(kind, &parser->rules->credentials)
        strings_add(&choices, kind->kind);
    return parser_unknown(parser, node, "kind", node->valuestring, &choices);
}

/*
 * Whether the user gave the start of a whole token, with its prefix, in place of the start of its
 * random part.
 */
static bool starts_with_prefix(struct shape *shape, const char *example)
{
    const struct anchor *anchor = shape_anchor(shape);
    if (!shape_has_group(shape) || anchor->first != *example)
        return false;
    if (!anchor->min_offset && text_starts_with(anchor->text, example))
        return true;

    char token[TOKEN_LEN_MAX];
    memset(token, '2', sizeof(token));
    memcpy(token, example, EXAMPLE_LEN);
    struct shape_match match;
    for (size_t len = EXAMPLE_LEN; len <= sizeof(token); len++) {
        if (shape_match_at(shape, token, len, 0, &match))
            return match.group.start > 0;
    }
    return false;
}

static int check_example(const struct parser *parser, const cJSON *node)
{
    array_each(kind, &parser->rules->credentials) {
        array_each(shape, &kind->shapes) {
            if (starts_with_prefix(*shape, node->valuestring))
                return parser_error(parser, node,
                                    "this starts with the prefix of the kind \"%s\": give the %d "
                                    "characters that follow the prefix",
                                    kind->kind, EXAMPLE_LEN);
        }
    }
    return 0;
}

static int check_reference(const struct parser *parser, const struct reference *reference)
{
    switch (reference->type) {
    case REFERENCE_KIND:
        return check_kind(parser, reference->node);
    case REFERENCE_NEW_KIND:
        return check_new_kind(parser, reference->node);
    case REFERENCE_EXAMPLE:
        return check_example(parser, reference->node);
    default:
        return check_name(parser, reference);
    }
}

int check_references(const struct parser *parser)
{
    array_each(reference, &parser->references) {
        int err = check_reference(parser, reference);
        if (err)
            return err;
    }
    return 0;
}
