#include "observe/common/safe_text.h"

const char *safe_as(const struct observer_shared *shared, enum text_kind kind, const char *text)
{
    return text ? fact_sink_keep_text(
                      shared->sink, redact(vault_redactor(shared->vault), kind, text, strlen(text)))
                : NULL;
}

const char *safe_text(const struct observer_shared *shared, const char *text)
{
    return safe_as(shared, TEXT_FREE, text);
}

const char *safe_name(const struct observer_shared *shared, const char *text)
{
    return safe_as(shared, TEXT_NAME, text);
}

const char *safe_id(const struct observer_shared *shared, const char *text)
{
    return safe_as(shared, TEXT_ID, text);
}

const char *safe_public(const struct observer_shared *shared, const char *text)
{
    return safe_as(shared, TEXT_PUBLIC, text);
}

const char *safe_place(const struct observer_shared *shared, const char *text)
{
    return safe_as(shared, TEXT_PLACE, text);
}

const char *safe_named_host(const struct observer_shared *shared, bool is_marked, const char *text,
                            size_t len)
{
    enum text_kind kind = is_marked ? TEXT_MARKED_HOST : TEXT_HOST;
    return text ? fact_sink_keep_text(shared->sink,
                                      redact(vault_redactor(shared->vault), kind, text, len))
                : NULL;
}

const char *safe_home(const struct observer_shared *shared, const char *text)
{
    if (text)
        redactor_spare_host(vault_redactor(shared->vault), text);
    return safe_as(shared, TEXT_HOST, text);
}
