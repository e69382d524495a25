/* As much of XML as Maven's settings use: elements, text, comments and CDATA. */
#include "base/table.h"
#include "secrets/discover/formats.h"

static void add_decoded(struct buffer *out, struct slice text)
{
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    static const char characters[] = "&<>\"'";
    while (text.len) {
        size_t i = 0;
        while (i < ARRAY_SIZE(entities) && !slice_skip(&text, entities[i]))
            i++;
        if (i < ARRAY_SIZE(entities)) {
            buffer_add_char(out, characters[i]);
        } else {
            buffer_add_char(out, *text.data);
            text = slice_from(text, 1);
        }
    }
}

/* Reads an element's content and its end tag. An element with only text becomes a string. */
static bool read_content(struct slice *text, cJSON *parent, struct slice name, size_t depth)
{
    _cleanup_(buffer_free) struct buffer content = {0};
    cJSON *element = NULL;
    while (text->len && depth < JSON_MAX_DEPTH) {
        add_decoded(&content, slice_cut(text, '<'));
        if (slice_skip(text, "!--")) {
            tree_add_unkeyed(parent, slice_cut_at(text, "-->"));
            continue;
        }
        if (slice_skip(text, "![CDATA[")) {
            struct slice data = slice_cut_at(text, "]]>");
            buffer_add(&content, data.data, data.len);
            continue;
        }

        struct slice tag = slice_cut(text, '>');
        if (slice_starts(tag, "/")) {
            if (!element)
                tree_add_text(parent, name, slice_of_buffer(&content));
            return depth > 0;
        }
        if (!tag.len || strchr("?!", *tag.data) || tag.data[tag.len - 1] == '/')
            continue;

        element = element ? element : tree_add_object(parent, name);
        tag.len = slice_span_not(tag, " \t\n");
        if (!read_content(text, element, tag, depth + 1))
            return false;
    }
    return depth == 0 && !slice_trim(slice_of_buffer(&content)).len;
}

typedef void id_visitor(cJSON *element, const char *id, struct table *urls);

static void each_with_id(cJSON *element, id_visitor *visit, struct table *urls)
{
    for (; element; element = element->next) {
        const char *id = json_get_text(element, "id");
        if (id)
            visit(element, id, urls);
        each_with_id(element->child, visit, urls);
    }
}

static void note_url(cJSON *element, const char *id, struct table *urls)
{
    if (json_get_text(element, "url"))
        table_put(urls, TEXT_KEY(id), json_get(element, "url"));
}

static void add_url_as_host(cJSON *element, const char *id, struct table *urls)
{
    tree_add_host(element, cJSON_GetStringValue(table_peek(urls, TEXT_KEY(id))));
}

struct flaw parse_xml(struct slice text, cJSON *root)
{
    const char *start = text.data;
    struct flaw flaw = {0};
    if (!read_content(&text, root, slice_of(""), 0))
        flaw_note(&flaw, start, text.data, "tags that do not pair up, or text outside them");

    /* A <server> has the password for the mirror or repository with the same <id>. */
    _cleanup_(table_free) struct table *urls = table_new(SIZE_MAX, NULL);
    each_with_id(root, note_url, urls);
    each_with_id(root, add_url_as_host, urls);
    return flaw;
}
