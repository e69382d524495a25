/*
 * `credtrace revoke`: finds a sandbox among the running watches, cuts it off the network, and lists
 * the credentials that it held. A broker cuts its own sandboxes off. For any other, the cgroup is.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/brokers.h"
#include "cli/command.h"
#include "enforce/destroy_sockets.h"
#include "enforce/seal.h"
#include "pipeline/common/control.h"
#include "system/cgroup.h"

struct found_sandbox {
    cJSON *description;
    char *broker; /* the control socket of its watch, if that is a broker's */
};

static void found_sandbox_free(struct found_sandbox *found)
{
    json_free(&found->description);
    free(found->broker);
}

/*
 * Asks some watches about a sandbox. Several may know the id, but they must agree on its cgroup, or
 * the wrong one could be cut off. With brokers_only, what one says of a cgroup is not believed.
 */
static int ask_watches(const struct strings *sockets, const char *id, bool brokers_only,
                       struct found_sandbox *found)
{
    array_each(socket, sockets) {
        _cleanup_(json_free) cJSON *reply = NULL;
        if (control_ask(*socket, "describe", id, &reply))
            continue;
        const cJSON *sandbox = json_get(reply, "sandbox");
        bool is_brokered = cJSON_IsTrue(json_get(sandbox, "brokered"));
        if (!cJSON_IsObject(sandbox) || (brokers_only && !is_brokered))
            continue;
        if (!found->description) {
            found->description = cJSON_DetachItemFromObjectCaseSensitive(reply, "sandbox");
            found->broker = is_brokered ? xstrdup(*socket) : NULL;
        } else if (is_brokered || found->broker ||
                   !text_equal(json_get_text(found->description, "cgroup"),
                               json_get_text(sandbox, "cgroup"))) {
            return log_error(
                EINVAL, "several sandboxes are called %s: give each watch a --sandbox of its own",
                id);
        }
    }
    return 0;
}

static int find_sandbox(const char *directory, const char *id, struct found_sandbox *found)
{
    _cleanup_(strings_free) struct strings sockets = {0}, abstract = {0};
    int err = control_list(directory, &sockets) ?: ask_watches(&sockets, id, geteuid(), found);
    if (err || found->description)
        return err;
    control_list_abstract(&abstract);
    return ask_watches(&abstract, id, true, found);
}

static int report_unknown(const char *id)
{
    if (geteuid())
        return log_error(
            EPERM,
            "you have no lease or brokered sandbox called %s, and only root may revoke any "
            "other: use sudo",
            id);
    return log_error(ESRCH,
                     "no watch has a sandbox called %s, and no broker such a lease; an id is "
                     "credtrace.sandbox in an alert",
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

static bool is_decoy(const cJSON *credential)
{
    return cJSON_IsTrue(json_get(credential, "decoy"));
}

static void print_credentials(const cJSON *sandbox)
{
    const cJSON *credentials = json_get(sandbox, "credentials"), *credential;
    int decoys = 0;
    cJSON_ArrayForEach(credential, credentials)
        decoys += is_decoy(credential);
    if (decoys)
        printf("It held %d decoy%s, for which nothing needs rotating.\n", decoys,
               decoys == 1 ? "" : "s");
    if (cJSON_GetArraySize(credentials) > decoys)
        puts("It held these credentials. They stay valid until you rotate them:");
    else
        printf("It was not seen to hold any %scredential.\n", decoys ? "real " : "");
    cJSON_ArrayForEach(credential, credentials) {
        if (!is_decoy(credential))
            print_credential(credential);
    }
    uint64_t unlisted;
    if (json_whole_number(json_get(sandbox, "unlisted"), UINT32_MAX, &unlisted) && unlisted)
        printf("  and %u more, which its summary lists\n", (unsigned)unlisted);
}

/* This and the next return how many connections they closed, or -errno. Errors are logged. */
static int cut_off_cgroup(const char *cgroup, const char *id)
{
    _cleanup_free_ char *path = cgroup ? cgroup_path_of_directory(cgroup) : NULL;
    if (!path || text_equal(path, "/"))
        return log_error(ENOTSUP, "%s has no cgroup of its own, so it cannot be cut off alone", id);

    int err = seal_cgroup(cgroup);
    if (err)
        return err;
    int closed = sockets_destroy_cgroup(cgroup);
    if (closed < 0)
        log_line(LOG_LEVEL_WARNING, -closed,
                 "its open connections are silenced, but cannot be closed");
    return MAX(closed, 0);
}

static int cut_off_at_broker(const char *socket, const char *id)
{
    _cleanup_(json_free) cJSON *reply = NULL;
    int err = control_ask(socket, "revoke", id, &reply);
    uint64_t closed;
    if (err || !json_whole_number(json_get(reply, "closed"), INT32_MAX, &closed))
        return log_errno(err ?: ETIMEDOUT, "the broker of %s did not confirm that it is cut off",
                         id);
    return (int)closed;
}

static int revoke_sandbox(struct watch_config *config, int count, char **operands)
{
    if (count != 1)
        return log_error(EINVAL, "revoke takes one sandbox's ID; see 'credtrace revoke --help'");
    const char *id = operands[0];
    int streams = brokers_end_lease(config->runtime_directory, id);
    if (streams >= 0)
        printf("The lease of %s is revoked (streams closed: %d).\n"
               "It gave the sandbox only decoys, for which nothing needs rotating.\n",
               id, streams);
    else if (streams != -ESRCH)
        return streams;

    /* A monitor may be watching the same sandbox, under the same id. */
    _cleanup_(found_sandbox_free) struct found_sandbox found = {0};
    int err = find_sandbox(config->runtime_directory, id, &found);
    if (err || !found.description)
        return err ?: streams < 0 ? report_unknown(id) : 0;
    int closed = found.broker ? cut_off_at_broker(found.broker, id)
                              : cut_off_cgroup(json_get_text(found.description, "cgroup"), id);
    if (closed < 0)
        return closed;
    _cleanup_free_ char *done = xformat("%s is cut off from the network (%s closed: %d).", id,
                                        found.broker ? "streams" : "sockets", closed);
    print_line("", done);
    print_credentials(found.description);
    return 0;
}

const struct command revoke_command = {
    .name = "revoke",
    .operands = "ID",
    .summary = "cut one sandbox off from the network",
    .description = "Cuts the network of a sandbox that 'credtrace run' or 'credtrace monitor' is "
                   "watching, open connections too, and lists the credentials that it held. Its "
                   "processes keep running, for you to examine. It stays cut off until its cgroup "
                   "is removed. Only root may do this, except that a user may revoke a sandbox of "
                   "their own 'credtrace run --broker'.\n"
                   "If ID is a lease of 'credtrace broker', that lease ends, and its open streams "
                   "with it.",
    .examples = {{"After an alert for job-17", "sudo credtrace revoke job-17"}},
    .options = {control_options},
    .run = revoke_sandbox,
};
