#include "enforce/name_check.h"

#include <netdb.h>
#include <unistd.h>

#include "base/log.h"
#include "enforce/resolver.h"

static bool is_one_name(const struct host_pattern *pattern)
{
    return pattern->name && !strpbrk(pattern->name, "*+?");
}

/*
 * Runs in the resolver's process. Writes a byte for each entry, which is 0 if it does not resolve.
 */
static void resolve_all(const void *context, int answers)
{
    const struct hosts *allowed = context;
    array_each(pattern, allowed) {
        struct addrinfo *found;
        bool resolves = !is_one_name(pattern) || !getaddrinfo(pattern->name, NULL, NULL, &found);
        if (write(answers, &resolves, 1) != 1)
            break;
    }
}

void name_check_allowlist(const struct hosts *allowed)
{
    struct resolver resolver;
    if (!allowed->count || !resolver_start(&resolver, resolve_all, allowed))
        return;
    array_each(pattern, allowed) {
        bool resolves = false;
        bool answered = resolver_read(&resolver, &resolves, 1);
        if (!resolves && is_one_name(pattern))
            log_warning("%s is allowed, but %s", pattern->name,
                        answered ? "does not resolve"
                                 : "the resolver gave no answer for it in time");
        if (!answered)
            break;
    }
    resolver_stop(&resolver);
}
