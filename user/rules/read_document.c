/* The top level of a rule file, and its smaller sections. */
#include "base/table.h"
#include "base/text.h"
#include "rules/index.h"
#include "rules/keys.h"

int read_comment(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    return cJSON_IsString(node) ? 0 : parser_expected(parser, node, "a string");
}

static int read_notes(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_comment, target);
}

static int read_allow_entry(struct parser *parser, const cJSON *node, void *target)
{
    if (cJSON_IsObject(node))
        return read_container_allowlist(parser, node, target);
    int err = read_host(parser, node, &parser->rules->allow);
    return err ? err : read_text(parser, node, array_push(&parser->rules->allow_text));
}

static int read_allow(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_allow_entry, target);
}

static struct host_group *group_named(struct rules *rules, const char *name)
{
    size_t position = index_place(rules->index->groups, name, rules->groups.count);
    if (position == rules->groups.count)
        array_push(&rules->groups)->name = xstrdup(name);
    return &rules->groups.items[position];
}

static int read_groups(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    int err = 0;
    for (const cJSON *group = node->child; group && !err; group = group->next)
        err = read_hosts(parser, group, &group_named(parser->rules, group->string)->hosts);
    return err;
}

static int read_example(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    const char *text = cJSON_GetStringValue(node);
    if (!text || strlen(text) != EXAMPLE_LEN)
        return parser_error(
            parser, node, "expected the first %d characters of a token's random part", EXAMPLE_LEN);
    if (!parser->builtin)
        *array_push(&parser->references) = (struct reference){REFERENCE_EXAMPLE, node};
    table_put(parser->rules->index->examples, TEXT_KEY(text), parser->rules);
    return 0;
}

static int read_examples(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    int err = 0;
    for (const cJSON *source = node->child; source && !err; source = source->next)
        err = read_each(parser, source, read_example, target);
    return err;
}

static int read_cgroup(struct parser *parser, const cJSON *node, void *target)
{
    struct shape **shape = target;
    int err = read_shape(parser, node, "id", shape);
    if (!err && !parser->builtin && !shape_has_group(*shape))
        return parser_error(parser, node, "the pattern needs a group (?<id>...) around the id");
    return err;
}

const struct key sandbox_keys[] = {
    {"type", read_name, offsetof(struct sandbox_pattern, type), false},
    {"cgroup", read_cgroup, offsetof(struct sandbox_pattern, cgroup), true},
    {"output_is_exit", read_bool, offsetof(struct sandbox_pattern, output_is_exit), false},
    {0},
};

static int read_sandbox(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    struct rules *rules = parser->rules;
    struct sandbox_pattern *pattern = array_push(&rules->sandboxes);
    if (!parser->builtin) {
        struct sandbox_pattern *first_builtin =
            &rules->sandboxes.items[rules->index->user_sandboxes++];
        memmove(first_builtin + 1, first_builtin, (pattern - first_builtin) * sizeof(*pattern));
        pattern = first_builtin;
    }
    *pattern = (struct sandbox_pattern){.type = xstrdup("pattern")};
    return read_object(parser, node, sandbox_keys, pattern);
}

static int read_sandboxes(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_sandbox, target);
}

/* Redaction splits a command into words of these characters. */
#define WORD_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static int read_command(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    const char *text = node->valuestring;
    if (!err && (text[strspn(text, WORD_CHARS " ")] || strchr(" -", *text) || strstr(text, "  ") ||
                 strstr(text, " -") || text_ends_with(text, " ")))
        return parser_error(parser, node,
                            "expected a program's name and any subcommands, such as \"acme\" or "
                            "\"acme login\", with no folder, wildcard or option");
    return err;
}

static int read_commands(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_command, target);
}

static int read_option(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    const char *text = node->valuestring;
    if (!err && (*text != '-' || !text[1] || text[strspn(text, WORD_CHARS)]))
        return parser_error(
            parser, node,
            "\"%s\" is no option: write it with its dashes and no value, as in \"-p\"", text);
    return err;
}

static int read_options(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_option, target);
}

const struct key password_option_keys[] = {
    {"programs", read_commands, offsetof(struct password_options, programs), true},
    {"options", read_options, offsetof(struct password_options, options), false},
    {"input", read_options, offsetof(struct password_options, input), false},
    {"operands", read_bool, offsetof(struct password_options, operands), false},
    {"apart", read_bool, offsetof(struct password_options, apart), false},
    {0},
};

static int read_password_entry(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    struct password_options *entry = array_push(&parser->rules->password_options);
    return read_object(parser, node, password_option_keys, entry);
}

static int read_password_options(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_password_entry, target);
}

const struct key document_keys[] = {
    {"version", NULL, 0, true},
    {"$schema", read_comment, 0, false},
    {"description", read_comment, 0, false},
    {"notes", read_notes, 0, false},
    {"credentials", read_credentials, 0, false},
    {"homes", read_home_rules, 0, false},
    {"examples", read_examples, 0, false},
    {"neighbours", read_neighbours, 0, false},
    {"config_files", read_config_files, 0, false},
    {"folders", read_folders, 0, false},
    {"rules", read_rules, 0, false},
    {"exceptions", read_exceptions, 0, false},
    {"allow", read_allow, 0, false},
    {"grants", read_grants, 0, false},
    {"sources", read_sources, 0, false},
    {"groups", read_groups, 0, false},
    {"lists", read_lists, 0, false},
    {"sandboxes", read_sandboxes, 0, false},
    {"password_options", read_password_options, 0, false},
    {"shared_services", read_programs, offsetof(struct rules, shared_services), false},
    {"shared_sockets", read_strings, offsetof(struct rules, shared_sockets), false},
    {"handoff_sockets", read_strings, offsetof(struct rules, handoff_sockets), false},
    {"opaque_runtimes", read_programs, offsetof(struct rules, opaque_runtimes), false},
    {0},
};

static int check_version(const struct parser *parser, const cJSON *node)
{
    uint64_t version;
    if (!json_whole_number(node, UINT32_MAX, &version) || !version)
        return parser_error(parser, node, "expected the number %d", RULES_VERSION);
    if (version > RULES_VERSION)
        return parser_error(parser, node,
                            "this file is version %u, and credtrace %s reads version %d: "
                            "upgrade credtrace",
                            (unsigned)version, CREDTRACE_VERSION, RULES_VERSION);
    return 0;
}

int read_document(struct parser *parser)
{
    /* First, since a newer file's keys would look like typing errors. */
    const cJSON *version = json_get(parser->root, "version");
    int err = version ? check_version(parser, version) : 0;
    return err ? err : read_object(parser, parser->root, document_keys, parser->rules);
}
