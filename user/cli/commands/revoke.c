/*
 * `credtrace revoke`: asks the running watches for a sandbox's cgroup, cuts that cgroup off the
 * network, and lists the credentials that the sandbox held.
 */
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "enforce/destroy_sockets.h"
#include "enforce/seal.h"
#include "pipeline/common/control.h"
#include "system/cgroup.h"

/*
 * Asks every running watch about a sandbox. Several watches may know the id, but they must agree on
 * its cgroup, or the wrong one could be cut off.
 */
static int find_sandbox(const char *directory, const char *id, cJSON **sandbox)
{
    _cleanup_(strings_free) struct strings sockets = {0};
    int err = control_list(directory, &sockets);
    if (err)
        return err;
    array_each(socket, &sockets) {
        _cleanup_(json_free) cJSON *reply = NULL;
        if (control_ask(*socket, "describe", id, &reply) ||
            !cJSON_IsObject(json_get(reply, "sandbox")))
            continue;
        const char *cgroup = json_get_text(json_get(reply, "sandbox"), "cgroup");
        if (*sandbox && !text_equal(json_get_text(*sandbox, "cgroup"), cgroup))
            return log_error(
                EINVAL, "several sandboxes are called %s: give each watch a --sandbox of its own",
                id);
        if (!*sandbox)
            *sandbox = cJSON_DetachItemFromObjectCaseSensitive(reply, "sandbox");
    }
    return *sandbox
               ? 0
               : log_error(
                     ESRCH,
                     "no watch has a sandbox called %s; an id is credtrace.sandbox in an alert",
                     id);
}

static void print_line(const char *indent, const char *text)
{
    _cleanup_(buffer_free) struct buffer line = {0};
    text_escape_terminal(&line, text);
    printf("%s%s\n", indent, buffer_text(&line));
}

static void print_credential(const cJSON *credential)
{
    const char *key_id = json_get_text(credential, "key_id");
    _cleanup_free_ char *what = xformat(
        "%s%s%s from %s (fingerprint %s)",
        json_get_text(credential, "title") ?: json_get_text(credential, "kind") ?: "a secret",
        key_id ? " " : "", key_id ?: "", json_get_text(credential, "origin") ?: "an unknown place",
        json_get_text(credential, "fingerprint") ?: "unknown");
    print_line("  ", what);
    print_line("    next  ",
               json_get_text(credential, "rotate") ?: "replace it where it was issued");
}

static void print_credentials(const cJSON *sandbox)
{
    const cJSON *credentials = json_get(sandbox, "credentials"), *credential;
    puts(cJSON_GetArraySize(credentials)
             ? "It held these credentials. They stay valid until you rotate them:"
             : "It was not seen to hold any credential.");
    cJSON_ArrayForEach(credential, credentials)
        print_credential(credential);
    uint64_t unlisted;
    if (json_whole_number(json_get(sandbox, "unlisted"), UINT32_MAX, &unlisted) && unlisted)
        printf("  and %u more, which its summary lists\n", (unsigned)unlisted);
}

static int revoke_sandbox(struct watch_config *config, int count, char **operands)
{
    if (count != 1)
        return log_error(EINVAL, "revoke takes one sandbox's ID; see 'credtrace revoke --help'");
    const char *id = operands[0];
    _cleanup_(json_free) cJSON *sandbox = NULL;
    int err = find_sandbox(config->runtime_directory, id, &sandbox);
    if (err)
        return err;
    const char *cgroup = json_get_text(sandbox, "cgroup");
    _cleanup_free_ char *path = cgroup ? cgroup_path_of_directory(cgroup) : NULL;
    if (!path || text_equal(path, "/"))
        return log_error(ENOTSUP, "%s has no cgroup of its own, so it cannot be cut off alone", id);

    err = seal_cgroup(cgroup);
    if (err)
        return err;
    int closed = sockets_destroy_cgroup(cgroup);
    if (closed < 0)
        log_line(LOG_LEVEL_WARNING, -closed,
                 "its open connections are silenced, but cannot be closed");
    _cleanup_free_ char *done =
        xformat("%s is cut off from the network (sockets closed: %d).", id, MAX(closed, 0));
    print_line("", done);
    print_credentials(sandbox);
    return 0;
}

const struct command revoke_command = {
    .name = "revoke",
    .operands = "ID",
    .summary = "cut one sandbox off from the network",
    .description = "Cuts the network of a sandbox that 'credtrace run' or 'credtrace monitor' is "
                   "watching, open connections too, and lists the credentials that it held. Its "
                   "processes keep running, for you to examine. It stays cut off until its cgroup "
                   "is removed. Only root may do this.",
    .examples = {{"After an alert for job-17", "sudo credtrace revoke job-17"}},
    .options = {control_options},
    .run = revoke_sandbox,
};
