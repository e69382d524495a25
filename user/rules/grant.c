#include "rules/grant.h"

#include <sodium.h>

#include "base/text.h"
#include "rules/keys.h"

#define SECONDS_MAX UINT32_MAX
#define TOKENS_MAX UINT64_C(1000000000000000)

static bool is_origin(const char *name)
{
    return strchr(name, ':') || text_equal(name, "argv");
}

static int read_credential_name(struct parser *parser, const cJSON *node, void *target)
{
    char **name = array_push((struct strings *)target);
    if (is_origin(cJSON_GetStringValue(node) ?: ""))
        return read_origin(parser, node, name);

    int err = read_text(parser, node, name);
    if (err)
        return err;
    if (slice_has_only(slice_of(*name), UPPER DIGITS "_") && strchr(*name, '_'))
        return parser_error(parser, node, "a variable is named by its origin: \"env:%s\"", *name);
    *array_push(&parser->references) = (struct reference){REFERENCE_KIND, node};
    return 0;
}

/* An empty list could mean "none" or "any", and the wrong guess would grant too much. */
static int read_some(struct parser *parser, const cJSON *node, value_reader *read, void *target)
{
    if (cJSON_IsArray(node) && !node->child)
        return parser_error(parser, node, "the list is empty; give an item, or leave the key out");
    return read_each(parser, node, read, target);
}

static int read_credential_names(struct parser *parser, const cJSON *node, void *target)
{
    return read_some(parser, node, read_credential_name, target);
}

static int read_granted_host(struct parser *parser, const cJSON *node, void *target)
{
    struct grant *grant = target;
    int err = read_host(parser, node, &grant->hosts);
    if (err)
        return err;

    const char *text = node->valuestring, *scheme_end = strstr(text, "://");
    const char *slash = scheme_end ? strchr(scheme_end + 3, '/') : NULL;
    if (strpbrk(text, "@?") || (slash && slash[1]))
        return parser_error(parser, node, "give the host alone; a path goes in \"paths\"");
    strings_add(&grant->host_texts, text);
    if (strings_add_once(&parser->rules->allow_text, text))
        hosts_add(&parser->rules->allow, text);
    return 0;
}

static int read_granted_hosts(struct parser *parser, const cJSON *node, void *target)
{
    struct grant *grant = target;
    int err = read_some(parser, node, read_granted_host, grant);
    hosts_add_loopback_aliases(&grant->hosts);
    return err;
}

static int read_method(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    if (!err && !slice_has_only(slice_of(node->valuestring), UPPER "-_"))
        return parser_error(parser, node, "expected one method in capitals, such as \"GET\"");
    return err;
}

static int read_methods(struct parser *parser, const cJSON *node, void *target)
{
    return read_some(parser, node, read_method, target);
}

static int read_request_path(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    if (err)
        return err;

    const char *path = node->valuestring;
    if (*path != '/')
        return parser_error(parser, node, "a path starts with /");
    if (strchr(path, '?') && strchr(strchr(path, '?'), '='))
        return parser_error(parser, node, "a path is matched without its query");
    for (const char *stars = path; (stars = strstr(stars, "**")); stars += 2) {
        if (stars[-1] != '/' || (stars[2] && stars[2] != '/'))
            return parser_error(parser, node, "** stands alone between slashes, as in /repos/**");
    }
    return 0;
}

static int read_request_paths(struct parser *parser, const cJSON *node, void *target)
{
    return read_some(parser, node, read_request_path, target);
}

static int read_repository(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, array_push((struct strings *)target));
    const char *name = node->valuestring;
    if (!err && (!slice_has_only(slice_of(name), REPOSITORY_CHARS "*?") || *name == '/' ||
                 text_ends_with(name, "/") || text_ends_with(name, ".git")))
        return parser_error(parser, node,
                            "expected a name such as \"acme/app\" or \"acme/*\", with no host "
                            "and no .git");
    return err;
}

static int read_repositories(struct parser *parser, const cJSON *node, void *target)
{
    return read_some(parser, node, read_repository, target);
}

static int read_models(struct parser *parser, const cJSON *node, void *target)
{
    return read_some(parser, node, read_strings, target);
}

static int read_whole_seconds(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsNumber(node))
        return parser_expected(parser, node, "a number of seconds");
    return read_whole_number(parser, node, 1, SECONDS_MAX, target);
}

static int read_request_count(struct parser *parser, const cJSON *node, void *target)
{
    return read_whole_number(parser, node, 1, GRANT_REQUESTS_MAX, target);
}

static int read_token_count(struct parser *parser, const cJSON *node, void *target)
{
    return read_whole_number(parser, node, 1, TOKENS_MAX, target);
}

const struct key grant_limit_keys[] = {
    {"requests", read_request_count, offsetof(struct grant_limits, requests), false},
    {"within", read_whole_seconds, offsetof(struct grant_limits, within), false},
    {"concurrent", read_request_count, offsetof(struct grant_limits, concurrent), false},
    {"tokens", read_token_count, offsetof(struct grant_limits, tokens), false},
    {0},
};

static int read_limits(struct parser *parser, const cJSON *node, void *target)
{
    const struct grant_limits *limits = target;
    int err = read_object(parser, node, grant_limit_keys, target);
    if (!err && limits->within && !limits->requests)
        return parser_error(parser, node,
                            "\"within\" is the time for \"requests\", which is missing");
    return err;
}

const struct key grant_keys[] = {
    {"name", read_name, offsetof(struct grant, name), false},
    {"credential", read_credential_names, offsetof(struct grant, credentials), false},
    {"host", read_granted_hosts, 0, true},
    {"methods", read_methods, offsetof(struct grant, methods), false},
    {"paths", read_request_paths, offsetof(struct grant, paths), false},
    {"repositories", read_repositories, offsetof(struct grant, repositories), false},
    {"push", read_bool, offsetof(struct grant, push), false},
    {"models", read_models, offsetof(struct grant, models), false},
    {"lifetime", read_whole_seconds, offsetof(struct grant, lifetime), false},
    {"limits", read_limits, offsetof(struct grant, limits), false},
    {"fallback", read_bool, offsetof(struct grant, fallback), false},
    {"description", read_comment, 0, false},
    {0},
};

static void hash_text(crypto_generichash_state *hash, const char *text)
{
    crypto_generichash_update(hash, (const uint8_t *)text, strlen(text) + 1);
}

/* Stores keep counts under this key, so what goes into it must never change. */
static uint64_t key_of(const struct grant *grant)
{
    const struct strings *lists[] = {&grant->credentials, &grant->host_texts,   &grant->methods,
                                     &grant->paths,       &grant->repositories, &grant->models};
    _cleanup_free_ char *head =
        xformat("%ju %s", (uintmax_t)grant->limits.within, grant->name ?: "");
    crypto_generichash_state hash;
    uint64_t digest[crypto_generichash_BYTES_MIN / sizeof(uint64_t)];
    crypto_generichash_init(&hash, NULL, 0, sizeof(digest));
    hash_text(&hash, head);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        array_each(text, lists[i])
            hash_text(&hash, *text);
        hash_text(&hash, "");
    }
    crypto_generichash_final(&hash, (uint8_t *)digest, sizeof(digest));
    return le64toh(digest[0]);
}

/* Grants that differ only in their limits get consecutive keys, so that each counts apart. */
static void choose_key(const struct rules *rules, struct grant *grant)
{
    grant->key = key_of(grant);
    for (const struct grant *earlier = rules->grants.items; earlier < grant; earlier++)
        grant->key += earlier->key == grant->key;
}

static int read_grant(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (parser->rules->grants.count == GRANTS_MAX)
        return parser_error(parser, node, "\"grants\" may have %d entries in all", GRANTS_MAX);
    struct grant *grant = array_push(&parser->rules->grants);
    grant->push = true;
    grant->json = cJSON_PrintUnformatted(node);
    int err = read_object(parser, node, grant_keys, grant);
    choose_key(parser->rules, grant);
    return err;
}

int read_grants(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_grant, target);
}

bool grant_name_fits(const char *name, const char *kind, const char *origin,
                     const struct folders *folders)
{
    return is_origin(name) ? origin_fits(name, origin, folders) : text_equal(name, kind);
}

bool grant_is_held(const struct grant *grant, const struct strings *names)
{
    return !names || !grant->name || strings_contain(names, grant->name);
}

void grant_free(struct grant *grant)
{
    free(grant->name);
    strings_free(&grant->credentials);
    strings_free(&grant->host_texts);
    hosts_free(&grant->hosts);
    strings_free(&grant->methods);
    strings_free(&grant->paths);
    strings_free(&grant->repositories);
    strings_free(&grant->models);
    free(grant->json);
}
