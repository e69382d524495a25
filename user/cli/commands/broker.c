/* The options of `credtrace broker`. The work is done in pipeline/service. */
#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/brokers.h"
#include "cli/command.h"
#include "pipeline/service/service.h"

static struct service_options options;

static int serve(struct watch_config *config, _unused_ int count, _unused_ char **operands)
{
    if (!options.listen || !config->state_directory ||
        !(config->rules.paths.count || config->rules.profiles.count || config->rules.allow.count))
        return log_error(EINVAL, "broker needs --listen, --rules and --state-dir; see 'credtrace "
                                 "broker --help'");
    if (options.tls_key && !options.tls_certificate)
        return log_error(EINVAL, "--tls-key needs --tls-cert");
    if (config->learn)
        return log_error(EINVAL, "--learn is for 'credtrace run --broker': run the job there once, "
                                 "and give its rules to this broker");
    if (!options.store && brokers_listen_in(config->runtime_directory))
        return log_error(EBUSY,
                         "another broker listens in %s, and 'credtrace lease' could not tell "
                         "them apart: give this one a --runtime-dir of its own",
                         config->runtime_directory);
    return service_serve(config, &options);
}

static const char *option_url(void *target, const char *value)
{
    struct slice place = slice_of(value), scheme = slice_cut_at(&place, "://");
    _cleanup_free_ char *endpoint = xmemdup(place.data, slice_span_not(place, "/"));
    uint16_t port = 0;
    _cleanup_free_ char *host = host_split(endpoint, &port);
    bool is_http = slice_is_any(scheme, "http|https");
    if (!is_http || !host || !port || strpbrk(value, "@?# ") || place.len > strlen(endpoint) + 1)
        return "expected http://HOST:PORT or https://HOST:PORT";
    return option_text(target, value);
}

static const struct option_spec own_options[] = {
    {"listen", "ADDR:PORT", "where sandboxes reach the proxy", option_text, &options.listen},
    {"url", "URL", "the proxy's URL in leases, if a name or a load balancer leads to it",
     option_url, &options.url},
    {"tls-cert", "FILE", "listen with TLS, with this chain of certificates", option_text,
     &options.tls_certificate},
    {"tls-key", "FILE", "its key, if that is in another file", option_text, &options.tls_key},
    {"store", "URL", "share leases and quotas through valkey://HOST:PORT or redis://HOST:PORT",
     option_text, &options.store},
    {0},
};

const struct command broker_command = {
    .name = "broker",
    .summary = "serve as the proxy of sandboxes that run elsewhere",
    .description =
        "An HTTP proxy that serves only sandboxes with a lease from 'credtrace lease'. Each holds "
        "decoys, and the broker puts the real credential into the requests that a grant allows. "
        "All else is refused. Real credentials come from the broker's environment, and from the "
        "sources in its rules. The state directory holds its CA and, without --store, the leases.\n"
        "SIGHUP reloads the rules and the TLS certificate, and reopens --json and --log. No "
        "connection is dropped. SIGTERM ends the broker, with exit status 0.",
    .examples = {{"Serve a network of virtual machines",
                  "sudo credtrace broker --listen 10.0.0.1:3128 --rules grants.json --state-dir "
                  "/var/lib/credtrace-broker --syslog"}},
    .options = {own_options, rule_options, output_options, daemon_options, key_options,
                control_options},
    .run = serve,
};
