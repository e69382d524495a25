#include "system/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "privsep/service.h"

#define PROC_FILE_MAX (16 << 20)
/* The ancestry is read while it changes, so it could seem to go round in a circle. */
#define GENERATIONS_MAX 1024
/* In /proc/PID/stat, counted from 1. */
#define PARENT_FIELD 4
#define START_FIELD 22

static const char *const readable_files[] = {"stat", "status", "cmdline", "environ", "cgroup"};

static int serve_open(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    for (size_t i = 0; i < ARRAY_SIZE(readable_files); i++) {
        if (!text_equal(buffer_text(&request->data), readable_files[i]))
            continue;
        _cleanup_free_ char *path =
            xformat("/proc/%d/%s", (pid_t)request->numbers[0], readable_files[i]);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        return service_reply_fd(reply, fd < 0 ? -errno : fd);
    }
    return -EINVAL;
}

int proc_read(pid_t pid, const char *file, struct buffer *out, size_t limit)
{
    struct ipc_message request = {.numbers = {pid}, .data = ipc_text(file)};
    _cleanup_close_ int fd = service_call_for_fd(serve_open, NULL, &request);
    return fd < 0 ? fd : buffer_read_fd(out, fd, limit);
}

static int serve_link(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    const char *name = buffer_text(&request->data);
    if (!text_equal(name, "exe") && !text_equal(name, "cwd") && !text_equal(name, "ns/uts"))
        return -EINVAL;
    char target[PATH_MAX];
    _cleanup_free_ char *link = xformat("/proc/%d/%s", (pid_t)request->numbers[0], name);
    ssize_t len = readlink(link, target, sizeof(target));
    return service_reply_text(reply, len > 0 ? xmemdup(target, len) : NULL);
}

char *proc_link(pid_t pid, const char *name)
{
    struct ipc_message request = {.numbers = {pid}, .data = ipc_text(name)};
    return service_call_for_text(serve_link, NULL, &request);
}

static int serve_list(_unused_ const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        if (strtol(entry->d_name, NULL, 10) > 0)
            ipc_add_string(reply, entry->d_name);
    }
    closedir(proc);
    return 0;
}

void proc_list(struct strings *out)
{
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    service_call(serve_list, NULL, &(struct ipc_message){0}, &reply);
    ipc_get_strings(&reply, out);
}

bool proc_shows_host(void)
{
    const ino_t first = 0xeffffffc; /* the kernel gives its first namespaces fixed numbers */
    struct stat namespace;
    return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino == first;
}

void proc_offer_services(void)
{
    service_offer(serve_open, NULL);
    service_offer(serve_link, NULL);
    service_offer(serve_list, NULL);
}

bool proc_stat(pid_t pid, struct proc_stat *out)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    proc_read(pid, "stat", &text, PROC_FILE_MAX);

    /* The second field is a name in parentheses, which may hold anything. */
    const char *at = strrchr(buffer_text(&text), ')');
    pid_t parent = 0;
    for (int field = 3; at && field <= START_FIELD; field++) {
        at = strchr(at + 1, ' ');
        if (at && field == PARENT_FIELD)
            parent = (pid_t)strtol(at, NULL, 10);
    }
    if (at)
        *out = (struct proc_stat){parent, strtoull(at, NULL, 10)};
    return at;
}

bool proc_effective_uid(pid_t pid, uid_t *uid)
{
    _cleanup_free_ char *uids = proc_status(pid, "Uid");
    const char *effective = uids ? strchr(uids, '\t') : NULL;
    if (effective)
        *uid = strtoul(effective, NULL, 10);
    return effective;
}

char *proc_status(pid_t pid, const char *field)
{
    _cleanup_(buffer_free) struct buffer status = {0};
    if (proc_read(pid, "status", &status, PROC_FILE_MAX))
        return NULL;
    for (char *rest = status.data; rest;) {
        char *value = strsep(&rest, "\n");
        if (text_equal(strsep(&value, ":"), field) && value)
            return xstrdup(value + strspn(value, "\t"));
    }
    return NULL;
}

int proc_strings(pid_t pid, const char *file, struct strings *out)
{
    _cleanup_(buffer_free) struct buffer all = {0};
    int err = proc_read(pid, file, &all, PROC_FILE_MAX);
    for (size_t at = 0; !err && at < all.len; at += strlen(all.data + at) + 1)
        strings_add(out, all.data + at);
    return err;
}

void proc_own_children(struct strings *out)
{
    _cleanup_(buffer_free) struct buffer list = {0};
    _cleanup_(strings_free) struct strings all = {0};
    /* gVisor lacks this file, and so does a kernel without CONFIG_PROC_CHILDREN. */
    if (buffer_read_file(&list, "/proc/thread-self/children", PROC_FILE_MAX))
        proc_list(&all);
    for (char *rest = list.data; rest && *rest;)
        strings_add(out, strsep(&rest, " "));
    array_each(pid, &all) {
        if (proc_parent((pid_t)strtol(*pid, NULL, 10)) == getpid())
            strings_add(out, *pid);
    }
}

pid_t proc_parent(pid_t pid)
{
    _cleanup_free_ char *parent = proc_status(pid, "PPid");
    return parent ? strtol(parent, NULL, 10) : 0;
}

bool proc_descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; pid > 0 && i < GENERATIONS_MAX; i++) {
        pid = proc_parent(pid);
        if (pid == ancestor)
            return true;
    }
    return false;
}
