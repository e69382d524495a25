#include "observe/stage/environment.h"

#include "base/glob.h"
#include "base/text.h"
#include "observe/stage/files.h"
#include "observe/stage/sandbox.h"

#define ENVIRONMENTS_CACHED 256
#define VARIABLES_CACHED 8192

/* Every HTTP client asks for these by name, whether or not it has a use for the password. */
static const char *const proxy_variables[] = {"http_proxy", "https_proxy", "all_proxy",
                                              "ftp_proxy"};

struct cache_key {
    uint64_t epoch;
    uint64_t hash;
};

/* An environment while it is being learned. */
struct source {
    const struct actor *actor;
    const char *text;
    size_t len;
    const char *directory;
};

/* What one "NAME=value" was found to hold. */
struct known_variable {
    struct fingerprints credentials;
    bool opaque;
};

static void free_known_variable(void *value)
{
    struct known_variable *known = value;
    fingerprints_free(&known->credentials);
    free(known);
}

static void free_cached_environment(void *value)
{
    struct environment *environment = value;
    environment_free(&environment);
}

void environments_init(struct observer *observer)
{
    observer->environments = table_new(ENVIRONMENTS_CACHED, free_cached_environment);
    observer->variables = table_new(VARIABLES_CACHED, free_known_variable);
}

uint64_t name_hash(const char *name, size_t len)
{
    return keyed_hash(name, len) ?: 1;
}

const char *variables_get(const char *text, size_t len, const char *name)
{
    size_t name_len = strlen(name);
    for (const char *at = text; at < text + len; at += strlen(at) + 1) {
        if (!strncmp(at, name, name_len) && at[name_len] == '=')
            return at + name_len + 1;
    }
    return NULL;
}

size_t whole_strings(const char *text, size_t len)
{
    const char *end = len ? memrchr(text, '\0', len) : NULL;
    return end ? (size_t)(end + 1 - text) : 0;
}

static bool is_proxy_variable(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++) {
        if (glob_text(proxy_variables[i], name))
            return true;
    }
    return false;
}

static struct known_variable *learn_variable(const struct source *source, const char *text,
                                             size_t name_len)
{
    const struct actor *actor = source->actor;
    struct known_variable *known = xalloc(sizeof(*known));
    _cleanup_free_ char *name = xmemdup(text, name_len);
    _cleanup_free_ char *origin = xformat("env:%s", name);
    const char *value = text + name_len + (text[name_len] == '=');

    struct lesson lesson = {actor, origin, &known->credentials, source->text, source->len};
    discover_variable(actor->observer->rules, name, value, vault_learn, &lesson);
    known->opaque = !known->credentials.count && holds_opaque_blob(value, strlen(value));
    if (known->credentials.count && !is_proxy_variable(name))
        actor->observer->sensor->interest->watch_variable(actor->observer->sensor, name);
    files_follow_variable(actor, name, value, source->directory);
    return known;
}

static void add_variable(const struct source *source, struct environment *environment,
                         const char *text, const char *previous)
{
    const struct actor *actor = source->actor;
    size_t name_len = strcspn(text, "=");
    struct cache_key key = {actor->sandbox->epoch, keyed_hash(text, strlen(text))};
    struct table *cache = actor->observer->variables;
    const struct known_variable *known =
        table_get(cache, KEY(key))
            ?: table_put(cache, KEY(key), learn_variable(source, text, name_len));

    size_t count = environment->variables.count;
    if (count && !environment->variables.items[count - 1].after)
        environment->variables.items[count - 1].after = name_hash(text, name_len);
    if (known->opaque)
        fingerprints_add(&environment->opaque, key.hash);
    environment->size++;
    if (!known->credentials.count)
        return;

    struct variable *variable = array_push(&environment->variables);
    variable->name = xmemdup(text, name_len);
    variable->before = previous ? name_hash(previous, strcspn(previous, "=")) : 0;
    fingerprints_add_all(&variable->credentials, &known->credentials);
    fingerprints_add_all(&environment->credentials, &known->credentials);
}

struct environment *environment_learn(const struct actor *actor, const char *text, size_t len,
                                      const char *directory)
{
    struct table *cache = actor->observer->environments;
    struct cache_key key = {actor->sandbox->epoch, keyed_hash(text, len)};
    struct environment *environment = table_get(cache, KEY(key));
    if (environment)
        return environment_share(environment);

    environment = xalloc(sizeof(*environment));
    const char *previous = NULL;
    for (const char *at = text; at < text + len; previous = at, at += strlen(at) + 1)
        add_variable(&(struct source){actor, text, len, directory}, environment, at, previous);
    fingerprints_tidy(&environment->credentials);
    fingerprints_tidy(&environment->opaque);
    table_put(cache, KEY(key), environment_share(environment));
    return environment_share(environment);
}

struct environment *environment_share(struct environment *environment)
{
    if (environment)
        environment->users++;
    return environment;
}

void environment_free(struct environment **environment)
{
    struct environment *taken = take_ptr(*environment);
    if (!taken || --taken->users)
        return;
    array_each(item, &taken->variables) {
        free(item->name);
        fingerprints_free(&item->credentials);
    }
    array_free(&taken->variables);
    fingerprints_free(&taken->credentials);
    fingerprints_free(&taken->opaque);
    free(taken);
}

const struct variable *environment_find(const struct environment *environment, const char *name)
{
    if (!environment || is_proxy_variable(name))
        return NULL;
    array_each(variable, &environment->variables) {
        if (text_equal(variable->name, name))
            return variable;
    }
    return NULL;
}

bool environment_adds_blob(const struct environment *environment, const struct environment *other)
{
    if (!other)
        return false;
    size_t at = 0;
    array_each(hash, &environment->opaque) {
        while (at < other->opaque.count && other->opaque.items[at] < *hash)
            at++;
        if (at == other->opaque.count || other->opaque.items[at] != *hash)
            return true;
    }
    return false;
}
