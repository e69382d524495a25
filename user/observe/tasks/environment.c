#include "observe/tasks/environment.h"

#include "base/slice.h"
#include "base/text.h"
#include "observe/credentials/credentials.h"

#define ENVIRONMENTS_CACHED 256
#define VARIABLES_CACHED 8192

struct environments {
    struct files *files;
    struct table *whole;     /* of struct environment */
    struct table *variables; /* of struct known_variable */
};

struct environment_key {
    uint64_t epoch;
    uint64_t hash;
};

/* An environment while it is being learned. */
struct environment_text {
    struct environments *environments;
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

struct environments *environments_new(struct files *files)
{
    struct environments *environments = xalloc(sizeof(*environments));
    environments->files = files;
    environments->whole = table_new(ENVIRONMENTS_CACHED, free_cached_environment);
    environments->variables = table_new(VARIABLES_CACHED, free_known_variable);
    return environments;
}

void environments_free(struct environments **environments)
{
    struct environments *taken = take_ptr(*environments);
    if (!taken)
        return;
    table_free(&taken->whole);
    table_free(&taken->variables);
    free(taken);
}

uint64_t variable_name_hash(const char *name, size_t len)
{
    return keyed_hash(name, len) ?: 1;
}

/* Every HTTP client asks for these by name, whether or not it has a use for the password. */
static bool is_proxy_variable(const struct rules *rules, const char *name)
{
    return list_has(rules, LIST_CLIENT_PROXY_VARIABLES, slice_of(name));
}

static struct known_variable *learn_variable(const struct environment_text *whole, const char *text,
                                             size_t name_len)
{
    const struct actor *actor = whole->actor;
    struct known_variable *known = xalloc(sizeof(*known));
    _cleanup_free_ char *name = xmemdup(text, name_len);
    _cleanup_free_ char *origin = xformat("env:%s", name);
    const char *value = text + name_len + (text[name_len] == '=');

    struct finding_source source = {actor, origin, &known->credentials, whole->text, whole->len};
    discover_variable(actor->shared->rules, name, value, credential_learn, &source);
    known->opaque = !known->credentials.count && holds_opaque_blob(value, strlen(value));
    if (known->credentials.count && !is_proxy_variable(actor->shared->rules, name))
        actor->shared->sensor->interest->watch_variable(actor->shared->sensor, name);
    files_follow_variable(whole->environments->files, actor, name, value, whole->directory);
    return known;
}

static void add_variable(const struct environment_text *whole, struct environment *environment,
                         const char *text, const char *previous)
{
    const struct actor *actor = whole->actor;
    size_t name_len = strcspn(text, "=");
    struct environment_key key = {actor->sandbox->epoch, keyed_hash(text, strlen(text))};
    struct table *cache = whole->environments->variables;
    const struct known_variable *known =
        table_get(cache, KEY(key))
            ?: table_put(cache, KEY(key), learn_variable(whole, text, name_len));

    size_t count = environment->variables.count;
    if (count && !environment->variables.items[count - 1].after)
        environment->variables.items[count - 1].after = variable_name_hash(text, name_len);
    if (known->opaque)
        fingerprints_add(&environment->opaque, key.hash);
    environment->size++;
    if (!known->credentials.count)
        return;

    struct secret_variable *variable = array_push(&environment->variables);
    variable->name = xmemdup(text, name_len);
    variable->before = previous ? variable_name_hash(previous, strcspn(previous, "=")) : 0;
    fingerprints_add_all(&variable->credentials, &known->credentials);
    fingerprints_add_all(&environment->credentials, &known->credentials);
}

struct environment *environments_learn(struct environments *environments, const struct actor *actor,
                                       const char *text, size_t len, const char *directory)
{
    struct table *cache = environments->whole;
    struct environment_key key = {actor->sandbox->epoch, keyed_hash(text, len)};
    struct environment *environment = table_get(cache, KEY(key));
    if (environment)
        return environment_share(environment);

    environment = xalloc(sizeof(*environment));
    const char *previous = NULL;
    for (const char *at = text; at < text + len; previous = at, at += strlen(at) + 1)
        add_variable(&(struct environment_text){environments, actor, text, len, directory},
                     environment, at, previous);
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

const struct secret_variable *
environment_find(const struct rules *rules, const struct environment *environment, const char *name)
{
    if (!environment || is_proxy_variable(rules, name))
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
