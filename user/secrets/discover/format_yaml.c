/* YAML, and the kubeconfig, which may also be JSON. */
#include <yaml.h>

#include "base/table.h"
#include "secrets/discover/formats.h"

static struct slice scalar_of(const yaml_event_t *event)
{
    if (event->type != YAML_SCALAR_EVENT)
        return slice_of("");
    return (struct slice){(const char *)event->data.scalar.value, event->data.scalar.length};
}

static void wipe_event(yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        explicit_bzero(event->data.scalar.value, event->data.scalar.length);
    yaml_event_delete(event);
}

static void wipe_parser(yaml_parser_t *parser)
{
    explicit_bzero(parser->buffer.start, parser->buffer.end - parser->buffer.start);
    explicit_bzero(parser->raw_buffer.start, parser->raw_buffer.end - parser->raw_buffer.start);
    yaml_parser_delete(parser);
}

/* Reads up to the end of a mapping, a sequence or the stream. Aliases are not expanded. */
static bool read_members(yaml_parser_t *parser, cJSON *parent, bool keyed, size_t depth)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    for (bool at_key = keyed; depth < JSON_MAX_DEPTH;) {
        _cleanup_(wipe_event) yaml_event_t event = {0};
        if (!yaml_parser_parse(parser, &event))
            return false;

        switch (event.type) {
        case YAML_STREAM_END_EVENT:
        case YAML_MAPPING_END_EVENT:
        case YAML_SEQUENCE_END_EVENT:
            return true;
        case YAML_MAPPING_START_EVENT:
        case YAML_SEQUENCE_START_EVENT:
            if (!read_members(parser, tree_add_object(parent, slice_of_buffer(&key)),
                              event.type == YAML_MAPPING_START_EVENT, depth + 1))
                return false;
            break;
        case YAML_SCALAR_EVENT:
        case YAML_ALIAS_EVENT:
            if (at_key)
                buffer_add(&key, scalar_of(&event).data, scalar_of(&event).len);
            else
                tree_add_text(parent, slice_of_buffer(&key), scalar_of(&event));
            break;
        default:
            continue;
        }
        if (!at_key)
            buffer_truncate(&key, 0);
        at_key = keyed && !at_key;
    }
    return false;
}

/* libyaml's problems are constants. One with the encoding has an offset, and no line. */
static struct flaw flaw_of(const yaml_parser_t *parser, struct slice text)
{
    if (!parser->problem)
        return (struct flaw){parser->mark.line + 1, "nested too deeply"};
    if (parser->error != YAML_READER_ERROR)
        return (struct flaw){parser->problem_mark.line + 1, parser->problem};
    struct flaw flaw = {0};
    flaw_note(&flaw, text.data, text.data + MIN(parser->problem_offset, text.len), parser->problem);
    return flaw;
}

struct flaw parse_yaml(struct slice text, cJSON *root)
{
    _cleanup_(wipe_parser) yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        abort();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.len);
    if (!read_members(&parser, root, false, 0))
        return flaw_of(&parser, text);
    /* Any text is YAML for one string, but a configuration is a mapping. */
    bool is_string = cJSON_IsString(root->child) && *root->child->valuestring;
    return (struct flaw){1, is_string ? "expected keys and values" : NULL};
}

/* From the "name" of each item of a list to one of the item's members. */
static struct table *index_by_name(const cJSON *list, const char *member)
{
    struct table *table = table_new(SIZE_MAX, NULL);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        const char *name = json_get_text(item, "name");
        if (name)
            table_put(table, TEXT_KEY(name), json_get(item, member));
    }
    return table;
}

static cJSON *find_named(const struct table *table, const char *name)
{
    return name ? table_peek(table, TEXT_KEY(name)) : NULL;
}

/* Copies each cluster's server into the users that a context joins it with. */
static void link_servers(const cJSON *config)
{
    _cleanup_(table_free) struct table *users = index_by_name(json_get(config, "users"), "user");
    _cleanup_(table_free) struct table *clusters =
        index_by_name(json_get(config, "clusters"), "cluster");
    const cJSON *contexts = json_get(config, "contexts");

    for (const cJSON *item = contexts ? contexts->child : NULL; item; item = item->next) {
        const cJSON *context = json_get(item, "context");
        tree_add_host(
            find_named(users, json_get_text(context, "user")),
            json_get_text(find_named(clusters, json_get_text(context, "cluster")), "server"));
    }
    if (table_count(clusters) == 1 && !(contexts && contexts->child)) {
        const char *server = json_get_text(table_value(table_first(clusters)), "server");
        table_each(user, users)
            tree_add_host(table_value(user), server);
    }
}

struct flaw parse_kubeconfig(struct slice text, cJSON *root)
{
    struct flaw flaw = parse_yaml(text, root);
    link_servers(root->child);
    return flaw;
}
