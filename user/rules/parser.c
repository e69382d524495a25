#include "rules/parser.h"

#include <ctype.h>

#include "base/text.h"
#include "rules/index.h"
#include "rules/keys.h"

#define MAX_NAME 128

static const struct key *find_key(const struct key *keys, const char *name)
{
    while (keys->name && !text_equal(keys->name, name))
        keys++;
    return keys->name ? keys : NULL;
}

static int refuse_key(const struct parser *parser, const cJSON *member, const struct key *keys)
{
    _cleanup_(strings_free) struct strings choices = {0};
    for (; keys->name; keys++)
        strings_add(&choices, keys->name);
    return parser_unknown(parser, member, "key", member->string, &choices);
}

int read_object(struct parser *parser, const cJSON *node, const struct key *keys, void *target)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    for (const cJSON *member = node->child; member; member = member->next) {
        const struct key *key = find_key(keys, member->string);
        if (!key)
            return refuse_key(parser, member, keys);
        int err = key->read ? key->read(parser, member, (char *)target + key->offset) : 0;
        if (err)
            return err;
    }
    for (const struct key *key = keys; key->name; key++) {
        if (key->required && !json_get(node, key->name))
            return parser_error(parser, node, "\"%s\" is missing", key->name);
    }
    return 0;
}

int read_each(struct parser *parser, const cJSON *node, value_reader *read, void *target)
{
    if (!cJSON_IsArray(node))
        return read(parser, node, target);

    int err = 0;
    for (const cJSON *item = node->child; item && !err; item = item->next)
        err = read(parser, item, target);
    return err;
}

static int check_text(const struct parser *parser, const cJSON *node)
{
    if (!cJSON_IsString(node))
        return parser_expected(parser, node, "a string");
    if (!*node->valuestring)
        return parser_error(parser, node, "the string is empty");
    if (strlen(node->valuestring) > RULES_MAX_TEXT)
        return parser_error(parser, node, "the string is longer than %d bytes", RULES_MAX_TEXT);
    return 0;
}

int read_choice(struct parser *parser, const cJSON *node, const char *what,
                const char *const *words, size_t count)
{
    int err = check_text(parser, node);
    if (err)
        return err;

    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(node->valuestring, words[i]) == 0)
            return (int)i;
    }
    _cleanup_(strings_free) struct strings choices = {0};
    for (size_t i = 0; i < count; i++)
        strings_add(&choices, words[i]);
    return parser_unknown(parser, node, what, node->valuestring, &choices);
}

int read_whole_number(struct parser *parser, const cJSON *node, uint64_t min, uint64_t max,
                      uint64_t *out)
{
    if (json_whole_number(node, max, out) && *out >= min)
        return 0;
    return parser_error(parser, node, "expected a whole number from %ju to %ju", (uintmax_t)min,
                        (uintmax_t)max);
}

int read_text(struct parser *parser, const cJSON *node, void *target)
{
    int err = check_text(parser, node);
    if (err)
        return err;

    char **text = target;
    free(*text);
    *text = xstrdup(node->valuestring);
    return 0;
}

int read_name(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    if (err)
        return err;

    if (strlen(node->valuestring) > MAX_NAME)
        return parser_error(parser, node, "a name has at most %d characters", MAX_NAME);
    for (const char *c = node->valuestring; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("-_.:", *c))
            return parser_error(parser, node, "a name has only letters, digits and - _ . :");
    }
    return 0;
}

int read_bool(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsBool(node))
        return parser_expected(parser, node, "true or false");
    *(bool *)target = cJSON_IsTrue(node);
    return 0;
}

static int read_string_item(struct parser *parser, const cJSON *node, void *target)
{
    struct strings *strings = target;
    int err = check_text(parser, node);
    if (!err)
        strings_add(strings, node->valuestring);
    return err;
}

int read_strings(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_string_item, target);
}

int read_host(struct parser *parser, const cJSON *node, void *target)
{
    int err = check_text(parser, node);
    if (err)
        return err;

    const char *problem = hosts_add(target, node->valuestring);
    return problem ? parser_error(parser, node, "not a destination: %s", problem) : 0;
}

int read_hosts(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_host, target);
}

const struct key program_keys[] = {
    {"executable", read_text, offsetof(struct program, executable), false},
    {"script", read_text, offsetof(struct program, script), false},
    {0},
};

static int read_program(struct parser *parser, const cJSON *node, void *target)
{
    struct programs *programs = target;
    programs->rules = parser->rules;
    struct program *program = array_push(programs);
    if (cJSON_IsString(node))
        return read_text(parser, node, &program->executable);

    int err = read_object(parser, node, program_keys, program);
    if (!err && !program->executable && !program->script)
        return parser_error(parser, node, "a program needs \"executable\" or \"script\"");
    return err;
}

int read_programs(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_program, target);
}

int read_shape(struct parser *parser, const cJSON *node, const char *group, struct shape **out)
{
    int err = check_text(parser, node);
    if (err)
        return err;

    /* A test checks the built-in patterns. Most runs never need them compiled. */
    *out = shape_new(node->valuestring, group);
    _cleanup_free_ char *problem = parser->builtin ? NULL : shape_check(*out);
    if (problem)
        return parser_error(parser, node, "bad regular expression: %s", problem);
    parser->rules->index->compiled += shape_size(*out);
    if (parser->rules->index->compiled > RULES_MAX_COMPILED)
        return parser_error(parser, node,
                            "the regular expressions so far compile to more than %d MiB; a "
                            "repeated group is copied for each repeat",
                            RULES_MAX_COMPILED >> 20);
    return 0;
}
