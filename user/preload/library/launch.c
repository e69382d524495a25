#include "preload/library/launch.h"

#include <alloca.h>

#include "preload/core/program.h"
#include "preload/core/variables.h"
#include "preload/library/wrap.h"

static bool has_library(char *const *environment)
{
    return preload_find(variable_get(environment, PRELOAD_VARIABLE), control->library);
}

/*
 * A nested `credtrace run` names a control block of its own, and takes its command over. The
 * library leaves that variable alone, and reports a blind spot.
 */
static bool needs_our_variables(char *const *environment)
{
    const char *named = variable_get(environment, CONTROL_VARIABLE);
    if (!named || !strcmp(named, control_path))
        return !named || !has_library(environment);
    report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_SENSOR},
                "a program was started with another " CONTROL_VARIABLE);
    return false;
}

/* The entry that tells the next program's library which variables to hide again. */
static const char *hidden_entry(char *const *environment)
{
    if (has_library(environment))
        return HIDDEN_VARIABLE "=control";
    return variable_get(environment, CONTROL_VARIABLE) ? HIDDEN_VARIABLE "=library"
                                                       : HIDDEN_VARIABLE "=library,control";
}

void environment_hide(char **environment)
{
    const char *hidden = variable_get(environment, HIDDEN_VARIABLE);
    if (!hidden)
        return;
    if (strstr(hidden, "library"))
        preload_remove(environment, control->library);
    if (strstr(hidden, "control"))
        variable_remove(environment, CONTROL_VARIABLE);
    variable_remove(environment, HIDDEN_VARIABLE);
}

static size_t preload_entry_size(char *const *environment)
{
    const char *list = variable_get(environment, PRELOAD_VARIABLE);
    return sizeof(PRELOAD_VARIABLE "=:") + (list ? strlen(list) : 0) + strlen(control->library);
}

/* This library comes last, so that it sees what the user's own libraries pass on to libc. */
static char *preload_entry(char *out, char *const *environment)
{
    const char *list = variable_get(environment, PRELOAD_VARIABLE);
    char *end = stpcpy(stpcpy(out, PRELOAD_VARIABLE "="), list ?: "");
    if (!has_library(environment))
        stpcpy(stpcpy(end, list ? ":" : ""), control->library);
    return out;
}

void launch_report_unseen(const char *path, enum program_kind kind)
{
    char text[PATH_MAX + 64];
    char *end = stpncpy(text, path, PATH_MAX);
    stpcpy(stpcpy(stpcpy(end, " ("), program_kind_name(kind)), ")");
    report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_EXECUTABLE}, text);
}

static int call_launcher(const struct exec_request *wanted, const char *path)
{
    size_t count = count_strings(wanted->args);
    char **args = alloca((count + 3) * sizeof(*args));
    args[0] = control->launcher;
    args[1] = (char *)path;
    for (size_t i = 0; i < count; i++)
        args[i + 2] = wanted->args[i];
    args[count + 2] = NULL;

    struct exec_request launch = *wanted;
    launch.path = control->launcher;
    launch.args = args;
    return launch.call(&launch);
}

/* These paths depend on the process, so in the launcher they would name another file or none. */
static bool is_about_self(const char *path)
{
    return !strncmp(path, "/proc/", strlen("/proc/")) ||
           !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
}

/* A program that cannot load the library is started by the launcher. */
static int route(const struct exec_request *launch)
{
    char found[PATH_MAX];
    const char *path = launch->path;
    if (launch->search)
        path = program_find(path, variable_get(environ, "PATH"), found);
    enum program_kind kind = program_inspect(path, NULL);
    if (kind == PROGRAM_PLAIN)
        return launch->call(launch);
    if (!launch->pinned && !is_about_self(path) && !call_launcher(launch, path))
        return 0;

    program_inspect(path, found);
    launch_report_unseen(found, kind);
    return launch->call(launch);
}

int launch_watched(const struct exec_request *wanted)
{
    if (!watching() || !wanted->path)
        return wanted->call(wanted);
    report_before_exec();
    if (!needs_our_variables(wanted->environment))
        return route(wanted);

    size_t count = count_strings(wanted->environment), kept = 0;
    char **environment = alloca((count + 4) * sizeof(*environment));
    char *preload = alloca(preload_entry_size(wanted->environment));
    char *named = alloca(sizeof(CONTROL_VARIABLE "=") + strlen(control_path));
    preload_entry(preload, wanted->environment);
    stpcpy(stpcpy(named, CONTROL_VARIABLE "="), control_path);

    for (; kept < count; kept++) {
        char *entry = wanted->environment[kept];
        environment[kept] = variable_value(entry, PRELOAD_VARIABLE) ? preload : entry;
    }
    if (!variable_get(wanted->environment, PRELOAD_VARIABLE))
        environment[kept++] = preload;
    if (!variable_get(wanted->environment, CONTROL_VARIABLE))
        environment[kept++] = named;
    environment[kept++] = (char *)hidden_entry(wanted->environment);
    environment[kept] = NULL;

    struct exec_request launch = *wanted;
    launch.environment = environment;
    return route(&launch);
}

/* Needs room for four times the text, and three more bytes. */
static char *add_quoted(char *end, const char *text)
{
    *end++ = '\'';
    for (; *text; text++) {
        if (*text == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *text;
    }
    return stpcpy(end, "' ");
}

char *launch_shell_command(const char *command)
{
    KEEP_ERRNO;
    if (!watching() || !command)
        return NULL;
    report_before_exec();
    if (!needs_our_variables(environ))
        return NULL;
    size_t size = preload_entry_size(environ);
    char *preload = preload_entry(alloca(size), environ);
    char *wrapped = malloc(4 * (size + strlen(control_path) + strlen(command)) + 256);
    if (!wrapped) {
        report_loss(); /* the command will run without the library */
        return NULL;
    }

    char *end = add_quoted(stpcpy(wrapped, "export "), preload);
    end = add_quoted(add_quoted(stpcpy(end, CONTROL_VARIABLE "="), control_path),
                     hidden_entry(environ));
    stpcpy(add_quoted(stpcpy(end, "; exec /bin/sh -c "), command), "sh");
    return wrapped;
}
