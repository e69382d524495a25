#include "facts/retained.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/table.h"
#include "facts/codec.h"

/* A process keeps its fork and its latest exec, then its first reads. */
#define PROCESS_SLOTS 10
#define LINE_OVERHEAD 128

struct kept_line {
    uint64_t number;
    char *text;
    size_t len;
};

/* The lines that describe one sandbox, process or name. They are dropped together. */
struct line_group {
    ARRAY(struct kept_line) lines;
    struct retained_facts *retained;
};

struct retained_facts {
    size_t size, used;
    uint64_t facts, time;
    struct line_group watch; /* the start and the rules */
    struct table *sandboxes; /* by id: each with its credentials */
    struct table *recent;    /* processes and names */
};

static void set_line(struct line_group *group, size_t slot, const char *text, size_t len)
{
    struct retained_facts *retained = group->retained;
    while (group->lines.count <= slot)
        array_push(&group->lines);

    struct kept_line *line = &group->lines.items[slot];
    retained->used -= line->text ? line->len + LINE_OVERHEAD : 0;
    retained->used += text ? len + LINE_OVERHEAD : 0;
    free(line->text);
    *line = (struct kept_line){retained->facts, text ? xmemdup(text, len) : NULL, len};
}

static void group_clear(struct line_group *group)
{
    for (size_t slot = 0; slot < group->lines.count; slot++)
        set_line(group, slot, NULL, 0);
    array_free(&group->lines);
}

static void group_free(void *group)
{
    group_clear(group);
    free(group);
}

static struct line_group *group_of(struct retained_facts *retained, struct table *table,
                                   const void *key, size_t len)
{
    struct line_group *group = table_get(table, key, len);
    if (group)
        return group;
    group = xalloc(sizeof(*group));
    group->retained = retained;
    return table_put(table, key, len, group);
}

struct retained_facts *retained_new(size_t size)
{
    struct retained_facts *retained = xalloc(sizeof(*retained));
    retained->size = size;
    retained->watch.retained = retained;
    retained->sandboxes = table_new(size / LINE_OVERHEAD + 1, group_free);
    retained->recent = table_new(size / LINE_OVERHEAD + 1, group_free);
    return retained;
}

static void add_to_process(struct retained_facts *retained, const struct fact *fact,
                           const char *line, size_t len)
{
    struct line_group *process = group_of(retained, retained->recent, KEY(fact->process));
    size_t slot = fact->type == FACT_READ ? MAX(process->lines.count, 2) : fact->type == FACT_EXEC;
    if (slot < PROCESS_SLOTS)
        set_line(process, slot, line, len);
}

static void add_to_sandbox(struct retained_facts *retained, const struct fact *fact,
                           const char *line, size_t len)
{
    const char *id = fact->sandbox ?: "";
    if (fact->type == FACT_SANDBOX_END) {
        table_remove(retained->sandboxes, TEXT_KEY(id));
    } else if (fact->type == FACT_NAME) {
        char address[ADDRESS_TEXT_MAX];
        _cleanup_free_ char *key =
            xformat("%s %s %s", address_format(&fact->name.address, address), fact->name.name, id);
        set_line(group_of(retained, retained->recent, TEXT_KEY(key)), 0, line, len);
    } else {
        struct line_group *sandbox = group_of(retained, retained->sandboxes, TEXT_KEY(id));
        set_line(sandbox, sandbox->lines.count, line, len);
    }
}

void retained_add(struct retained_facts *retained, const struct fact *fact, const char *line,
                  size_t len)
{
    retained->facts++;
    retained->time = fact->time;
    switch (fact->type) {
    case FACT_START:
    case FACT_RULES:
        set_line(&retained->watch, fact->type == FACT_RULES, line, len);
        break;
    case FACT_SANDBOX:
    case FACT_SANDBOX_END:
    case FACT_CONTAINER:
    case FACT_CREDENTIAL:
    case FACT_NAME:
        add_to_sandbox(retained, fact, line, len);
        break;
    case FACT_FORK:
    case FACT_EXEC:
    case FACT_READ:
        add_to_process(retained, fact, line, len);
        break;
    case FACT_EXIT:
        table_remove(retained->recent, KEY(fact->process));
        break;
    default:
        table_get(retained->recent, KEY(fact->process));
    }

    while (retained->used > retained->size) {
        struct table *table =
            table_count(retained->recent) ? retained->recent : retained->sandboxes;
        if (!table_count(table))
            break;
        table_remove_entry(table, table_first(table));
    }
}

static void gather(struct line_group *all, const struct line_group *group)
{
    array_each(line, &group->lines)
        if (line->text)
            *array_push(&all->lines) = *line;
}

static int by_number(const void *a, const void *b)
{
    const struct kept_line *first = a, *second = b;
    return (first->number > second->number) - (first->number < second->number);
}

void retained_write(const struct retained_facts *retained, struct buffer *out)
{
    struct line_group all = {0};
    gather(&all, &retained->watch);
    table_each(entry, retained->sandboxes)
        gather(&all, table_value(entry));
    table_each(entry, retained->recent)
        gather(&all, table_value(entry));
    if (all.lines.count)
        qsort(all.lines.items, all.lines.count, sizeof(*all.lines.items), by_number);
    array_each(line, &all.lines)
        buffer_add(out, line->text, line->len);

    if (retained->facts > all.lines.count) {
        _cleanup_free_ char *detail = xformat("%" PRIu64 " older facts are no longer in this trace",
                                              retained->facts - all.lines.count);
        struct fact gap = {FACT_GAP, retained->time, .gap = {"trace_rolled", detail, 0}};
        fact_encode(&(struct json_writer){.out = out}, NULL, &gap);
        buffer_add_char(out, '\n');
    }
    array_free(&all.lines);
}

void retained_free(struct retained_facts **retained)
{
    struct retained_facts *taken = take_ptr(*retained);
    if (!taken)
        return;
    group_clear(&taken->watch);
    table_free(&taken->sandboxes);
    table_free(&taken->recent);
    free(taken);
}
