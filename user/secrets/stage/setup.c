/* What a sandbox was given before its code ran: its proxies and service addresses. */
#include <strings.h>

#include "base/glob.h"
#include "base/text.h"
#include "secrets/stage/redact.h"
#include "secrets/stage/sandbox.h"

#define DOCKER_PORT 2375

/* Where clients go when a proxy's URL names no port: curl's choice, then everyone else's. */
static const uint16_t default_proxy_ports[] = {1080, 80, 443};

static void add_proxy(struct stage *stage, struct sandbox *sandbox, const char *url)
{
    uint16_t port;
    const char *at = strstr(url, "://") ? NULL : strrchr(url, '@');
    _cleanup_free_ char *host = host_split(at ? at + 1 : url, &port);
    for (size_t i = 0; host && i < (port ? 1 : ARRAY_SIZE(default_proxy_ports)); i++) {
        bool v6 = strchr(host, ':');
        _cleanup_free_ char *proxy = xformat("%s%s%s:%u", v6 ? "[" : "", host, v6 ? "]" : "",
                                             port ?: default_proxy_ports[i]);
        strings_add_once(&sandbox->proxies, safe_home(stage, proxy));
    }
}

/* On the web's ports, any other server's /auth would pass for the engine's. */
static void add_container_engine(struct stage *stage, struct sandbox *sandbox, const char *url)
{
    uint16_t port;
    _cleanup_free_ char *host = text_starts_with(url, "tcp://") ? host_split(url, &port) : NULL;
    if (!host || port == 80 || port == 443)
        return;
    sandbox->container_engine_port = port ?: DOCKER_PORT;
    _cleanup_free_ char *endpoint = port ? xstrdup(url) : xformat("%s:%u", host, DOCKER_PORT);
    add_proxy(stage, sandbox, endpoint);
}

static bool names_home(const struct credential_kind *kind, const char *name, size_t len)
{
    _cleanup_free_ char *whole = xmemdup(name, len);
    array_each(variable, &kind->home_env) {
        if (glob_text(*variable, whole))
            return true;
    }
    return false;
}

static void add_home_variable(struct stage *stage, struct sandbox *sandbox, const char *name,
                              const char *value)
{
    array_each(kind, &stage->rules->credentials) {
        uint16_t port;
        _cleanup_free_ char *host =
            names_home(kind, name, strlen(name)) ? host_split(value, &port) : NULL;
        if (!host)
            continue;
        _cleanup_free_ char *setting = xformat("%s=%s", name, safe_home(stage, host));
        strings_add_once(&sandbox->home_variables, setting);
    }
}

void sandbox_add_homes(const struct sandbox *sandbox, const struct credential_kind *kind,
                       struct strings *homes)
{
    array_each(setting, &sandbox->home_variables) {
        size_t len = strcspn(*setting, "=");
        if (kind && (*setting)[len] && names_home(kind, *setting, len))
            strings_add_once(homes, *setting + len + 1);
    }
}

static void read_variable(struct stage *stage, struct sandbox *sandbox, const char *variable)
{
    const char *value = strchr(variable, '=');
    if (!value || !value[1])
        return;
    _cleanup_free_ char *name = xmemdup(variable, value++ - variable);
    if (strstr(value, "://"))
        redactor_spare_host(stage->vault.redactor, value);
    if (text_equal(name, "HOME") && !sandbox->home)
        sandbox->home = xstrdup(value);
    else if (text_equal(name, "GITHUB_ACTIONS"))
        sandbox->masks_output = true;
    else if (text_equal(name, "DOCKER_HOST") || text_equal(name, "CONTAINER_HOST"))
        add_container_engine(stage, sandbox, value);
    else if (glob_text("*_proxy", name) && !glob_text("*no_proxy", name))
        add_proxy(stage, sandbox, value);
    else
        add_home_variable(stage, sandbox, name, value);
}

bool sandbox_has_proxy_on(const struct sandbox *sandbox, uint16_t port)
{
    array_each(proxy, &sandbox->proxies) {
        const char *colon = strrchr(*proxy, ':');
        if (colon && strtoul(colon + 1, NULL, 10) == port)
            return true;
    }
    return false;
}

void sandbox_set_up(struct stage *stage, struct sandbox *sandbox, pid_t pid,
                    const char *environment, size_t len)
{
    if (sandbox->hosts)
        return;
    sandbox->masks_output = text_equal(sandbox->type, "job");
    for (const char *end = environment + len; environment < end;
         environment += strlen(environment) + 1)
        read_variable(stage, sandbox, environment);

    sandbox_read_name_service(stage, sandbox, pid);
    sandbox_announce(stage, sandbox);
}
