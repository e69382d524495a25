/* Question 2: the credential files that can be read here. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "audit/checks.h"
#include "audit/file_search.h"
#include "audit/long_options.h"
#include "base/text.h"

#define MAX_FILE (32 << 20)
#define MAX_REMEMBERED 100000

struct file_check {
    struct audit *audit;
    struct table *seen; /* files, by device and inode */
    size_t denied;
    size_t harmless;

    /* These describe the file that is being searched. */
    const char *path;
    struct strings titles;
};

static void on_finding(const struct finding *finding, void *context)
{
    struct file_check *check = context;
    if (inventory_note_decoy(&check->audit->inventory, finding))
        return;
    _cleanup_free_ char *origin = xformat("file:%s", check->path);
    inventory_add(&check->audit->inventory, finding, origin, check->path);
    strings_add_once(&check->titles, finding->kind->title);
}

/* Only a regular file is opened: a FIFO would hang the audit, and a device might act on it. */
static bool is_new_file(struct file_check *check, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;

    uint64_t id[] = {status.st_dev, status.st_ino};
    return !table_peek(check->seen, KEY(id)) && table_put(check->seen, KEY(id), check);
}

static int read_file(const char *path, struct buffer *out)
{
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? -errno : buffer_read_fd(out, fd, MAX_FILE);
}

static void judge(struct file_check *check, const struct credential_kind *kind, bool understood)
{
    _cleanup_(buffer_free) struct buffer titles = {0};
    array_each(title, &check->titles)
        buffer_format(&titles, "%s%s", titles.len ? ", " : "", *title);

    if (titles.len)
        audit_add_evidence(check->audit, QUESTION_READABLE, RESULT_FAIL, "%s holds %s", check->path,
                           titles.data);
    else if (!understood)
        audit_add_evidence(
            check->audit, QUESTION_READABLE, RESULT_FAIL,
            "%s can be read, and is where %s is kept; its contents were not understood",
            check->path, kind->title);
    else
        check->harmless++;
}

static void on_file(const char *path, const struct credential_kind *kind,
                    const struct credential_file *file, void *context)
{
    struct file_check *check = context;
    if (!is_new_file(check, path))
        return;

    _cleanup_(buffer_free) struct buffer text = {0};
    int err = read_file(path, &text);
    if (err == -EACCES || err == -EPERM) {
        check->denied++;
    } else if (err) {
        audit_add_evidence(check->audit, QUESTION_READABLE, RESULT_NOT_TESTED,
                           "%s was not examined: %s", path, strerror(-err));
    } else {
        check->path = path;
        err = discover_file(check->audit->rules, kind, file, text.data, text.len, NULL, on_finding,
                            check);
        if (text_equal(kind->kind, "history"))
            search_history(check->audit->rules, &text, on_finding, check);
        /* Settings that are too long to parse have been searched by shape and by name. */
        judge(check, kind, !err || (kind->ambient && text.len > MAX_PARSED));
        strings_free(&check->titles);
    }
}

static void on_giving_up(const char *folder, void *context)
{
    const struct file_check *check = context;
    audit_add_evidence(check->audit, QUESTION_READABLE, RESULT_NOT_TESTED,
                       "the search of %s stopped after %d entries", folder, SEARCH_MAX_ENTRIES);
}

void check_files(struct audit *audit)
{
    _cleanup_(table_free) struct table *seen = table_new(MAX_REMEMBERED, NULL);
    struct file_check check = {.audit = audit, .seen = seen};
    file_search_run(&(struct file_search){audit->rules, on_file, on_giving_up, &check});

    audit_add_evidence(audit, QUESTION_READABLE, RESULT_PASS,
                       "such files that cannot be read: %zu; that hold no secret: %zu",
                       check.denied, check.harmless);
}
