#include "broker/sandbox/edits.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/sandbox/mounts.h"

#define EDITED_FILE_MAX (256 << 20)
#define SPELLED_PATH_MAX 200

/* The folder must be new: another user may have made one of that name in /var/tmp. */
static int make_folder(struct decoy_edits *edits)
{
    int err = -ENOENT;
    for (size_t i = 0; !edits->folder && i < edits->choices->count; i++) {
        const char *choice = edits->choices->items[i];
        _cleanup_free_ char *parent = path_folder(choice);
        err = make_folders(parent, 0700) ?: mkdir(choice, 0700) ? -errno : 0;
        edits->folder = err ? NULL : choice;
    }
    return edits->folder ? 0 : err;
}

/*
 * The name spells the real file's path, but does not end as it does. Otherwise a later run would
 * take the copy for a credential file.
 */
static char *name_copy(const struct decoy_edits *edits, const struct file_cover *file)
{
    struct slice tail = slice_tail(slice_of(file->path), SPELLED_PATH_MAX);
    char *copy = xformat("%s/%s%s.decoy", edits->folder, file->stored, tail.data);
    for (char *slash = copy + strlen(edits->folder) + 1; (slash = strchr(slash, '/'));)
        *slash = '-';
    return copy;
}

static int write_copy(const struct decoy_edits *edits, const struct file_cover *file,
                      const struct buffer *text)
{
    _cleanup_free_ char *copy = name_copy(edits, file);
    _cleanup_free_ char *draft = xformat("%s/.draft", edits->folder);
    unlink(draft);
    int err = make_file(AT_FDCWD, draft, buffer_text(text), text->len, 0600);
    return err ?: rename(draft, copy) ? -errno : 0;
}

static int save(struct decoy_edits *edits, const struct file_covers *covers,
                const struct file_cover *file)
{
    if (!file->is_decoy)
        return 0;
    /* A lease that the command holds on the file must not keep init waiting. */
    _cleanup_close_ int fd = openat(covers->store, file->stored, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = fd < 0 ? -errno : buffer_read_fd(&text, fd, EDITED_FILE_MAX);
    if (err)
        return err;
    bool is_unchanged = text.len == file->text.len &&
                        !memcmp(buffer_text(&text), buffer_text(&file->text), text.len);
    if (is_unchanged && !strings_contain(&edits->saved, file->path))
        return 0;
    err = make_folder(edits) ?: write_copy(edits, file, &text);
    if (!err)
        strings_add_once(&edits->saved, file->path);
    return err;
}

void edits_save(struct decoy_edits *edits, const struct file_covers *covers,
                const struct file_cover *file)
{
    save(edits, covers, file); /* edits_finish() tries again, and reports a failure */
}

void edits_finish(struct decoy_edits *edits, const struct file_covers *covers)
{
    array_each(file, &covers->files) {
        int err = save(edits, covers, file);
        if (err)
            log_line(LOG_LEVEL_WARNING, -err, "cannot keep what the command wrote to %s",
                     file->path);
        if (err || !strings_contain(&edits->saved, file->path))
            continue;
        _cleanup_free_ char *copy = name_copy(edits, file);
        log_note("the command wrote to the decoy of %s, not to the real file; its version is kept "
                 "in %s",
                 file->path, copy);
    }
}
