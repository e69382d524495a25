#include "pipeline/common/caller.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sodium.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "system/proc.h"

static char **find_entry(const struct strings *environment, const char *name)
{
    size_t len = strcspn(name, "=");
    array_each(entry, environment) {
        if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=')
            return entry;
    }
    return NULL;
}

const char *caller_variable(const struct caller *caller, const char *name)
{
    char **entry = find_entry(&caller->environment, name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

/* Takes over entry, which is "NAME=value". */
static void put_entry(struct caller *caller, char *entry)
{
    char **place = find_entry(&caller->environment, entry) ?: array_push(&caller->environment);
    free(*place);
    *place = entry;
}

static bool parse_id(const char *text, unsigned *id)
{
    char *end;
    unsigned long number = strtoul(text ?: "", &end, 10);
    *id = number;
    return text && end > text && !*end && number < UINT_MAX;
}

static bool is_sudo(pid_t pid)
{
    _cleanup_free_ char *link = xformat("/proc/%d/exe", pid);
    _cleanup_free_ char *executable = realpath(link, NULL);
    return executable && text_starts_with(path_basename(executable), "sudo");
}

static bool runs_as(pid_t pid, uid_t uid)
{
    _cleanup_free_ char *uids = proc_status(pid, "Uid");
    return uids && strtoul(uids, NULL, 10) == uid;
}

static void copy_groups(struct caller *caller, pid_t pid)
{
    _cleanup_free_ char *groups = proc_status(pid, "Groups");
    gid_t group;
    for (char *rest = groups; rest;) {
        if (parse_id(strsep(&rest, " "), &group))
            *array_push(&caller->groups) = group;
    }
}

static void list_groups(struct caller *caller, const struct passwd *account)
{
    int count = NGROUPS_MAX;
    _cleanup_free_ gid_t *groups = xalloc(count * sizeof(*groups));
    getgrouplist(account->pw_name, account->pw_gid, groups, &count);
    caller->groups.count = 0;
    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++)
        *array_push(&caller->groups) = groups[i];
}

/*
 * Finds the caller's groups. sudo has switched to root's, so they are copied from the process that
 * started sudo. If that process is not the caller's, they come from the caller's account.
 */
static void recover_groups(struct caller *caller, pid_t ancestor)
{
    while (is_sudo(ancestor))
        ancestor = proc_parent(ancestor);
    const struct passwd *account = getpwuid(caller->uid);
    if (runs_as(ancestor, caller->uid))
        copy_groups(caller, ancestor);
    else if (account)
        list_groups(caller, account);
}

/* Keeps the variables that were set on sudo's command line: `sudo NAME=value credtrace …`. */
static void keep_assignments(struct caller *caller, pid_t sudo)
{
    _cleanup_(strings_free) struct strings words = {0};
    proc_strings(sudo, "cmdline", &words);
    for (char **entry = environ; *entry; entry++) {
        if (strings_contain(&words, *entry))
            put_entry(caller, xstrdup(*entry));
    }
}

/*
 * Recovers the caller's environment from the parent process. That is usually sudo, which still has
 * the environment that it was started with. If sudo is configured to exec its command, the parent
 * is the caller's shell, and /proc does not show what that shell has exported since it started.
 */
static int recover(struct caller *caller, pid_t parent)
{
    int err = proc_strings(parent, "environ", &caller->environment);
    if (err)
        return log_errno(err, "cannot recover the environment that sudo was called with");
    recover_groups(caller, parent);
    caller->other_identity = true;
    caller->environment_lost = !is_sudo(parent);
    keep_assignments(caller, parent);
    return 0;
}

int caller_find(struct caller *caller)
{
    pid_t parent = getppid();
    bool under_sudo = geteuid() == 0 && parse_id(getenv("SUDO_UID"), &caller->uid) &&
                      parse_id(getenv("SUDO_GID"), &caller->gid);
    if (under_sudo && (is_sudo(parent) || (caller->uid && runs_as(parent, caller->uid))))
        return recover(caller, parent);

    if (under_sudo && caller->uid)
        log_note("sudo did not start credtrace itself, so this is root's environment and not %s's",
                 getenv("SUDO_USER") ?: "the caller");
    caller->uid = getuid();
    caller->gid = getgid();
    for (char **entry = environ; *entry; entry++)
        strings_add(&caller->environment, *entry);
    return 0;
}

/* Whether $HOME differs from the account's. Then it was set on purpose, and --user keeps it. */
static bool has_chosen_home(const struct caller *caller)
{
    const struct passwd *account = getpwuid(caller->uid);
    const char *home = caller_variable(caller, "HOME");
    return home && !(account && text_equal(home, account->pw_dir));
}

int caller_change_user(struct caller *caller, const char *user)
{
    bool keep_home = has_chosen_home(caller);
    uid_t uid;
    const struct passwd *account = getpwnam(user) ?: parse_id(user, &uid) ? getpwuid(uid) : NULL;
    if (!account)
        return log_error(ENOENT, "--user: there is no user %s", user);
    if (geteuid() && account->pw_uid != geteuid())
        return log_error(EPERM, "--user needs root: use sudo");
    if (account->pw_uid == caller->uid)
        return 0;

    caller->uid = account->pw_uid;
    caller->gid = account->pw_gid;
    caller->other_identity = true;
    put_entry(caller, xformat("USER=%s", account->pw_name));
    put_entry(caller, xformat("LOGNAME=%s", account->pw_name));
    if (!keep_home)
        put_entry(caller, xformat("HOME=%s", account->pw_dir));
    list_groups(caller, account);
    return 0;
}

int caller_become(const struct caller *caller)
{
    if (!caller->other_identity)
        return 0;
    if (setgroups(caller->groups.count, caller->groups.items) ||
        setresgid(caller->gid, caller->gid, caller->gid) ||
        setresuid(caller->uid, caller->uid, caller->uid))
        return -errno;
    return caller->uid && setuid(0) == 0 ? -EPERM : 0;
}

void caller_wipe_environment(struct strings *environment)
{
    array_each(entry, environment)
        sodium_memzero(*entry, strlen(*entry));
    strings_free(environment);
}

void caller_free(struct caller *caller)
{
    caller_wipe_environment(&caller->environment);
    array_free(&caller->groups);
}
