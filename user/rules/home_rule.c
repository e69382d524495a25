#include "rules/home_rule.h"

#include "base/glob.h"
#include "base/text.h"
#include "rules/keys.h"

int read_origin(struct parser *parser, const cJSON *node, void *target)
{
    static const char *const starts[] = {"env:",   "file:", "metadata:", "argv",
                                         "stdin:", "pipe:", "process:",  "unknown"};
    int err = read_text(parser, node, target);
    if (err)
        return err;

    const char *origin = node->valuestring;
    if (text_starts_with(origin, "file:") && !text_starts_with(origin, "file:/") &&
        !text_starts_with(origin, "file:*") && !text_starts_with(origin, "file:~/") &&
        !text_starts_with(origin, "file:./"))
        return parser_error(parser, node, "a file's path starts with /, ~/, ./ or *");
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        if (!text_starts_with(origin, starts[i]))
            continue;
        const char *rest = origin + strlen(starts[i]);
        if (text_ends_with(starts[i], ":") && !*rest)
            return parser_error(parser, node, "a name must follow \"%s\", or * for any", origin);
        if (text_starts_with(origin, "env:") && strpbrk(rest, "$= "))
            return parser_error(parser, node, "expected one variable's name, with no $ or =");
        return 0;
    }
    return parser_error(parser, node,
                        "an origin is env:NAME, file:PATH, or another that alerts show");
}

const struct key home_keys[] = {
    {"origin", read_origin, offsetof(struct home_rule, location.origin), true},
    {"name", read_text, offsetof(struct home_rule, location.name), false},
    {"beside", read_text, offsetof(struct home_rule, location.beside), false},
    {"kind", read_name, offsetof(struct home_rule, kind), false},
    {"hosts", read_hosts, offsetof(struct home_rule, hosts), true},
    {"places", read_places, offsetof(struct home_rule, places), false},
    {"review", read_comment, 0, false},
    {"warning", read_text, offsetof(struct home_rule, warning), false},
    {0},
};

/*
 * --secret-env makes up a kind from a variable's name. --learn writes that kind into a rule,
 * although no file defines it.
 */
static bool is_kind_of_variable(const struct home_rule *rule)
{
    const char *name = rule->location.name ?: strchr(rule->location.origin, ':');
    if (!name)
        return false;
    _cleanup_free_ char *kind = variable_kind_name(name + (*name == ':'));
    return text_equal(kind, rule->kind);
}

static int read_home_rule(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (parser->rules->homes.count == RULES_MAX_HOMES)
        return parser_error(parser, node, "\"homes\" may have %d entries in all", RULES_MAX_HOMES);
    struct home_rule *rule = array_push(&parser->rules->homes);
    int err = read_object(parser, node, home_keys, rule);
    if (!err && !rule->hosts.count)
        return parser_error(parser, node, "\"hosts\" is empty, so this gives no home");
    if (!err && rule->kind && !is_kind_of_variable(rule))
        *array_push(&parser->references) =
            (struct reference){REFERENCE_KIND, json_get(node, "kind")};
    rule->json = cJSON_PrintUnformatted(node);
    return err;
}

int read_home_rules(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_home_rule, target);
}

static bool text_fits(const char *pattern, const char *text)
{
    return !pattern || (text && glob_text(pattern, text));
}

bool home_rule_fits(const struct home_rule *rule, const char *kind, const struct location *location,
                    const struct folders *folders)
{
    return (!rule->kind || text_equal(rule->kind, kind)) &&
           origin_fits(rule->location.origin, location->origin, folders) &&
           text_fits(rule->location.name, location->name) &&
           text_fits(rule->location.beside, location->beside);
}

void location_free(struct location *location)
{
    free(location->origin);
    free(location->name);
    free(location->beside);
}

void home_rule_free(struct home_rule *rule)
{
    location_free(&rule->location);
    hosts_free(&rule->hosts);
    strings_free(&rule->places);
    free(rule->kind);
    free(rule->warning);
    free(rule->json);
}
