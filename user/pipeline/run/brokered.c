#include "pipeline/run/brokered.h"

#include <glob.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "broker/net/network.h"
#include "preload/core/variables.h"
#include "preload/protocol.h"
#include "secrets/decoy_list.h"

#define SSH_INCLUDES "/etc/{ssh/ssh_config.d/*.conf,crypto-policies/back-ends/openssh.config}"
#define SSH_INCLUDE_MAX (1 << 20)

int brokered_begin(struct launch *launch, const struct watch_setup *setup)
{
    _cleanup_(strings_free) struct strings loopback = {0};
    network_list_loopback(setup->ruleset->rules, &launch->caller.environment, &loopback);
    return broker_sandbox_new(&launch->sandbox, &loopback);
}

/* A variable that a source of the rules names gets that source's decoy. */
static void show_sources(struct sandbox_view *view, const struct strings *variables)
{
    array_each(variable, variables) {
        strings_add(&view->variables, *variable);
        struct slice decoy = slice_of(*variable);
        slice_cut(&decoy, '=');
        array_each(file, &view->files) {
            if (text_equal(file->path, DECOY_LIST_PATH))
                decoy_list_add(&file->text, decoy);
        }
    }
}

static int connect_proxy(struct broker_sandbox *sandbox, struct watch_setup *setup)
{
    fd_list sockets = {0};
    _cleanup_(strings_free) struct strings variables = {0};
    int err = broker_sandbox_await_network(sandbox, &sockets)
                  ?: proxy_process_serve(&setup->proxy, &sockets, setup->sandbox, &variables);
    show_sources(&setup->view, &variables);
    array_each(socket, &sockets)
        close_fd(socket);
    array_free(&sockets);
    return err;
}

/*
 * Without privilege, root has no id in the sandbox, and its files seem to be nobody's. ssh refuses
 * to start if it includes such a file, so it gets copies. A decoy for one comes first, and wins.
 */
static void add_ssh_includes(struct sandbox_view *view)
{
    _cleanup_(globfree) glob_t found = {0};
    glob(SSH_INCLUDES, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        buffer_read_file(sandbox_view_add_file(view, found.gl_pathv[i]), found.gl_pathv[i],
                         SSH_INCLUDE_MAX);
}

/* A name may be there twice, and then neither of its values may stay. */
static void put_variable(struct strings *environment, const char *variable)
{
    size_t name_len = strcspn(variable, "=") + 1;
    bool found = false;
    array_each(entry, environment) {
        if (strncmp(*entry, variable, name_len) != 0)
            continue;
        text_wipe(entry);
        *entry = xstrdup(variable);
        found = true;
    }
    if (!found)
        strings_add(environment, variable);
}

/* These are the command's variables, so none of the paths that are made of them holds a secret. */
static const char *variable(const struct launch *launch, const char *name)
{
    return environment_get(&launch->environment, name);
}

static void add_absolute(struct strings *paths, const char *path)
{
    if (path && *path == '/')
        strings_add_once(paths, path);
}

static void list_needed(const struct launch *launch, struct strings *paths)
{
    add_absolute(paths, launch->directory);
    add_absolute(paths, launch->executable);
    add_absolute(paths, variable(launch, "HOME"));
    add_absolute(paths, variable(launch, "TMPDIR"));
    _cleanup_free_ char *search_path = xstrdup(variable(launch, "PATH"));
    for (char *rest = search_path; rest;)
        add_absolute(paths, strsep(&rest, ":"));
    /* The preload sensor's launcher lies beside its library. */
    _cleanup_free_ char *libraries = xstrdup(variable(launch, PRELOAD_VARIABLE));
    for (char *rest = libraries; rest;) {
        const char *library = strsep(&rest, ": ");
        if (*library == '/')
            *array_push(paths) = xmemdup(library, strrchr(library, '/') - library + 1);
    }
}

/* The path in a value such as "/tmp/agent", "unix:///run/docker.sock" or "unix:path=/x,guid=1". */
static char *path_in_value(const char *value)
{
    if (!value || (*value != '/' && !text_starts_with(value, "unix:")) || !strchr(value, '/'))
        return NULL;
    const char *path = strchr(value, '/');
    path += strspn(path, "/") - 1;
    return xmemdup(path, strcspn(path, ",;"));
}

/* The path that an operand of --pass stands for, to free, or NULL. */
static char *passed_path(const struct launch *launch, const char *operand)
{
    const char *home = variable(launch, "HOME");
    if (variable(launch, operand))
        return path_in_value(variable(launch, operand));
    if (home && text_starts_with(operand, "~/"))
        return xformat("%s%s", home, operand + 1);
    return *operand == '/' ? xstrdup(operand) : xformat("%s/%s", launch->directory, operand);
}

static void list_passed(const struct launch *launch, const struct strings *pass,
                        struct strings *paths)
{
    array_each(operand, pass) {
        _cleanup_free_ char *path = passed_path(launch, *operand);
        add_absolute(paths, path);
    }
    /* The preload sensor's library reports to the sockets beside its control block. */
    const char *control = variable(launch, CONTROL_VARIABLE);
    if (control && *control == '/')
        *array_push(paths) = xmemdup(control, strrchr(control, '/') - control);
}

/* A variable that names a socket is how most agents and daemons are found. */
static void list_suspects(const struct launch *launch, struct strings *paths)
{
    add_absolute(paths, "/tmp");
    add_absolute(paths, launch->directory);
    array_each(entry, &launch->environment) {
        const char *equals = strchr(*entry, '=');
        _cleanup_free_ char *path = equals ? path_in_value(equals + 1) : NULL;
        add_absolute(paths, path);
    }
}

static void list_terminals(const struct relay *relay, struct strings *paths)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        add_absolute(paths, relay->interactive ? NULL : ttyname(fd));
    for (size_t i = 0; i < relay->count; i++)
        add_absolute(paths, ttyname(relay->routes[i].entrance));
}

static void list_edit_folders(const struct launch *launch, const char *id, struct strings *paths)
{
    const char *state = variable(launch, "XDG_STATE_HOME"), *home = variable(launch, "HOME");
    if (state && *state == '/')
        *array_push(paths) = xformat("%s/credtrace/edits/%s", state, id);
    if (home && *home == '/')
        *array_push(paths) = xformat("%s/.local/state/credtrace/edits/%s", home, id);
    *array_push(paths) = xformat("/var/tmp/credtrace-edits-%s", id);
}

static void layout_free(struct sandbox_layout *layout)
{
    strings_free(&layout->needed);
    strings_free(&layout->passed);
    strings_free(&layout->suspects);
    strings_free(&layout->terminals);
    strings_free(&layout->edits);
}

static int build_sandbox(const struct launch *launch, const struct watch_setup *setup,
                         size_t decoy_files)
{
    _cleanup_(layout_free) struct sandbox_layout layout = {
        .uid = launch->caller.uid,
        .gid = launch->caller.gid,
        .groups = launch->caller.groups.items,
        .group_count = launch->caller.groups.count,
        .view = &setup->view,
        .decoy_files = decoy_files,
        .runtime = variable(launch, "XDG_RUNTIME_DIR"),
    };
    list_needed(launch, &layout.needed);
    list_passed(launch, &setup->config->pass, &layout.passed);
    list_suspects(launch, &layout.suspects);
    list_terminals(&setup->relay, &layout.terminals);
    list_edit_folders(launch, setup->id, &layout.edits);
    return broker_sandbox_build(launch->sandbox, &layout);
}

int brokered_finish(struct launch *launch, struct watch_setup *setup)
{
    struct sandbox_view *view = &setup->view;
    if (!view->args.count)
        return log_error(EPROTO, "the analyser made no decoys, so the command was not started");
    _cleanup_(buffer_free) struct buffer certificate = {0};
    int err = proxy_process_await_certificate(&setup->proxy, &certificate)
                  ?: connect_proxy(launch->sandbox, setup);
    if (err)
        return err;
    size_t decoy_files = view->files.count;
    network_add_to_view(view, &launch->caller.environment, buffer_text(&certificate));
    if (geteuid())
        add_ssh_includes(view);

    array_each(entry, &view->variables)
        put_variable(&launch->environment, *entry);
    /* exec needs a NULL after the last argument, which the list does not count. */
    *array_push(&view->args) = NULL;
    view->args.count--;
    launch->args = view->args.items;
    launch->directory = setup->directory;
    return build_sandbox(launch, setup, decoy_files);
}
