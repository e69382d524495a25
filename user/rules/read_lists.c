/* Reads the "lists" of a rule file, and refuses an entry that nothing could ever match. */
#include "base/slice.h"
#include "base/text.h"
#include "rules/keys.h"

/* Returns NULL, or what is wrong with the entry. */
static const char *entry_problem(enum list_type type, const char *entry)
{
    struct slice name;
    size_t min, max;
    if (type == LIST_OF_WORDS && !slice_has_only(slice_of(entry), LETTERS))
        return "names are compared word by word, so an entry has only letters";
    if (type == LIST_OF_KEYS && strchr("_- ", *entry))
        return "keys are compared without '_', '-' and spaces, so an entry cannot start with one";
    if (type == LIST_OF_PATHS && *entry != '/')
        return "expected a pattern for an absolute path, such as \"/opt/**\"";
    if (type == LIST_OF_SIZED_NAMES && !sized_name_parse(entry, &name, &min, &max))
        return "expected a name and its value's length, as in \"x-id:32\" or \"x-id:16-32\"";
    /* An exact entry may quote a pattern of another list, as "python* -c" does. */
    if ((type == LIST_OF_NAMES || type == LIST_OF_KEYS || type == LIST_OF_PREFIXES) &&
        strpbrk(entry, "*?"))
        return "this list takes no patterns, so an entry has no '*' or '?'";
    return NULL;
}

static int read_port(struct parser *parser, const cJSON *node, struct rule_list *list)
{
    uint64_t port;
    if (!json_whole_number(node, UINT16_MAX, &port) || !port)
        return parser_error(parser, node, "expected a port: a number from 1 to %d", UINT16_MAX);
    *array_push(&list->ports) = port;
    return 0;
}

static int read_entry(struct parser *parser, const cJSON *node, void *target)
{
    struct rule_list *list = target;
    enum list_type type = list_definitions[list - parser->rules->lists].type;
    if (list->texts.count + list->ports.count == LIST_MAX_ENTRIES)
        return parser_error(parser, node, "a list has at most %d entries, with the built-in ones",
                            LIST_MAX_ENTRIES);
    if (type == LIST_OF_PORTS)
        return read_port(parser, node, list);

    /* A test loads each built-in file as a user's, so a normal start need not check them. */
    int err = read_text(parser, node, array_push(&list->texts));
    const char *problem = err || parser->builtin ? NULL : entry_problem(type, node->valuestring);
    return problem ? parser_error(parser, node, "%s", problem) : err;
}

static int read_list(struct parser *parser, const cJSON *node)
{
    for (enum list_id id = 0; id < LISTS; id++) {
        if (text_equal(node->string, list_definitions[id].name))
            return read_each(parser, node, read_entry, &parser->rules->lists[id]);
    }

    _cleanup_(strings_free) struct strings choices = {0};
    for (enum list_id id = 0; id < LISTS; id++)
        strings_add(&choices, list_definitions[id].name);
    return parser_unknown(parser, node, "list", node->string, &choices);
}

int read_lists(struct parser *parser, const cJSON *node, _unused_ void *target)
{
    if (!cJSON_IsObject(node))
        return parser_expected(parser, node, "an object");

    int err = 0;
    for (const cJSON *list = node->child; list && !err; list = list->next)
        err = read_list(parser, list);
    return err;
}
