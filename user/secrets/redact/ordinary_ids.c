/*
 * Recognises the random parts of ordinary paths and hosts, such as temporary names and digests,
 * which stay visible.
 */
#include "protocols/randomness.h"
#include "secrets/redact/internal.h"

#define TEMPORARY_MIN 6
#define TEMPORARY_MAX 11 /* mktemp(1) makes 10 characters, and Python 8 after "tmp" */
#define STORE_HASH_LEN 32
#define DIGEST_LEN 64
#define AWS_ACCOUNT_LEN 12
#define NAME_CHARS LETTERS DIGITS "._-"
#define HOST_CHARS LOWER DIGITS ".-"
#define DATE_FORMAT_CHARS "%YymdHMSNTZz-_.:/"

struct id_blanker {
    const struct redactor *redactor;
    struct slice text;
    char *copy;
};

static void blank(const struct id_blanker *blanker, struct slice part)
{
    memset(blanker->copy + (part.data - blanker->text.data), ' ', part.len);
}

/* In any letter case. */
static bool follows(const struct id_blanker *blanker, struct slice part, const char *before)
{
    size_t len = strlen(before);
    return (size_t)(part.data - blanker->text.data) >= len &&
           slice_is((struct slice){part.data - len, len}, before);
}

static bool is_temporary(const struct id_blanker *blanker, struct slice name)
{
    if (follows(blanker, name, "tmp/") || follows(blanker, name, "temp/"))
        return true;
    slice_skip(&name, ".");
    return slice_skip(&name, "tmp") || slice_skip(&name, "temp");
}

/*
 * Blanks the random part of a temporary name, which comes last or before an extension. Only one run
 * is blanked, since the name may hold a secret too.
 */
static void blank_temporary(const struct id_blanker *blanker, struct slice name)
{
    struct slice last = {name.data, 0};
    if (name.len >= UUID_LEN && name.data[8] == '-' && looks_like_hash(name.data, UUID_LEN)) {
        blank(blanker, (struct slice){name.data, UUID_LEN});
        return;
    }
    for (struct slice run; (run = next_run(&name)).len;) {
        if (run.len >= TEMPORARY_MIN)
            last = run;
    }
    if (last.len <= TEMPORARY_MAX)
        blank(blanker, last);
}

static bool is_digest(const struct id_blanker *blanker, struct slice name)
{
    return name.len == DIGEST_LEN && looks_like_hash(name.data, name.len) &&
           (follows(blanker, name, "sha256:") || follows(blanker, name, "sha256/"));
}

/* Whether the name is an AWS account's id, between the colons of an ARN. */
static bool is_aws_account(const struct id_blanker *blanker, struct slice name)
{
    return name.len == AWS_ACCOUNT_LEN && slice_has_only(name, DIGITS) &&
           follows(blanker, name, ":") &&
           slice_starts(slice_between(slice_end(name), slice_end(blanker->text)), ":");
}

static bool is_host(const struct id_blanker *blanker, struct slice name)
{
    const char *dot = memrchr(name.data, '.', name.len);
    if (!dot || !slice_has_only(name, HOST_CHARS) ||
        !slice_has_only(slice_between(dot + 1, slice_end(name)), LOWER))
        return false;
    if (follows(blanker, name, "://") || follows(blanker, name, "@"))
        return true;
    return !follows(blanker, name, "/") && memchr(name.data, '.', dot - name.data);
}

static void blank_labels(const struct id_blanker *blanker, struct slice host)
{
    while (host.len) {
        struct slice label = slice_cut(&host, '.');
        if (!could_be_data(label.data, label.len) && !label_is_random(blanker->redactor, label))
            blank(blanker, label);
    }
}

static bool starts_date_format(struct slice text)
{
    return slice_skip(&text, "%y") && slice_starts(slice_from(text, slice_span(text, "-./")), "%m");
}

void blank_ordinary_ids(const struct redactor *redactor, struct slice text, char *copy)
{
    const struct id_blanker blanker = {redactor, text, copy};
    for (struct slice rest = text, name; rest.len; rest = slice_from(rest, name.len + 1)) {
        name = (struct slice){rest.data, slice_span(rest, NAME_CHARS)};
        if (!name.len && starts_date_format(rest))
            blank(&blanker, name = (struct slice){rest.data, slice_span(rest, DATE_FORMAT_CHARS)});
        if (name.len < TEMPORARY_MIN)
            continue;
        if (follows(&blanker, name, "/store/") && slice_span(name, LOWER DIGITS) == STORE_HASH_LEN)
            blank(&blanker, (struct slice){name.data, STORE_HASH_LEN});
        else if (is_digest(&blanker, name) || is_aws_account(&blanker, name))
            blank(&blanker, name);
        else if (is_host(&blanker, name))
            blank_labels(&blanker, name);
        else if (is_temporary(&blanker, name))
            blank_temporary(&blanker, name);
    }
}
