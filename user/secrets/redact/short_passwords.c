/*
 * Remembers very short passwords. Under a name such as DB_PASSWORD, a value of a few characters is
 * as often a setting as a secret, so credtrace raises no alert about it. Redaction must still hide
 * it.
 */
#include "secrets/discover/heuristics.h"
#include "secrets/redact/secret_names.h"

#define VALUE_MAX 7 /* a longer one is learned as a secret */
#define VALUES_MAX 4096
#define FILE_SEARCHED 16384

/* An entry of short_password_order, which removes the password when it is evicted. */
struct short_password {
    struct short_values *values;
    uint64_t key;
};

static void forget(void *entry)
{
    struct short_password *short_password_order = entry;
    short_values_remove(short_password_order->values, short_password_order->key);
    free(short_password_order);
}

void short_passwords_init(struct redactor *redactor)
{
    short_values_init(&redactor->short_passwords);
    redactor->short_password_order = table_new(VALUES_MAX, forget);
}

static bool remember(struct redactor *redactor, struct slice value)
{
    uint64_t hash = keyed_hash(value.data, value.len);
    bool is_common = slice_has_only(value, LETTERS) && vocabulary_has(redactor, value);
    if (value.len < SHORT_PREFIX || value.len > VALUE_MAX ||
        table_get(redactor->short_password_order, KEY(hash)) || is_common ||
        is_placeholder(redactor->rules, value) || (value.len < 6 && slice_has_only(value, DIGITS)))
        return false;
    struct short_password short_password_order = {
        &redactor->short_passwords, short_values_add(&redactor->short_passwords, value)};
    table_put(redactor->short_password_order, KEY(hash),
              xmemdup(&short_password_order, sizeof(short_password_order)));
    return true;
}

bool redactor_note_environment(struct redactor *redactor, const char *variables, size_t len)
{
    bool any_new = false;
    for (struct slice rest = {variables, len}; rest.len;) {
        struct slice value = slice_cut(&rest, '\0'), name = slice_cut(&value, '=');
        if (value.len >= SHORT_PREFIX && value.len <= VALUE_MAX &&
            name_secrecy(redactor->rules, name) >= SECRET_LIKELY &&
            could_be_secret(value, SECRET_LIKELY))
            any_new |= remember(redactor, value);
    }
    return any_new;
}

void redactor_note_file(struct redactor *redactor, const char *text, size_t len)
{
    /* With a line break before it, the text is read as a script and not as one argument. */
    _cleanup_(buffer_free) struct buffer lines = {0};
    buffer_add_char(&lines, '\n');
    buffer_add(&lines, text, MIN(len, FILE_SEARCHED));
    _cleanup_(redaction_free) struct redaction found = {lines.data, lines.len, NULL};
    hide_labelled(redactor, &found);
    for (size_t start = 0, end; found.hidden && start < found.len; start = end) {
        end = redaction_run_end(&found, start);
        if (found.hidden[start])
            remember(redactor, (struct slice){found.text + start, end - start});
    }
}
