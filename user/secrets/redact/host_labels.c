/*
 * --learn must write out the real names of the hosts that a job needs. So the labels behind
 * stand-ins are kept until the watch ends. A label is revealed only if its host name holds no
 * secret that is known by then.
 */
#include "base/text.h"
#include "secrets/redact/internal.h"

#define LABELS_MAX 4096

/* A label is wiped to make it unusable: an empty one is never revealed. */
static void free_label(void *label)
{
    explicit_bzero(label, strlen(label));
    free(label);
}

void redactor_keep_labels(struct redactor *redactor)
{
    redactor->hidden_labels = table_new(LABELS_MAX, free_label);
}

void host_label_keep(const struct redactor *redactor, struct slice stand_in, const char *label)
{
    struct table *labels = redactor->hidden_labels;
    if (!labels)
        return;
    char *kept = table_get(labels, stand_in.data, stand_in.len);
    if (!kept)
        table_put(labels, stand_in.data, stand_in.len, xstrdup(label));
    else if (!text_equal(kept, label)) /* two labels have one hash */
        explicit_bzero(kept, strlen(kept));
}

static bool holds_secret(const struct redactor *redactor, const char *text)
{
    _cleanup_(redaction_free) struct redaction redaction = {text, strlen(text), NULL};
    hide_known(redactor, &redaction, TEXT_HOST);
    return redaction.hidden;
}

void redactor_check_labels(struct redactor *redactor)
{
    if (!redactor->hidden_labels)
        return;
    table_each(entry, redactor->hidden_labels) {
        char *label = table_value(entry);
        if (*label && holds_secret(redactor, label))
            explicit_bzero(label, strlen(label));
    }
}

char *redactor_reveal_host(const struct redactor *redactor, const char *host)
{
    _cleanup_(buffer_free) struct buffer name = {0};
    for (const char *start; (start = strstr(host, STAND_IN));) {
        const char *end = strchr(start, '>');
        const char *label = end && redactor->hidden_labels
                                ? table_peek(redactor->hidden_labels, start, end + 1 - start)
                                : NULL;
        if (!label || !*label || holds_secret(redactor, label))
            return NULL;
        buffer_add(&name, host, start - host);
        buffer_add_text(&name, label);
        host = end + 1;
    }
    buffer_add_text(&name, host);
    return holds_secret(redactor, buffer_text(&name)) ? NULL : buffer_take(&name);
}
