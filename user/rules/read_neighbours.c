/* The sections "neighbours", "config_files" and "folders". */
#include "base/text.h"
#include "rules/keys.h"

static int read_spelling(struct parser *parser, const cJSON *node, void *target)
{
    struct neighbour *neighbour = target;
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object, such as {\"_\": \".\"}");

    neighbour->host_in_name = true;
    int err = 0;
    for (const cJSON *member = node->child; member && !err; member = member->next) {
        if (!*member->string)
            return parser_error(parser, member, "the text to replace is empty");
        struct replacement *replacement = array_push(&neighbour->spelling);
        replacement->from = xstrdup(member->string);
        err = read_text(parser, member, &replacement->to);
    }
    return err;
}

static int read_domain(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    if (!err && !host_is_literal(node->valuestring))
        return parser_error(parser, node, "expected a domain in lower case, with no wildcard");
    return err;
}

static int read_domains(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_domain, target);
}

const struct key neighbour_keys[] = {
    {"secret", read_strings, offsetof(struct neighbour, secrets), true},
    {"host", read_strings, offsetof(struct neighbour, hosts), false},
    {"scheme", read_strings, offsetof(struct neighbour, schemes), false},
    {"domains", read_domains, offsetof(struct neighbour, domains), false},
    {"host_in_name", read_spelling, 0, false},
    {"certain", read_bool, offsetof(struct neighbour, certain), false},
    {0},
};

static int read_neighbour(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    struct neighbour *neighbour = array_push(&parser->rules->neighbourhood.neighbours);
    int err = read_object(parser, node, neighbour_keys, neighbour);
    if (err)
        return err;
    if (neighbour->host_in_name == (neighbour->hosts.count != 0))
        return parser_error(parser, node, "a neighbour needs either \"host\" or \"host_in_name\"");
    array_each(secret, &neighbour->secrets) {
        if (neighbour->host_in_name && !strchr(*secret, '*'))
            return parser_error(parser, json_get(node, "secret"),
                                "put a * where the host is in the name");
    }
    return 0;
}

int read_neighbours(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_neighbour, target);
}

static int read_path_in_home(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    const char *path = node->valuestring;
    if (!err && (strchr("/~$", *path) || strpbrk(path, "*?") || text_ends_with(path, "/")))
        return parser_error(parser, node,
                            "expected a path from $HOME, such as \".config/acme\", with no "
                            "wildcard and no / at either end");
    _cleanup_free_ char *enclosed = err ? NULL : xformat("/%s/", path);
    if (enclosed && (strstr(enclosed, "/../") || strstr(enclosed, "/./") || strstr(enclosed, "//")))
        return parser_error(parser, node,
                            "expected a path below $HOME, with no \"..\", \".\" or \"//\" in it");
    return err;
}

static int read_config_format(struct parser *parser, const cJSON *node, void *target)
{
    static const char *const names[] = {"ini", "json", "npmrc", "toml", "yaml"};
    static const int formats[] = {FORMAT_INI, FORMAT_JSON, FORMAT_NPMRC, FORMAT_TOML, FORMAT_YAML};
    int choice = read_choice(parser, node, "format", names, ARRAY_SIZE(names));
    if (choice < 0)
        return choice;
    *(int *)target = formats[choice];
    return 0;
}

const struct key config_file_keys[] = {
    {"path", read_path_in_home, offsetof(struct config_file, path), true},
    {"format", read_config_format, offsetof(struct config_file, format), true},
    {"prefix", read_text, offsetof(struct config_file, prefix), true},
    {0},
};

static int read_config_file(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    return read_object(parser, node, config_file_keys,
                       array_push(&parser->rules->neighbourhood.config_files));
}

int read_config_files(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_config_file, target);
}

int read_folders(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    int err = 0;
    for (const cJSON *member = node->child; member && !err; member = member->next) {
        struct folder_variable *moved = array_push(&parser->rules->neighbourhood.folders);
        moved->variable = xstrdup(member->string);
        err = read_path_in_home(parser, member, &moved->folder);
    }
    return err;
}
