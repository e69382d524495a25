#include "rules/certainty.h"

#include "base/glob.h"
#include "rules/keys.h"

static int read_value_pattern(struct parser *parser, const cJSON *node, void *target)
{
    return read_shape(parser, node, "random", target);
}

const struct key certainty_keys[] = {
    {"name", read_strings, offsetof(struct certainty, names), false},
    {"value", read_value_pattern, offsetof(struct certainty, value), false},
    {0},
};

static int read_certainty(struct parser *parser, const cJSON *node, void *target)
{
    struct certainty *certainty = array_push((struct certainties *)target);
    int err = read_object(parser, node, certainty_keys, certainty);
    if (!err && !certainty->names.count && !certainty->value)
        return parser_error(parser, node, "give \"name\" or \"value\"; for every value, say true");
    return err;
}

int read_certainties(struct parser *parser, const cJSON *node, void *target)
{
    struct certainties *list = target;
    if (!cJSON_IsBool(node))
        return read_each(parser, node, read_certainty, list);

    certainties_free(list);
    if (cJSON_IsTrue(node))
        *array_push(list) = (struct certainty){0};
    return 0;
}

static bool name_fits(const struct certainty *certainty, const char *name)
{
    array_each(pattern, &certainty->names) {
        if (name && glob_text(*pattern, name))
            return true;
    }
    return !certainty->names.count;
}

static bool value_fits(const struct certainty *certainty, const char *value, size_t len)
{
    return !certainty->value || shape_match_whole(certainty->value, value, len);
}

bool certainties_match(const struct certainties *list, const char *name, const char *value,
                       size_t len)
{
    array_each(certainty, list) {
        if (name_fits(certainty, name) && value_fits(certainty, value, len))
            return true;
    }
    return false;
}

void certainties_free(struct certainties *list)
{
    array_each(certainty, list) {
        strings_free(&certainty->names);
        shape_free(&certainty->value);
    }
    array_free(list);
}
