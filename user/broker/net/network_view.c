/* What the sandbox is shown so that its programs ask the gateway for names, and trust the CA. */
#include <sys/utsname.h>
#include <unistd.h>

#include "broker/net/addresses.h"
#include "broker/net/certificates.h"
#include "broker/net/environment.h"
#include "broker/net/hosts_file.h"
#include "broker/net/java_store.h"
#include "broker/net/network.h"
#include "broker/net/outer_proxy.h"

#define BUNDLE_PATH BROKER_FOLDER "/ca-bundle.pem"
#define EXTRA_PATH BROKER_FOLDER "/ca.pem"
#define JAVA_STORE_PATH BROKER_FOLDER "/cacerts"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define NAME_SERVICES "/etc/nsswitch.conf"
#define NAME_SERVICES_MAX ((size_t)64 << 10)

static void set_variable(struct sandbox_view *view, const char *name, const char *value)
{
    char *variable = xformat("%s=%s", name, value);
    array_each(old, &view->variables) {
        if (!strncmp(*old, variable, strlen(name) + 1)) {
            free(*old);
            *old = variable;
            return;
        }
    }
    *array_push(&view->variables) = variable;
}

static void add_file(struct sandbox_view *view, const char *path, const struct buffer *text)
{
    buffer_add(sandbox_view_add_file(view, path), buffer_text(text), text->len);
}

/* A file that has several names is covered once. */
static void cover_file(struct sandbox_view *view, const char *path, const struct buffer *text)
{
    _cleanup_free_ char *target = realpath(path, NULL);
    array_each(file, &view->files) {
        if (text_equal(file->path, target))
            return;
    }
    if (target)
        add_file(view, target, text);
}

/* Other modules would ask a daemon outside, such as systemd-resolved or Avahi. */
static void show_name_services(struct sandbox_view *view)
{
    _cleanup_(buffer_free) struct buffer file = {0}, shown = {0};
    if (buffer_read_file(&file, NAME_SERVICES, NAME_SERVICES_MAX))
        return;
    bool changed = false;
    for (struct slice rest = slice_of_buffer(&file); rest.len;) {
        struct slice line = slice_take_line(&rest), services = slice_trim_ascii(line);
        if (slice_skip(&services, "hosts:") && !slice_is(slice_trim_ascii(services), "files dns")) {
            line = slice_of("hosts: files dns\n");
            changed = true;
        }
        buffer_add(&shown, line.data, line.len);
    }
    if (changed)
        cover_file(view, NAME_SERVICES, &shown);
}

/* The gateway answers for the names in the caller's hosts file, as it does for any other. */
static void show_names(struct sandbox_view *view)
{
    _cleanup_(buffer_free) struct buffer resolver = {0}, hosts = {0};
    struct utsname machine = {0};
    uname(&machine);
    /* With no search line, a denied name would be tried again in the machine's own domain. */
    buffer_add_text(&resolver, "nameserver " GATEWAY_V4 "\nsearch .\noptions ndots:0\n");
    buffer_format(&hosts, "127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 %s\n",
                  machine.nodename);
    cover_file(view, RESOLVER_SETTINGS, &resolver);
    cover_file(view, HOSTS_FILE, &hosts);
    show_name_services(view);
}

/* Of two settings of one property, Java takes the last. */
static void show_java_store(struct sandbox_view *view, const struct strings *environment,
                            const struct buffer *bundle)
{
    java_store_write(sandbox_view_add_file(view, JAVA_STORE_PATH), slice_of_buffer(bundle));

    /* The view has the variable if there was a secret in it. */
    const struct strings *source = environment;
    array_each(variable, &view->variables) {
        if (text_starts_with(*variable, JAVA_OPTIONS "="))
            source = &view->variables;
    }
    const char *old = environment_setting(source, JAVA_OPTIONS) ?: "";
    _cleanup_(buffer_free) struct buffer options = {0};
    buffer_format(&options, "%s%s-Djavax.net.ssl.trustStore=" JAVA_STORE_PATH, old,
                  *old ? " " : "");
    if (strstr(old, "trustStoreType"))
        buffer_add_text(&options, " -Djavax.net.ssl.trustStoreType=JKS");
    if (strstr(old, "trustStorePassword"))
        buffer_add_text(&options, " -Djavax.net.ssl.trustStorePassword=" JAVA_STORE_PASSWORD);
    set_variable(view, JAVA_OPTIONS, options.data);
}

static void show_variables(struct sandbox_view *view, const struct strings *environment)
{
    for (const struct ca_variable *variable = ca_variables; variable->name; variable++) {
        if (variable->role != CA_IF_SET || environment_setting(environment, variable->name))
            set_variable(view, variable->name,
                         variable->role == CA_EXTENDS ? EXTRA_PATH : BUNDLE_PATH);
    }

    /* The broker itself goes through a SOCKS proxy, and clients connect as if there were none. */
    _cleanup_(strings_free) struct strings socks = {0};
    outer_proxies_list_socks(environment, &socks);
    array_each(name, &socks)
        set_variable(view, *name, "");
}

/*
 * The other certificates stay trusted, for the sandbox's own servers and for TLS that is relayed,
 * such as a database's. Only certificates are copied, so the supervisor may read as itself.
 */
static void show_trust(struct sandbox_view *view, const struct strings *environment,
                       const char *certificate)
{
    struct user_ids user = {geteuid(), getegid()};
    _cleanup_(buffer_free) struct buffer extra = {0}, bundle = {0};
    buffer_add_text(&extra, certificate);
    for (const struct ca_variable *variable = ca_variables; variable->name; variable++) {
        const char *path = environment_setting(environment, variable->name);
        if (path && variable->role == CA_EXTENDS)
            certificates_add_file(&extra, user, path);
    }
    add_file(view, EXTRA_PATH, &extra);

    buffer_add_text(&bundle, certificate);
    certificates_add_callers(&bundle, user, environment);
    certificates_add_system(&bundle);
    add_file(view, BUNDLE_PATH, &bundle);
    for (const char *const *path = system_bundles; *path; path++)
        cover_file(view, *path, &bundle);
    show_java_store(view, environment, &bundle);
}

void network_add_to_view(struct sandbox_view *view, const struct strings *environment,
                         const char *certificate)
{
    show_names(view);
    show_trust(view, environment, certificate);
    show_variables(view, environment);
}
