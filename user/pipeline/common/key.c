#include "pipeline/common/key.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "system/private_file.h"

#define KEY_FILE_MIN 16
#define KEY_FILE_MAX 4096

static int create_key_file(const char *path)
{
    uint8_t random[FINGERPRINT_KEY_SIZE];
    char hex[2 * sizeof(random) + 1];
    randombytes_buf(random, sizeof(random));
    sodium_bin2hex(hex, sizeof(hex), random, sizeof(random));
    hex[sizeof(hex) - 1] = '\n';

    int err = private_file_create(path, (struct slice){hex, sizeof(hex)});
    sodium_memzero(random, sizeof(random));
    sodium_memzero(hex, sizeof(hex));
    return err ? log_errno(err, "cannot create fingerprint key %s", path) : 0;
}

int key_file_read(const struct key_file *file, uint8_t key[FINGERPRINT_KEY_SIZE])
{
    const char *path = file->path;
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_fd(&text, file->fd, KEY_FILE_MAX);
    if (err)
        return log_errno(err, "cannot read fingerprint key %s", path);
    trim_pasted(&text);
    if (text.len < KEY_FILE_MIN)
        return log_error(EINVAL,
                         "fingerprint key %s is shorter than %d bytes; make one with "
                         "'head -c 32 /dev/urandom | base64'",
                         path, KEY_FILE_MIN);
    crypto_generichash(key, FINGERPRINT_KEY_SIZE, (const uint8_t *)text.data, text.len, NULL, 0);
    return 0;
}

int key_file_open(struct key_file *file, const char *path, const char *state_directory, bool create)
{
    *file = (struct key_file){.fd = -1};
    if (sodium_init() < 0)
        return log_error(EIO, "cannot start libsodium");
    if (!path && !state_directory)
        return 0;
    file->path = xstrdup(path) ?: xformat("%s/fingerprint.key", state_directory);
    int err = !path && create && access(file->path, F_OK) ? create_key_file(file->path) : 0;
    if (err)
        return err;
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
    return file->fd < 0 ? log_errno(errno, "cannot read fingerprint key %s", file->path) : 0;
}

int key_for_watch(const struct key_file *file, int store, uint8_t key[FINGERPRINT_KEY_SIZE])
{
    if (pread(store, key, FINGERPRINT_KEY_SIZE, 0) == FINGERPRINT_KEY_SIZE)
        return 0;
    randombytes_buf(key, FINGERPRINT_KEY_SIZE);
    int err = file->fd < 0 ? 0 : key_file_read(file, key);
    if (!err && pwrite(store, key, FINGERPRINT_KEY_SIZE, 0) != FINGERPRINT_KEY_SIZE)
        return log_errno(errno, "cannot keep the fingerprint key");
    return err;
}

void key_file_close(struct key_file *file)
{
    close_fd(&file->fd);
    free(take_ptr(file->path));
}
