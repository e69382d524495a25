#include "rules/source.h"

#include "base/text.h"
#include "rules/keys.h"

#define DEFAULT_REFRESH 300
#define REFRESH_MAX 86400
/* The bounds of DurationSeconds in the API reference of AWS STS. */
#define SESSION_SECONDS_MIN 900
#define SESSION_SECONDS_MAX 43200

#define AT(member) offsetof(struct credential_source, member)

static int read_variable_name(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    if (!err && !text_is_variable_name(node->valuestring))
        return parser_error(parser, node, "expected one variable's name, with no $ or =");
    return err;
}

static int read_secret_path(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    if (!err && *node->valuestring != '/' && !text_starts_with(node->valuestring, "~/"))
        return parser_error(parser, node, "a file's path starts with / or ~/");
    return err;
}

const struct key secret_place_keys[] = {
    {"env", read_variable_name, offsetof(struct secret_place, env), false},
    {"file", read_secret_path, offsetof(struct secret_place, file), false},
    {0},
};

static int read_secret_place(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsObject(node) || cJSON_GetArraySize(node) != 1)
        return parser_error(parser, node,
                            "say where the secret is, as {\"env\": NAME} or {\"file\": PATH}; a "
                            "rule file is recorded in traces, and must not hold it");
    return read_object(parser, node, secret_place_keys, target);
}

static int read_kind_name(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_name(parser, node, target);
    if (!err)
        *array_push(&parser->references) = (struct reference){REFERENCE_KIND, node};
    return err;
}

static int read_argument_list(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsArray(node) || !node->child)
        return parser_expected(parser, node, "a list of a program and its arguments");
    return read_strings(parser, node, target);
}

static int read_refresh(struct parser *parser, const cJSON *node, void *target)
{
    return read_whole_number(parser, node, 1, REFRESH_MAX, target);
}

static int read_session_duration(struct parser *parser, const cJSON *node, void *target)
{
    return read_whole_number(parser, node, SESSION_SECONDS_MIN, SESSION_SECONDS_MAX, target);
}

/* GitHub shows its ids as numbers, so people write them with quotes and without. */
static int read_github_id(struct parser *parser, const cJSON *node, void *target)
{
    uint64_t number;
    if (!json_whole_number(node, JSON_INTEGER_MAX, &number))
        return read_name(parser, node, target);
    *(char **)target = xformat("%ju", (uintmax_t)number);
    return 0;
}

static int read_issuer_url(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_text(parser, node, target);
    if (err)
        return err;
    const char *url = node->valuestring;
    uint16_t port;
    _cleanup_free_ char *host = host_split(url, &port);
    if (!host || !host_is_well_formed(host) || strpbrk(url, "@# \t\r\n"))
        return parser_error(parser, node, "expected a URL with no user or password in it");
    if (!text_starts_with(url, "https://") &&
        !(text_starts_with(url, "http://") && host_is_loopback(host)))
        return parser_error(parser, node, "a secret is sent there, so it starts with https://");
    return 0;
}

static int read_json_object(struct parser *parser, const cJSON *node, void *target)
{
    if (!cJSON_IsObject(node) || !node->child)
        return parser_expected(parser, node, "an object that is not empty");
    *(char **)target = cJSON_PrintUnformatted(node);
    return 0;
}

static int read_permissions(struct parser *parser, const cJSON *node, void *target)
{
    int err = read_json_object(parser, node, target);
    for (const cJSON *level = node->child; level && !err; level = level->next) {
        if (!slice_has_only(slice_of(level->string), LOWER "_"))
            err = parser_error(parser, level, "a permission has a name such as \"pull_requests\"");
        else if (!slice_is_any(slice_of(cJSON_GetStringValue(level) ?: ""), "read|write|admin"))
            err = parser_expected(parser, level, "\"read\", \"write\" or \"admin\"");
    }
    return err;
}

static int read_client_login(struct parser *parser, const cJSON *node, void *target)
{
    static const char *const words[] = {"basic", "post"};
    int choice = read_choice(parser, node, "way to log in", words, ARRAY_SIZE(words));
    *(bool *)target = choice == 1;
    return MIN(choice, 0);
}

const struct key github_app_keys[] = {
    {"app_id", read_github_id, AT(client), true},
    {"installation_id", read_github_id, AT(github.installation), true},
    {"private_key", read_secret_place, AT(secret), true},
    {"permissions", read_permissions, AT(github.permissions), false},
    {"url", read_issuer_url, AT(url), false},
    {0},
};

const struct key aws_sts_keys[] = {
    {"role", read_text, AT(aws.role), true},
    {"region", read_name, AT(aws.region), false},
    {"duration", read_session_duration, AT(aws.duration), false},
    {"policy", read_json_object, AT(aws.policy), false},
    {"external_id", read_text, AT(aws.external_id), false},
    {"web_identity_token", read_secret_place, AT(secret), false},
    {"url", read_issuer_url, AT(url), false},
    {0},
};

const struct key oauth_keys[] = {
    {"url", read_issuer_url, AT(url), true},
    {"client_id", read_text, AT(client), true},
    {"client_secret", read_secret_place, AT(secret), true},
    {"scope", read_text, AT(oauth.scope), false},
    {"audience", read_text, AT(oauth.audience), false},
    {"auth", read_client_login, AT(oauth.secret_in_body), false},
    {0},
};

static const struct {
    const char *key;
    enum source_method method;
    const struct key *settings;
} methods[] = {
    {"env", METHOD_READ, NULL},
    {"file", METHOD_READ, NULL},
    {"command", METHOD_COMMAND, NULL},
    {"github_app", METHOD_GITHUB_APP, github_app_keys},
    {"aws_sts", METHOD_AWS_STS, aws_sts_keys},
    {"oauth", METHOD_OAUTH, oauth_keys},
};

const struct key source_keys[] = {
    {"variable", read_variable_name, AT(variable), false},
    {"kind", read_kind_name, AT(kind), false},
    {"env", read_variable_name, AT(secret.env), false},
    {"file", read_secret_path, AT(secret.file), false},
    {"command", read_argument_list, AT(command), false},
    {"refresh", read_refresh, AT(refresh), false},
    {"github_app", NULL, 0, false},
    {"aws_sts", NULL, 0, false},
    {"oauth", NULL, 0, false},
    {"description", read_comment, 0, false},
    {0},
};

static int read_method_settings(struct parser *parser, const cJSON *node,
                                struct credential_source *source)
{
    size_t count = 0, chosen = 0;
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        if (json_get(node, methods[i].key) && !count++)
            chosen = i;
    }
    if (count != 1)
        return parser_error(parser, node,
                            "give one of \"env\", \"file\", \"command\", \"github_app\", "
                            "\"aws_sts\" and \"oauth\"");
    source->method = methods[chosen].method;
    if (json_get(node, "refresh") && source->method != METHOD_COMMAND)
        return parser_error(parser, json_get(node, "refresh"), "only a command has this key");
    if (!methods[chosen].settings)
        return 0;
    return read_object(parser, json_get(node, methods[chosen].key), methods[chosen].settings,
                       source);
}

static int check_variable(struct parser *parser, const cJSON *node,
                          struct credential_source *source)
{
    if (source->method == METHOD_AWS_STS) {
        source->variable = source->variable ?: xstrdup(AWS_KEY_VARIABLE);
        if (!text_equal(source->variable, AWS_KEY_VARIABLE) || source->kind)
            return parser_error(parser, node,
                                "a session goes in AWS's own three variables: leave out "
                                "\"variable\" and \"kind\"");
    }
    if (!source->variable)
        return parser_error(parser, node, "\"variable\" is missing");
    array_each(other, &parser->rules->sources) {
        if (other != source && text_equal(other->variable, source->variable))
            return parser_error(parser, node, "%s has a source already", source->variable);
    }
    return 0;
}

static int read_source(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (parser->rules->sources.count == SOURCES_MAX)
        return parser_error(parser, node, "\"sources\" may have %d entries in all", SOURCES_MAX);
    struct credential_source *source = array_push(&parser->rules->sources);
    source->refresh = DEFAULT_REFRESH;
    source->aws.duration = SESSION_SECONDS_MIN;
    source->json = cJSON_PrintUnformatted(node);
    return read_object(parser, node, source_keys, source)
               ?: read_method_settings(parser, node, source)
               ?: check_variable(parser, node, source);
}

int read_sources(struct parser *parser, const cJSON *node, void *target)
{
    return read_each(parser, node, read_source, target);
}

void credential_source_free(struct credential_source *source)
{
    char *texts[] = {
        source->variable,
        source->kind,
        source->secret.env,
        source->secret.file,
        source->url,
        source->client,
        source->aws.role,
        source->aws.region,
        source->aws.external_id,
        source->aws.policy,
        source->oauth.scope,
        source->oauth.audience,
        source->json,
        source->github.installation,
        source->github.permissions,
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        free(texts[i]);
    strings_free(&source->command);
}
