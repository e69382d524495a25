#include "cli/replay/expect.h"

#include <stdio.h>

#include "base/array.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

#define FILE_MAX ((size_t)256 << 20)
#define DIFFERENCES_SHOWN 20

struct saved_alert {
    char *form; /* the compared fields, as sorted "path=value" lines */
    char *label;
};

struct expected {
    struct saved_alert *items; /* sorted by form */
    size_t count;
    size_t capacity;
};

/*
 * Whether a field is left out of the comparison, because it differs between two recordings of the
 * same work or between two versions of credtrace.
 */
static bool is_incidental(const char *path)
{
    static const char *const paths[] = {
        ".@timestamp",
        ".agent",
        ".ecs",
        ".host",
        ".event.id",
        ".event.created",
        ".event.sequence",
        ".credtrace.incident",
        ".credtrace.watch",
    };
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        if (text_equal(path, paths[i]))
            return true;
    }
    return false;
}

/* Lists each leaf as "path=value", so that the order of keys does not count. */
static void flatten(const cJSON *node, const char *path, struct strings *leaves)
{
    if (is_incidental(path))
        return;
    if (!node->child) {
        _cleanup_free_ char *value = cJSON_PrintUnformatted(node);
        *array_push(leaves) = xformat("%s=%s\n", path, value);
    }
    size_t index = 0;
    for (const cJSON *child = node->child; child; child = child->next) {
        _cleanup_free_ char *below = child->string ? xformat("%s.%s", path, child->string)
                                                   : xformat("%s[%zu]", path, index++);
        flatten(child, below, leaves);
    }
}

/* Compares two strings. It also serves for struct saved_alert, whose first member is a string. */
static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct saved_alert save_alert(const cJSON *record)
{
    _cleanup_(strings_free) struct strings leaves = {0};
    flatten(record, "", &leaves);
    if (leaves.count)
        qsort(leaves.items, leaves.count, sizeof(*leaves.items), by_text);
    struct buffer form = {0};
    array_each(leaf, &leaves)
        buffer_add_text(&form, *leaf);
    return (struct saved_alert){
        .form = buffer_take(&form),
        .label =
            xformat("%s %s: %s", json_get_text(json_get(record, "credtrace"), "severity") ?: "",
                    json_get_text(json_get(record, "rule"), "id") ?: "",
                    json_get_text(record, "message") ?: ""),
    };
}

static int add_line(struct expected *alerts, const char *line, const char *path, size_t number)
{
    if (!line[strspn(line, " \t\r")])
        return 0;
    _cleanup_(json_free) cJSON *record = NULL;
    struct json_error error;
    if (json_parse(&record, line, strlen(line), &error))
        return log_error(EBADMSG, "%s:%zu:%zu: %s", path, number, error.place.column, error.cause);
    const char *kind = json_get_text(json_get(record, "event"), "kind");
    if (!kind)
        return log_error(EBADMSG, "%s:%zu: not a record that --json wrote", path, number);
    if (text_equal(kind, "alert"))
        *array_push(alerts) = save_alert(record);
    return 0;
}

int expected_new(struct expected **out, const char *path)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_file(&text, path, FILE_MAX);
    if (err)
        return log_errno(err, "cannot read %s", path);
    if (strlen(buffer_text(&text)) != text.len)
        return log_error(EBADMSG, "%s is not the UTF-8 text that --json writes", path);

    _cleanup_(expected_free) struct expected *alerts = xalloc(sizeof(*alerts));
    size_t number = 0;
    for (char *rest = text.data; rest && !err;)
        err = add_line(alerts, strsep(&rest, "\n"), path, ++number);
    if (alerts->count)
        qsort(alerts->items, alerts->count, sizeof(*alerts->items), by_text);
    if (!err)
        *out = take_ptr(alerts);
    return err;
}

void expected_free(struct expected **expected)
{
    struct expected *alerts = take_ptr(*expected);
    if (!alerts)
        return;
    array_each(alert, alerts) {
        free(alert->form);
        free(alert->label);
    }
    array_free(alerts);
    free(alerts);
}

static int order_at(const struct expected *a, size_t i, const struct expected *b, size_t j)
{
    if (i == a->count || j == b->count)
        return i == a->count ? 1 : -1;
    return by_text(&a->items[i], &b->items[j]);
}

int expected_compare(const struct expected *expected, const char *path)
{
    _cleanup_(expected_free) struct expected *actual = NULL;
    int err = expected_new(&actual, path);
    if (!actual)
        return err;

    int differences = 0;
    for (size_t i = 0, j = 0; i < expected->count || j < actual->count;) {
        int order = order_at(expected, i, actual, j);
        if (order && differences++ < DIFFERENCES_SHOWN)
            log_note("%s: %s", order < 0 ? "missing" : "unexpected",
                     order < 0 ? expected->items[i].label : actual->items[j].label);
        i += order <= 0;
        j += order >= 0;
    }
    return differences;
}
