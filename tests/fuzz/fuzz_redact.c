/*
 * The input's first line is a known password. The rest is searched for short passwords, and is
 * redacted as each kind of text.
 */
#include "secrets/redact.h"
#include "support.h"

static void redact_each_way(struct redactor *redactor, const char *text, size_t len)
{
    for (enum text_kind kind = TEXT_FREE; kind <= TEXT_MARKED_HOST; kind++) {
        _cleanup_free_ char *shown = redact(redactor, kind, text, len);
        fuzz_touch_text(shown);
        if (kind == TEXT_FREE)
            free(redact_known(redactor, shown));
        if (kind == TEXT_HOST)
            free(redactor_reveal_host(redactor, shown));
    }
    _cleanup_(strings_free) struct strings args = {0};
    redact_arguments(redactor, text, len, &args);
    array_each(arg, &args)
        fuzz_touch_text(*arg);

    struct redaction output = {text, len, NULL};
    redaction_find_known(redactor, &output);
    free(output.hidden);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static struct value_filter filter;
    static struct matcher *matcher;
    static struct redactor *redactor;
    if (!redactor) {
        matcher = matcher_new(&filter);
        redactor = redactor_new(matcher, &filter);
        redactor_set_rules(redactor, fuzz_rules());
        redactor_keep_labels(redactor);
    }
    const char *password = (const char *)data, *text = memchr(data, '\n', len);
    if (!text)
        return 0;
    size_t password_len = text++ - password;
    len -= text - password;

    /* Adding a long value to the filter would take most of the run's time. */
    matcher_add(matcher, password, MIN(password_len, 2 * MATCH_LEN), matcher);
    uint64_t key = redactor_add_value(redactor, password, password_len);
    redactor_note_environment(redactor, text, len);
    redactor_note_file(redactor, text, len);
    redact_each_way(redactor, text, len);
    redactor_remove_value(redactor, key);
    matcher_remove(matcher, matcher);
    return 0;
}
