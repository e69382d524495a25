#include "observe/stage/redact.h"

static const char *safe(struct observer *observer, enum text_kind kind, const char *text)
{
    return text ? keep_text(observer, redact(observer->vault.redactor, kind, text, strlen(text)))
                : NULL;
}

const char *safe_text(struct observer *observer, const char *text)
{
    return safe(observer, TEXT_FREE, text);
}

const char *safe_name(struct observer *observer, const char *text)
{
    return safe(observer, TEXT_NAME, text);
}

const char *safe_id(struct observer *observer, const char *text)
{
    return safe(observer, TEXT_ID, text);
}

const char *safe_public(struct observer *observer, const char *text)
{
    return safe(observer, TEXT_PUBLIC, text);
}

const char *safe_place(struct observer *observer, const char *text)
{
    return safe(observer, TEXT_PLACE, text);
}

const char *safe_host(struct observer *observer, const char *text, size_t len)
{
    enum text_kind kind = observer->marked ? TEXT_MARKED_HOST : TEXT_HOST;
    return text ? keep_text(observer, redact(observer->vault.redactor, kind, text, len)) : NULL;
}

const char *safe_home(struct observer *observer, const char *text)
{
    if (text)
        redactor_spare_host(observer->vault.redactor, text);
    return safe(observer, TEXT_HOST, text);
}

char *observer_reveal_host(const struct observer *observer, const char *host)
{
    return redactor_reveal_host(observer->vault.redactor, host);
}
