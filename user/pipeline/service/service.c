#include "pipeline/service/service.h"

#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "broker/lease/store_address.h"
#include "broker/net/authority.h"
#include "pipeline/service/state.h"
#include "pipeline/supervisor/daemon.h"
#include "pipeline/supervisor/privilege.h"
#include "system/listen.h"

#define TLS_FILE_MAX (1 << 20)

struct service {
    struct watch_config config;
    const struct service_options *options;
    struct ruleset *ruleset; /* until the supervisor takes it */
    struct strings environment;
    struct broker_state state;
    int listener;
    struct daemon daemon;
    bool has_failed;
};

/* What is read again at each reload, besides the rules. */
struct reloaded {
    struct buffer tls;
    struct buffer catalogue;
};

static void service_free(struct service *service)
{
    daemon_free(&service->daemon);
    ruleset_free(&service->ruleset);
    caller_wipe_environment(&service->environment);
    broker_state_close(&service->state);
    close_fd(&service->listener);
}

static void reloaded_free(struct reloaded *reloaded)
{
    buffer_free(&reloaded->tls);
    buffer_free(&reloaded->catalogue);
}

static struct proxy_process *proxy_of(const struct service *service)
{
    return &service->daemon.supervisor->setup.proxy;
}

static int check_store(const char *url)
{
    _cleanup_(store_address_free) struct store_address address = {0};
    const char *problem = url ? store_address_parse(&address, url, NULL) : NULL;
    return problem ? log_error(EINVAL, "--store: %s", problem) : 0;
}

static int read_tls(const struct service_options *options, struct buffer *pem)
{
    const char *const paths[] = {options->tls_certificate, options->tls_key};
    if (!paths[0])
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(paths) && paths[i]; i++) {
        _cleanup_(buffer_free) struct buffer text = {0};
        int err = buffer_read_file(&text, paths[i], TLS_FILE_MAX);
        if (err)
            return log_errno(err, "cannot read %s", paths[i]);
        trim_pasted(&text);
        buffer_format(pem, "%s\n", buffer_text(&text));
    }
    SSL_CTX *context = listener_tls_new(slice_of_buffer(pem));
    if (!context)
        return log_error(EINVAL,
                         "--tls-cert %s: expected a certificate as PEM, whose key is in %s "
                         "without a passphrase",
                         paths[0], paths[1] ?: "the same file");
    SSL_CTX_free(context);
    return 0;
}

/* The store's password is no credential to offer, and a command must not speak for the service. */
static void copy_environment(struct strings *environment)
{
    for (char **entry = environ; *entry; entry++) {
        if (!text_starts_with(*entry, STORE_PASSWORD_VARIABLE "=") &&
            !text_starts_with(*entry, "NOTIFY_SOCKET="))
            strings_add(environment, *entry);
    }
}

/* A command that a source runs may take its time. */
static int await_catalogue(struct service *service, struct buffer *catalogue)
{
    const struct worker *sources = &proxy_of(service)->sources;
    while (!daemon_step(&service->daemon, sources->socket))
        continue;
    return source_process_await_catalogue(sources, catalogue);
}

static void send_fixed_settings(struct service *service)
{
    const struct proxy_process *proxy = proxy_of(service);
    const char *const settings[SERVICE_SETTINGS] = {
        [SETTING_STATE_DIRECTORY] = service->config.state_directory,
        [SETTING_URL] = service->options->url,
        [SETTING_STORE] = service->options->store,
        [SETTING_STORE_PASSWORD] = getenv(STORE_PASSWORD_VARIABLE),
    };
    _cleanup_(ipc_message_free) struct ipc_message order = {.type = PROXY_SERVICE};
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        ipc_add_string(&order, settings[i] ?: "");
    proxy_process_send(proxy, &order);

    struct broker_state *state = &service->state;
    proxy_process_send(proxy, &(struct ipc_message){PROXY_AUTHORITY, .data = state->authority});
    for (size_t i = 0; i < ARRAY_SIZE(state->journals) && state->journals[i] >= 0; i++)
        proxy_process_send(proxy, &(struct ipc_message){PROXY_JOURNAL, .fd = state->journals[i]});
    proxy_process_send(proxy, &(struct ipc_message){PROXY_SOCKET, .fd = service->listener});
    broker_state_release(state);
    close_fd(&service->listener);
}

static int end_batch(const struct service *service, const struct reloaded *reloaded)
{
    const struct proxy_process *proxy = proxy_of(service);
    proxy_process_send(proxy, &(struct ipc_message){PROXY_TLS, .data = reloaded->tls});
    proxy_process_send(proxy, &(struct ipc_message){PROXY_OFFERS, .data = reloaded->catalogue});
    proxy_process_send(proxy, &(struct ipc_message){.type = PROXY_SERVE});
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    return proxy_process_await_answer(proxy, &answer);
}

/* The analyser goes first, since the proxy then tells it of credentials of the new kinds. */
static int set_rules(struct daemon *daemon, struct ruleset **ruleset)
{
    struct service *service = container_of(daemon, struct service, daemon);
    const struct rules *rules = (*ruleset)->rules;
    _cleanup_(reloaded_free) struct reloaded reloaded = {0};
    int err = read_tls(service->options, &reloaded.tls);
    if (err)
        return err;
    source_process_send_rules(&proxy_of(service)->sources, &rules->documents);
    err = await_catalogue(service, &reloaded.catalogue)
              ?: supervisor_set_rules(daemon->supervisor, ruleset);
    if (err)
        return err;
    proxy_process_send_rules(proxy_of(service), rules, false);
    return end_batch(service, &reloaded);
}

static bool has_ended(struct worker *worker)
{
    if (poll(&(struct pollfd){worker->socket, POLLRDHUP, 0}, 1, 0) <= 0)
        return false;
    worker_stop(worker);
    _cleanup_free_ char *how = worker_describe_end(worker);
    log_line(LOG_LEVEL_ERROR, 0, "%s, so the broker ends", how);
    return true;
}

/* The leases are in the store, so the service manager's restart is all the repair that is needed.
 */
static bool is_over(struct daemon *daemon)
{
    struct service *service = container_of(daemon, struct service, daemon);
    service->has_failed =
        has_ended(&proxy_of(service)->sources) || has_ended(&proxy_of(service)->worker);
    return service->has_failed;
}

static int open_listener(struct service *service)
{
    int err = tcp_listen(&service->listener, "--listen", service->options->listen);
    /* Each connection inherits it. */
    if (!err)
        setsockopt(service->listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return err;
}

static int start(struct service *service)
{
    const struct watch_config *config = &service->config;
    struct daemon *daemon = &service->daemon;
    _cleanup_(reloaded_free) struct reloaded reloaded = {0};
    int err = check_store(service->options->store) ?: read_tls(service->options, &reloaded.tls);
    err = err ?: ruleset_new(&service->ruleset, &config->rules, NULL) ?: open_listener(service);
    err = err
              ?: broker_state_open(&service->state, config->state_directory,
                                   !service->options->store);
    err = err ?: daemon_prepare(daemon) ?: privilege_reduce_for_broker(config);
    if (err)
        return err;

    copy_environment(&service->environment);
    struct watch_plan plan = {
        .mode = "broker", .sandbox_type = "broker", .lease_sources = &service->environment};
    err = supervisor_new(&daemon->supervisor, config, &plan, &service->ruleset);
    err = err ?: worker_await_begin(&proxy_of(service)->worker);
    if (err)
        return err;
    /* Before the analyser is forked, which must not inherit the CA's key. */
    send_fixed_settings(service);
    err = supervisor_start(daemon->supervisor, &(struct strings){0});
    return err ?: await_catalogue(service, &reloaded.catalogue) ?: end_batch(service, &reloaded);
}

int service_serve(const struct watch_config *config, const struct service_options *options)
{
    _cleanup_(service_free) struct service service = {
        *config,
        options,
        .state = NO_BROKER_STATE,
        .listener = -1,
        .daemon = {.signals = -1, is_over, set_rules},
    };
    service.config.output.append = true;
    service.config.output.heartbeat = config->heartbeat;
    int err = start(&service);
    if (err)
        return err;
    log_note("serving leases on %s%s", options->listen,
             options->tls_certificate ? ", with TLS" : "");
    daemon_announce(&service.daemon);
    daemon_run(&service.daemon);

    struct supervisor *supervisor = service.daemon.supervisor;
    err = supervisor_finish(supervisor, -1);
    if (service.has_failed)
        return -ECHILD;
    return fail_on_is_met(&config->fail_on, &supervisor->analyser.progress->findings) ? EXIT_FAIL_ON
                                                                                      : err;
}
