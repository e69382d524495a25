#include "broker/net/hosts_file.h"

#include "base/slice.h"
#include "base/text.h"

/* Lists that block advertisers have a few megabytes. */
#define HOSTS_FILE_MAX ((size_t)16 << 20)
#define BLANKS " \t\r"

void address_list_add(struct address_list *list, const struct address *address)
{
    for (size_t i = 0; i < list->count; i++) {
        if (address_equal(&list->items[i], address))
            return;
    }
    if (list->count < ARRAY_SIZE(list->items))
        list->items[list->count++] = *address;
}

static struct slice take_word(struct slice *line)
{
    slice_take(line, slice_span(*line, BLANKS));
    return slice_take(line, slice_span_not(*line, BLANKS));
}

static void search_line(struct slice line, const char *name, struct address_list *found)
{
    line = slice_cut(&line, '#');
    struct slice first = take_word(&line);
    _cleanup_free_ char *address_text = xmemdup(first.data, first.len);
    struct address address;
    if (!address_parse(&address, address_text))
        return;
    while (line.len) {
        if (slice_is(take_word(&line), name))
            address_list_add(found, &address);
    }
}

void hosts_text_find(const char *text, const char *name, struct address_list *found)
{
    for (const char *hit; *name && (hit = strstr(text, name));) {
        const char *before = memrchr(text, '\n', hit - text), *end = strchrnul(hit, '\n');
        search_line(slice_between(before ? before + 1 : text, end), name, found);
        text = end;
    }
}

bool hosts_file_find(const char *name, struct address_list *found)
{
    static char *text;
    if (!text) {
        struct buffer file = {0};
        buffer_read_file(&file, HOSTS_FILE, HOSTS_FILE_MAX);
        text_to_lower(file.data, file.len);
        text = buffer_take(&file);
    }
    hosts_text_find(text, name, found);
    return found->count;
}
