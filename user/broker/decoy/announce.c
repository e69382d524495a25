#include "broker/decoy/announce.h"

#include "base/log.h"
#include "base/text.h"
#include "broker/decoy/assign.h"
#include "broker/grants/reach.h"
#include "rules/folders.h"
#include "secrets/redact.h"

/* Without --verbose, a list ends after this many entries. */
#define LISTED_MAX 8

char *announced_name(const struct holdings *holdings, const char *origin)
{
    const struct folders folders = holdings_folders(holdings);
    _cleanup_free_ char *portable = portable_origin(origin, &folders);
    _cleanup_free_ char *safe = redact(vault_redactor(observer_vault(holdings->options.observer)),
                                       TEXT_NAME, portable, strlen(portable));
    struct slice name = slice_of(safe);
    if (slice_skip(&name, "env:"))
        return xformat("$%s", name.data);
    return xstrdup(slice_skip(&name, "file:") ? name.data : "an argument");
}

static size_t count_listed(size_t count)
{
    return log_is_verbose() || count <= LISTED_MAX + 1 ? count : LISTED_MAX;
}

static char *join(const struct strings *items)
{
    struct buffer text = {0};
    size_t listed = count_listed(items->count);
    for (size_t i = 0; i < listed; i++)
        buffer_format(&text, "%s%s", i ? ", " : "", items->items[i]);
    if (listed < items->count)
        buffer_format(&text, " and %zu more (see --verbose)", items->count - listed);
    return buffer_take(&text);
}

static void note_list(const char *title, const struct strings *items)
{
    _cleanup_free_ char *text = join(items);
    if (items->count)
        log_note("%s: %s", title, text);
}

static bool is_withheld_whole(const struct holdings *holdings, const char *origin)
{
    array_each(held, &holdings->texts) {
        if (held->withheld && text_equal(held->origin, origin))
            return true;
    }
    return false;
}

static void announce_brokered(const struct holdings *holdings)
{
    _cleanup_(strings_free) struct strings lines = {0};
    array_each(item, &holdings->secrets) {
        const struct held_secret *secret = *item;
        if ((secret->fate != FATE_BROKERED && !is_proxy_login(holdings, secret)) ||
            is_withheld_whole(holdings, secret->origins.items[0]))
            continue;
        _cleanup_free_ char *name = announced_name(holdings, secret->origins.items[0]);
        _cleanup_free_ char *hosts = join(&secret->reached);
        _cleanup_free_ char *line =
            xformat("%s (%s) to %s", name, holdings_describe(holdings, secret)->kind,
                    *hosts ? hosts : "the proxy that it names");
        strings_add_once(&lines, line);
    }
    size_t listed = count_listed(lines.count);
    for (size_t i = 0; i < listed; i++)
        log_note("brokered: %s", lines.items[i]);
    if (listed < lines.count)
        log_note("brokered: %zu more (see --verbose)", lines.count - listed);
}

/* Whether a secret with another fate comes from the same variable or file. */
static bool shares_origin(const struct holdings *holdings, const struct held_secret *secret)
{
    array_each(other, &holdings->secrets) {
        if ((*other)->fate != secret->fate &&
            text_equal((*other)->origins.items[0], secret->origins.items[0]))
            return true;
    }
    return false;
}

/* Names the secret's file or variable, and its key where that has secrets with several fates. */
static char *name_secret(const struct holdings *holdings, const struct held_secret *secret)
{
    _cleanup_free_ char *name = announced_name(holdings, secret->origins.items[0]);
    if (!shares_origin(holdings, secret))
        return take_ptr(name);
    const char *label = holdings_describe(holdings, secret)->label;
    return xformat("%s in %s", label && *name != '$' ? label : "a secret", name);
}

static void list_fate(const struct holdings *holdings, enum secret_fate fate, struct strings *names)
{
    array_each(item, &holdings->secrets) {
        const struct held_secret *secret = *item;
        if (secret->fate != fate || is_proxy_login(holdings, secret) ||
            is_withheld_whole(holdings, secret->origins.items[0]))
            continue;
        _cleanup_free_ char *name = name_secret(holdings, secret);
        strings_add_once(names, name);
    }
}

static void announce_fate(const struct holdings *holdings, enum secret_fate fate, const char *title)
{
    _cleanup_(strings_free) struct strings names = {0};
    list_fate(holdings, fate, &names);
    note_list(title, &names);
}

static void announce_whole_texts(const struct holdings *holdings)
{
    _cleanup_(strings_free) struct strings withheld = {0};
    array_each(held, &holdings->texts) {
        _cleanup_free_ char *name = held->withheld ? announced_name(holdings, held->origin) : NULL;
        if (name)
            *array_push(&withheld) = xformat("%s (%s)", name, held->withheld);
    }
    note_list("withheld whole, and empty inside", &withheld);
}

static void announce_passed(const struct holdings *holdings)
{
    _cleanup_(strings_free) struct strings names = {0};
    array_each(held, &holdings->texts) {
        if (held->is_passed)
            *array_push(&names) = announced_name(holdings, held->origin);
    }
    list_fate(holdings, FATE_PASSED, &names);
    note_list("passed in with real values", &names);
}

/* The proxy announces the credentials that come from sources, and knows their kinds. */
static bool may_name_source(const struct rules *rules, const struct grant *grant)
{
    array_each(source, &rules->sources) {
        if (grant_names_source(rules, grant, source))
            return true;
    }
    return false;
}

/* A profile's grants name credentials that most users lack. */
static void warn_of_idle_grants(const struct holdings *holdings)
{
    _cleanup_(strings_free) struct strings idle = {0};
    array_each(grant, &holdings->options.rules->grants) {
        bool names_one = grant->fallback || !grant->credentials.count;
        array_each(name, &grant->credentials)
            names_one |= strings_contain(&holdings->granted_names, *name);
        if (!names_one && !may_name_source(holdings->options.rules, grant) &&
            strings_add_once(&idle, *grant->credentials.items))
            log_warning("a grant names %s, and no such credential can be brokered here",
                        *grant->credentials.items);
    }
}

void announce_holdings(const struct holdings *holdings)
{
    warn_of_idle_grants(holdings);
    announce_brokered(holdings);
    announce_fate(holdings, FATE_HOMELESS, "withheld, with no allowed home");
    announce_fate(holdings, FATE_UNATTACHABLE,
                  "withheld, since only logins over HTTP can be brokered (--pass lets one in)");
    announce_whole_texts(holdings);
    announce_passed(holdings);
}
