/* The input's first line is a known password. The rest is redacted as each kind of text. */
#include "secrets/redact.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static struct value_filter filter;
    static struct redactor *redactor;
    if (!redactor) {
        redactor = redactor_new(matcher_new(&filter), &filter);
        redactor_set_rules(redactor, fuzz_rules());
    }
    const char *password = (const char *)data, *text = memchr(data, '\n', len);
    if (!text)
        return 0;
    uint64_t key = redactor_add_value(redactor, password, text++ - password);
    len -= text - password;

    for (enum text_kind kind = TEXT_FREE; kind <= TEXT_MARKED_HOST; kind++) {
        _cleanup_free_ char *shown = redact(redactor, kind, text, len);
        fuzz_touch_text(shown);
    }
    _cleanup_(strings_free) struct strings args = {0};
    redact_arguments(redactor, text, len, &args);
    array_each(arg, &args)
        fuzz_touch_text(*arg);
    redactor_remove_value(redactor, key);
    return 0;
}
