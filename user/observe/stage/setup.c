/* What a sandbox was given before its code ran: its proxies and settings. */
#include "base/glob.h"
#include "base/text.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"

#define DOCKER_PORT 2375

/* Where clients go when a proxy's URL names no port: curl's choice, then everyone else's. */
static const uint16_t default_proxy_ports[] = {1080, 80, 443};

static void add_proxy(struct observer *observer, struct sandbox *sandbox, const char *url)
{
    uint16_t port;
    const char *at = strstr(url, "://") ? NULL : strrchr(url, '@');
    _cleanup_free_ char *host = host_split(at ? at + 1 : url, &port);
    for (size_t i = 0; host && i < (port ? 1 : ARRAY_SIZE(default_proxy_ports)); i++) {
        bool v6 = strchr(host, ':');
        _cleanup_free_ char *proxy = xformat("%s%s%s:%u", v6 ? "[" : "", host, v6 ? "]" : "",
                                             port ?: default_proxy_ports[i]);
        strings_add_once(&sandbox->proxies, safe_home(observer, proxy));
    }
}

/* On the web's ports, any other server's /auth would pass for the engine's. */
static void add_container_engine(struct observer *observer, struct sandbox *sandbox,
                                 const char *url)
{
    uint16_t port;
    _cleanup_free_ char *host = text_starts_with(url, "tcp://") ? host_split(url, &port) : NULL;
    if (!host || port == 80 || port == 443)
        return;
    sandbox->container_engine_port = port ?: DOCKER_PORT;
    _cleanup_free_ char *endpoint = port ? xstrdup(url) : xformat("%s:%u", host, DOCKER_PORT);
    add_proxy(observer, sandbox, endpoint);
}

static void read_variable(struct observer *observer, struct sandbox *sandbox,
                          struct setting_list *settings, const char *variable)
{
    const char *value = strchr(variable, '=');
    if (!value || !value[1])
        return;
    _cleanup_free_ char *name = xmemdup(variable, value++ - variable);
    if (strstr(value, "://"))
        redactor_spare_host(observer->vault.redactor, value);
    if (text_equal(name, "HOME") && !sandbox->home)
        sandbox->home = xstrdup(value);
    else if (text_equal(name, "GITHUB_ACTIONS"))
        sandbox->masks_output = true;
    else if (text_equal(name, "DOCKER_HOST") || text_equal(name, "CONTAINER_HOST"))
        add_container_engine(observer, sandbox, value);
    else if (glob_text("*_proxy", name) && !glob_text("*no_proxy", name))
        add_proxy(observer, sandbox, value);
    setting_list_add_variable(settings, observer, name, value);
}

static void read_variables(struct observer *observer, struct sandbox *sandbox,
                           struct setting_list *settings, const char *environment, size_t len)
{
    for (const char *at = environment; at < environment + len; at += strlen(at) + 1)
        read_variable(observer, sandbox, settings, at);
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

void sandbox_set_up(struct observer *observer, struct sandbox *sandbox, pid_t pid,
                    const char *environment, size_t len)
{
    if (sandbox->hosts)
        return;
    sandbox->masks_output = text_equal(sandbox->type, "job");
    sandbox->set_up_time = observer->time;
    read_variables(observer, sandbox, &sandbox->settings, environment, len);
    sandbox_read_name_service(observer, sandbox, pid, environment, len);
    sandbox_announce(observer, sandbox);
}

void sandbox_set_up_step(struct observer *observer, struct sandbox *sandbox,
                         const char *environment, size_t len)
{
    size_t proxies = sandbox->proxies.count;
    setting_list_free(&sandbox->step_settings);
    read_variables(observer, sandbox, &sandbox->step_settings, environment, len);
    if (sandbox->proxies.count > proxies)
        sandbox_announce(observer, sandbox);
}
