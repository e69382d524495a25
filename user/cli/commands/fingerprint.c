/* `credtrace fingerprint`: prints a secret's fingerprint, to compare with those in alerts. */
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "pipeline/common/key.h"

#define SERVICE_STATE_DIRECTORY "/var/lib/credtrace"
#define VALUE_MAX (1 << 20)

static int read_value(struct buffer *value)
{
    char *typed = isatty(STDIN_FILENO) ? getpass("Secret (not shown): ") : NULL;
    if (typed) {
        buffer_add_text(value, typed);
        sodium_memzero(typed, strlen(typed));
    }
    int err = typed ? 0 : buffer_read_fd(value, STDIN_FILENO, VALUE_MAX);
    if (err)
        return log_errno(err, "cannot read the value");
    trim_pasted(value);
    return value->len ? 0 : log_error(EINVAL, "standard input held no value");
}

static int fingerprint(struct watch_config *config, _unused_ int count, _unused_ char **operands)
{
    prctl(PR_SET_DUMPABLE, 0);
    const char *state = config->state_directory ?: SERVICE_STATE_DIRECTORY;
    _cleanup_(key_file_close) struct key_file file;
    uint8_t key[FINGERPRINT_KEY_SIZE];
    int err =
        key_file_open(&file, config->fingerprint_key, state, false) ?: key_file_read(&file, key);
    if (err)
        return log_error(err, "give the --fingerprint-key or --state-dir that the watch had");

    _cleanup_(buffer_free) struct buffer value = {0};
    err = read_value(&value);
    if (!err)
        printf("%016" PRIx64 "\n", fingerprint_of(key, value.data, value.len));
    sodium_memzero(key, sizeof(key));
    return err;
}

const struct command fingerprint_command = {
    .name = "fingerprint",
    .summary = "tell which secret a fingerprint stands for",
    .description =
        "Reads a secret from standard input and prints its fingerprint, to compare with an "
        "alert's. White space around the value is ignored. It needs the key that the watch had, "
        "and without options takes the service's, in " SERVICE_STATE_DIRECTORY ". A watch that "
        "was given no key used a random one, which is gone.",
    .examples = {{"With this host's key", "sudo credtrace fingerprint < token.txt"},
                 {"With a fleet's key", "credtrace fingerprint --fingerprint-key fleet.key"}},
    .options = {key_options},
    .run = fingerprint,
};
