/* The "credentials" section. An entry of a known kind adds to it. */
#include "base/text.h"
#include "rules/index.h"
#include "rules/keys.h"

#define MAX_COPIED_HOMES 4096

const char *const file_format_names[FILE_FORMATS] = {
    [FORMAT_AUTO] = "auto",     [FORMAT_TOKEN] = "token",
    [FORMAT_TEXT] = "text",     [FORMAT_OPAQUE] = "opaque",
    [FORMAT_DOTENV] = "dotenv", [FORMAT_INI] = "ini",
    [FORMAT_JSON] = "json",     [FORMAT_YAML] = "yaml",
    [FORMAT_XML] = "xml",       [FORMAT_NETRC] = "netrc",
    [FORMAT_NPMRC] = "npmrc",   [FORMAT_PGPASS] = "pgpass",
    [FORMAT_SHADOW] = "shadow", [FORMAT_KUBECONFIG] = "kubeconfig",
    [FORMAT_KEY] = "key",       [FORMAT_TOML] = "toml",
    [FORMAT_HCL] = "hcl",       [FORMAT_SHELL] = "shell",
    [FORMAT_RCLONE] = "rclone", [FORMAT_DIRECTIVES] = "directives",
    [FORMAT_CSV] = "csv",
};

static int read_format(struct parser *parser, const cJSON *node, void *target)
{
    int format = read_choice(parser, node, "format", file_format_names, FILE_FORMATS);
    if (format < 0)
        return format;
    *(enum file_format *)target = format;
    return 0;
}

static int read_path(struct parser *parser, const cJSON *node, void *target)
{
    char **path = target;
    int err = read_text(parser, node, path);
    if (err)
        return err;

    /* A relative path is already looked for under every home, and in the working directory. */
    if (text_starts_with(*path, "~/") || text_starts_with(*path, "./") ||
        text_starts_with(*path, "$HOME/") || text_starts_with(*path, "${HOME}/")) {
        const char *rest = strchr(*path, '/') + 1;
        memmove(*path, rest, strlen(rest) + 1);
    }
    if (**path == '$')
        return parser_error(parser, node, "a path takes no variable but $HOME; see \"variable\"");
    if (!**path || text_ends_with(*path, "/"))
        return parser_error(parser, node, "this is a folder; add * for the files in it");
    return 0;
}

static int read_variable(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    if (!err && strpbrk(node->valuestring, "$=, \t"))
        return parser_error(parser, node, "expected one variable's name, without $, = or spaces");
    return err;
}

static int add_variable(struct parser *parser, const cJSON *node, void *target)
{
    return read_variable(parser, node, array_push((struct strings *)target));
}

static int read_variables(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, add_variable, target);
}

const struct key file_keys[] = {
    {"path", read_path, offsetof(struct credential_file, path), false},
    {"variable", read_variable, offsetof(struct credential_file, variable), false},
    {"format", read_format, offsetof(struct credential_file, format), false},
    {"keys", read_strings, offsetof(struct credential_file, keys), false},
    {"except", read_strings, offsetof(struct credential_file, except), false},
    {0},
};

static int read_file(struct parser *parser, const cJSON *node, void *target)
{
    struct credential_kind *kind = target;
    struct credential_file *file = array_push(&kind->files);
    if (cJSON_IsString(node))
        return read_path(parser, node, &file->path);

    int err = read_object(parser, node, file_keys, file);
    if (!err && !file->path == !file->variable)
        return parser_error(parser, node, "a file needs either \"path\" or \"variable\"");
    return err;
}

static int read_files(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_file, target);
}

static int read_token_shape(struct parser *parser, const cJSON *node, void *target)
{
    struct credential_kind *kind = target;
    int err = read_shape(parser, node, "random", array_push(&kind->shapes));
    if (err)
        return err;

    const char *pattern = node->valuestring;
    if (*pattern == '^' || (text_ends_with(pattern, "$") && !text_ends_with(pattern, "\\$")))
        return parser_error(parser, node, "take out ^ and $, or tokens within text are missed");
    return 0;
}

static int read_shapes(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_token_shape, target);
}

static int read_place(struct parser *parser, const cJSON *node, void *target)
{
    static const char *const named[] = {"header:", "query:", "body:"};
    struct strings *places = target;
    char **place = array_push(places);
    int err = read_text(parser, node, place);
    if (err || text_equal(*place, "raw") || text_equal(*place, "url"))
        return err;

    for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
        if (text_starts_with(*place, named[i]) && !text_equal(*place, named[i]))
            return 0;
    }
    return parser_error(parser, node, "a place is header:NAME, query:NAME, body:NAME, url or raw");
}

int read_places(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_place, target);
}

static int read_homes_of(struct parser *parser, const cJSON *node, void *target)
{
    struct credential_kind *kind = target;
    const struct credential_kind *other = rules_kind(parser->rules, cJSON_GetStringValue(node));
    if (!other || other == kind)
        return parser_error(parser, node, "expected another kind, defined before this one");
    /* Kinds that copy one another would otherwise double their lists each time. */
    size_t *copied = &parser->rules->index->copied_homes;
    *copied += other->homes.count + other->home_env.count;
    if (*copied > MAX_COPIED_HOMES)
        return parser_error(parser, node, "at most %d homes may be copied in all",
                            MAX_COPIED_HOMES);

    hosts_add_all(&kind->homes, &other->homes);
    strings_merge(&kind->home_env, &other->home_env);
    return 0;
}

const struct key credential_keys[] = {
    {"kind", read_name, offsetof(struct credential_kind, kind), true},
    {"title", read_text, offsetof(struct credential_kind, title), false},
    {"rotate", read_text, offsetof(struct credential_kind, rotate), false},
    {"env", read_variables, offsetof(struct credential_kind, env), false},
    {"id_names", read_strings, offsetof(struct credential_kind, id_names), false},
    {"shapes", read_shapes, 0, false},
    {"files", read_files, 0, false},
    {"homes", read_hosts, offsetof(struct credential_kind, homes), false},
    {"homes_of", read_homes_of, 0, false},
    {"certain", read_certainties, offsetof(struct credential_kind, certain), false},
    {"tenants", read_hosts, offsetof(struct credential_kind, tenants), false},
    {"home_env", read_variables, offsetof(struct credential_kind, home_env), false},
    {"places", read_places, offsetof(struct credential_kind, places), false},
    {"broad", read_strings, offsetof(struct credential_kind, broad), false},
    {"readers", read_programs, offsetof(struct credential_kind, readers), false},
    {"signs", read_bool, offsetof(struct credential_kind, signs), false},
    {"ambient", read_bool, offsetof(struct credential_kind, ambient), false},
    {"any_shape", read_bool, offsetof(struct credential_kind, any_shape), false},
    {0},
};

static struct credential_kind *kind_named(const struct parser *parser, const char *name)
{
    struct rules *rules = parser->rules;
    size_t position = index_place(rules->index->kinds, name, rules->credentials.count);
    if (position == rules->credentials.count) {
        *array_push(&rules->credentials) = (struct credential_kind){
            .kind = xstrdup(name),
            .title = xformat("a secret of kind %s", name),
            .rotate = xstrdup("revoke it where it was issued, and issue a new one"),
            .builtin = parser->builtin,
        };
    }
    return &rules->credentials.items[position];
}

static int read_credential(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    /* Without a name, read_object() says what is wrong. */
    const char *name = json_get_text(node, "kind");
    if (name && !parser->builtin && !rules_kind(parser->rules, name))
        *array_push(&parser->references) =
            (struct reference){REFERENCE_NEW_KIND, json_get(node, "kind")};
    struct credential_kind *kind = kind_named(parser, name ? name : "");
    int err = read_object(parser, node, credential_keys, kind);
    if (parser->builtin)
        kind->builtin_homes = kind->homes.count;
    return err;
}

int read_credentials(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_credential, target);
}
