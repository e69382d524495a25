#include "broker/source/environment.h"

#include <unistd.h>

#include "base/text.h"
#include "broker/source/value.h"
#include "secrets/discover.h"

struct whole_search {
    size_t len;
    const struct credential_kind *kind;
};

static void on_finding(const struct finding *finding, void *context)
{
    struct whole_search *search = context;
    if (finding->len == search->len && !search->kind)
        search->kind = finding->kind;
}

static const struct credential_kind *find_kind(const struct rules *rules, const char *name,
                                               const char *value)
{
    struct whole_search search = {strlen(value), NULL};
    discover_variable(rules, name, value, on_finding, &search);
    return search.kind;
}

const char *variable_kind(const struct rules *rules, const char *name, const char *value)
{
    const struct credential_kind *kind =
        find_kind(rules, name, value) ?: rules_variable(rules, name);
    if (kind && text_equal(kind->kind, SOURCE_SECRET_KIND))
        kind = rules_builtin_variable(rules, name);
    return kind ? kind->kind : "generic";
}

static bool belongs_to_source(const struct rules *rules, const char *name)
{
    array_each(source, &rules->sources) {
        if (text_equal(name, source->variable) || text_equal(name, source->secret.env) ||
            (source->method == METHOD_AWS_STS && text_equal(name, AWS_SESSION_VARIABLE)))
            return true;
    }
    return false;
}

/* A grant for a kind takes that kind's own variables at their word, whatever their values look
 * like. */
static bool is_named_by_grant(const struct rules *rules, const char *name)
{
    _cleanup_free_ char *origin = xformat("env:%s", name);
    const struct credential_kind *kind = rules_variable(rules, name);
    array_each(grant, &rules->grants) {
        if (strings_contain(&grant->credentials, origin) ||
            (kind && strings_contain(&kind->env, name) &&
             strings_contain(&grant->credentials, kind->kind)))
            return true;
    }
    return false;
}

void environment_list_sources(const struct rules *rules, source_list *sources)
{
    for (char **entry = environ; entry && *entry; entry++) {
        _cleanup_free_ char *name = xmemdup(*entry, strcspn(*entry, "="));
        _cleanup_(source_value_free) struct source_value value = {0};
        if (!text_is_variable_name(name) || belongs_to_source(rules, name) ||
            !secret_place_read(&(struct secret_place){.env = name}, &value.secret, &value) ||
            !source_value_check(&value, name))
            continue;
        if (is_named_by_grant(rules, name) || find_kind(rules, name, value.secret.data))
            *array_push(sources) =
                (struct credential_source){.variable = xstrdup(name), .secret.env = xstrdup(name)};
    }
}
