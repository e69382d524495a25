#include "observe/sandboxes/setup.h"

#include <unistd.h>

#include "base/slice.h"
#include "base/text.h"
#include "observe/common/paths.h"
#include "observe/sandboxes/config_files.h"
#include "observe/sandboxes/location.h"
#include "observe/sandboxes/name_service.h"
#include "system/untrusted.h"

void sandbox_setup_init(struct sandbox_setup *setup)
{
    *setup = (struct sandbox_setup){.name_service = name_service_new()};
}

void sandbox_setup_free(struct sandbox_setup *setup)
{
    name_service_free(&setup->name_service);
    strings_free(&setup->proxies);
    setting_list_free(&setup->settings);
    setting_list_free(&setup->step_settings);
    free(setup->home);
    free(setup->project);
    free(setup->search_path);
}

static void add_proxy_at(const struct actor *actor, const char *host, uint16_t port)
{
    bool v6 = strchr(host, ':');
    _cleanup_free_ char *proxy = xformat("%s%s%s:%u", v6 ? "[" : "", host, v6 ? "]" : "", port);
    strings_add_once(&actor->sandbox->setup.proxies, safe_home(actor->shared, proxy));
}

/* Clients disagree on the port of a proxy whose URL names none, so each of their choices counts. */
static void add_proxy(const struct actor *actor, const char *url)
{
    uint16_t port;
    const char *at = strstr(url, "://") ? NULL : strrchr(url, '@');
    _cleanup_free_ char *host = host_split(at ? at + 1 : url, &port);
    if (host && port) {
        add_proxy_at(actor, host, port);
    } else if (host) {
        array_each(usual, &actor->shared->rules->lists[LIST_DEFAULT_PROXY_PORTS].ports)
            add_proxy_at(actor, host, *usual);
    }
}

/*
 * A container engine sends data on for its client, as a proxy does. An engine on a web port is
 * ignored: a request for /auth to any other web server would pass for a login at the engine.
 */
static void add_container_engine(const struct actor *actor, const char *url)
{
    const struct rules *rules = actor->shared->rules;
    uint16_t port;
    _cleanup_free_ char *host = text_starts_with(url, "tcp://") ? host_split(url, &port) : NULL;
    if (!host || list_has_port(rules, LIST_WEB_PORTS, port))
        return;
    if (!port && rules->lists[LIST_DEFAULT_CONTAINER_ENGINE_PORT].ports.count) {
        size_t last = rules->lists[LIST_DEFAULT_CONTAINER_ENGINE_PORT].ports.count - 1;
        port = rules->lists[LIST_DEFAULT_CONTAINER_ENGINE_PORT].ports.items[last];
    }
    actor->sandbox->setup.container_engine_port = port;
    add_proxy_at(actor, host, port);
}

static void read_variable(const struct actor *actor, struct setting_list *settings,
                          const char *variable)
{
    const struct observer_shared *shared = actor->shared;
    struct observed_sandbox *sandbox = actor->sandbox;
    const char *value = strchr(variable, '=');
    if (!value || !value[1])
        return;
    _cleanup_free_ char *name = xmemdup(variable, value++ - variable);
    if (strstr(value, "://"))
        redactor_spare_host(vault_redactor(shared->vault), value);
    if (text_equal(name, "HOME") && !sandbox->setup.home)
        sandbox->setup.home = xstrdup(value);
    else if (list_has(shared->rules, LIST_MASKING_RUNNER_VARIABLES, slice_of(name)))
        sandbox->setup.runner_masks_values = true;
    else if (list_has(shared->rules, LIST_CONTAINER_ENGINE_VARIABLES, slice_of(name)))
        add_container_engine(actor, value);
    else if (list_matches(shared->rules, LIST_PROXY_URL_VARIABLES, name) &&
             !list_matches(shared->rules, LIST_NO_PROXY_VARIABLES, name))
        add_proxy(actor, value);
    setting_list_add_variable(settings, shared, name, value);
}

static void read_variables(const struct actor *actor, struct setting_list *settings,
                           const char *environment, size_t len)
{
    for (const char *at = environment; at < environment + len; at += strlen(at) + 1)
        read_variable(actor, settings, at);
}

/* The same for a sandbox that has been announced. */
static void add_variables(const struct actor *actor, struct setting_list *settings,
                          const char *environment, size_t len)
{
    size_t proxies = actor->sandbox->setup.proxies.count;
    read_variables(actor, settings, environment, len);
    if (actor->sandbox->setup.proxies.count > proxies)
        sandbox_announce(actor->sandbox);
}

bool sandbox_has_proxy_on(const struct observed_sandbox *sandbox, uint16_t port)
{
    array_each(proxy, &sandbox->setup.proxies) {
        const char *colon = strrchr(*proxy, ':');
        if (colon && strtoul(colon + 1, NULL, 10) == port)
            return true;
    }
    return false;
}

/* pid is a process that sees the sandbox's own /etc. */
static void take_setup(const struct actor *actor, pid_t pid, const struct program_start *start)
{
    struct sandbox_setup *setup = &actor->sandbox->setup;
    setup->is_taken = true;
    setup->runner_masks_values = text_equal(actor->sandbox->type, "job");
    setup->time = actor->shared->clock.now;
    read_variables(actor, &setup->settings, start->environment, start->environment_len);
    sandbox_read_name_service(actor, pid, start->environment, start->environment_len);
    sandbox_announce(actor->sandbox);
}

static void forget_setup(struct observed_sandbox *sandbox)
{
    sandbox_setup_free(&sandbox->setup);
    sandbox_setup_init(&sandbox->setup);
    sandbox_set_sealed(sandbox, false);
    sandbox_begin_epoch(sandbox);
}

bool program_is_launcher(const struct observer_shared *shared, const struct program_start *start)
{
    return list_matches(shared->rules, LIST_SANDBOX_LAUNCHERS, start->executable) ||
           (start->unseen && shared->is_watching);
}

void sandbox_set_up(const struct actor *actor, const struct program_start *start)
{
    struct sandbox_setup *setup = &actor->sandbox->setup;
    if (setup->is_provisional && !program_is_launcher(actor->shared, start))
        forget_setup(actor->sandbox);
    if (!setup->is_taken) {
        setup->is_provisional = program_is_launcher(actor->shared, start);
        take_setup(actor, (pid_t)actor->id.pid, start);
        if (!setup->is_provisional)
            sandbox_read_config_files(actor, start);
    }
    location_set_up(actor, start);
}

void sandbox_set_up_ahead(const struct actor *actor, const struct program_start *start)
{
    if (!actor->sandbox->setup.is_taken)
        take_setup(actor, getpid(), start);
    sandbox_read_config_files(actor, start);
}

void sandbox_set_up_container(const struct actor *actor, const struct program_start *start)
{
    struct sandbox_setup *setup = &actor->sandbox->setup;
    if (!setup->is_taken || setup->is_provisional)
        return;
    sandbox_add_name_service(actor, (pid_t)actor->id.pid);
    /* A pod's manifest gives each container its variables. In a job, watched code gives them. */
    if (!text_equal(actor->sandbox->type, "pod"))
        return;
    sandbox_set_sealed(actor->sandbox, false);
    sandbox_begin_epoch(actor->sandbox);
    add_variables(actor, &setup->settings, start->environment, start->environment_len);
}

void sandbox_set_up_step(const struct actor *actor, const char *environment, size_t len)
{
    struct sandbox_setup *setup = &actor->sandbox->setup;
    setting_list_free(&setup->step_settings);
    add_variables(actor, &setup->step_settings, environment, len);
}

bool sandbox_file_predates(const struct actor *actor, const char *path)
{
    _cleanup_close_ int fd = untrusted_open_path((pid_t)actor->id.pid, path);
    return fd >= 0 && file_is_older_than(fd, actor->sandbox->setup.time);
}
