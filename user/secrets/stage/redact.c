#include "secrets/stage/redact.h"

static const char *safe(struct stage *stage, enum text_kind kind, const char *text)
{
    return text ? keep_text(stage, redact(stage->vault.redactor, kind, text, strlen(text))) : NULL;
}

const char *safe_text(struct stage *stage, const char *text)
{
    return safe(stage, TEXT_FREE, text);
}

const char *safe_name(struct stage *stage, const char *text)
{
    return safe(stage, TEXT_NAME, text);
}

const char *safe_id(struct stage *stage, const char *text)
{
    return safe(stage, TEXT_ID, text);
}

const char *safe_public(struct stage *stage, const char *text)
{
    return safe(stage, TEXT_PUBLIC, text);
}

const char *safe_place(struct stage *stage, const char *text)
{
    return safe(stage, TEXT_PLACE, text);
}

const char *safe_host(struct stage *stage, const char *text, size_t len)
{
    enum text_kind kind = stage->marked ? TEXT_MARKED_HOST : TEXT_HOST;
    return text ? keep_text(stage, redact(stage->vault.redactor, kind, text, len)) : NULL;
}

const char *safe_home(struct stage *stage, const char *text)
{
    if (text)
        redactor_spare_host(stage->vault.redactor, text);
    return safe(stage, TEXT_HOST, text);
}

char *stage_reveal_host(const struct stage *stage, const char *host)
{
    return redactor_reveal_host(stage->vault.redactor, host);
}
