#include "pipeline/service/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/lease/journal.h"
#include "broker/net/authority.h"
#include "pipeline/common/config.h"
#include "system/private_file.h"

#define AUTHORITY_FILE_MAX (64 << 10)

static int lock_directory(struct broker_state *state, const char *directory)
{
    state->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (state->lock >= 0 && !flock(state->lock, LOCK_EX | LOCK_NB))
        return 0;
    if (errno == EWOULDBLOCK)
        return log_error(EBUSY,
                         "another broker uses state directory %s: give each its own, and "
                         "share leases with --store",
                         directory);
    return log_errno(errno, "cannot open state directory %s", directory);
}

static int create_authority(const char *path)
{
    _cleanup_(authority_free) struct authority *authority = NULL;
    int err = authority_new(&authority);
    if (err)
        return err;
    _cleanup_(buffer_free) struct buffer pem = {0};
    authority_save(authority, &pem);
    err = private_file_create(path, slice_of_buffer(&pem));
    if (err)
        return log_errno(err, "cannot create %s", path);
    log_note("made a new CA in %s, which only leases from now on trust", path);
    return 0;
}

static int read_authority(struct broker_state *state, const char *directory)
{
    _cleanup_free_ char *path = xformat("%s/ca.pem", directory);
    int err = access(path, F_OK) ? create_authority(path) : 0;
    if (err)
        return err;
    err = buffer_read_file(&state->authority, path, AUTHORITY_FILE_MAX);
    if (err)
        return log_errno(err, "cannot read %s", path);
    _cleanup_(authority_free) struct authority *authority = NULL;
    err = authority_load(&authority, slice_of_buffer(&state->authority));
    if (!err)
        return 0;
    return log_error(err, "%s %s. Remove it to have a new CA made, and give out new leases", path,
                     err == -EKEYEXPIRED ? "has expired"
                                         : "does not hold a CA's certificate and its key, as PEM");
}

static int open_journals(struct broker_state *state, const char *directory)
{
    static const char *const names[] = JOURNAL_FILES;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        state->journals[i] =
            openat(state->lock, names[i], O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (state->journals[i] < 0)
            return log_errno(errno, "cannot open %s/%s", directory, names[i]);
    }
    return fsync(state->lock) ? log_errno(errno, "cannot write to %s", directory) : 0;
}

int broker_state_open(struct broker_state *state, const char *directory, bool with_journals)
{
    int err = state_directory_make(directory) ?: lock_directory(state, directory) ?: read_authority(state, directory);
    return err ?: with_journals ? open_journals(state, directory) : 0;
}

void broker_state_release(struct broker_state *state)
{
    buffer_free(&state->authority);
    for (size_t i = 0; i < ARRAY_SIZE(state->journals); i++)
        close_fd(&state->journals[i]);
}

void broker_state_close(struct broker_state *state)
{
    broker_state_release(state);
    close_fd(&state->lock);
}
