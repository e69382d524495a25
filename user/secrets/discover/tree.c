/* Builds the tree of a parsed file, and walks it for secrets. */
#include "base/glob.h"
#include "base/text.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/names.h"

struct tree_walk {
    const struct strings *keys;
    bool flat; /* the members are separate variables, so a host among them is no home */
};

static cJSON *attach(cJSON *parent, struct slice key, cJSON *node)
{
    _cleanup_(buffer_free) struct buffer name = {0};
    buffer_add(&name, key.data, key.len);
    if (!cJSON_AddItemToObject(parent, buffer_text(&name), node))
        abort();
    return node;
}

static cJSON *new_text(cJSON *create(const char *), struct slice value)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add(&text, value.data, value.len);
    return create(buffer_text(&text));
}

cJSON *tree_add_text(cJSON *parent, struct slice key, struct slice value)
{
    return attach(parent, key, new_text(cJSON_CreateString, value));
}

static bool has_text(const cJSON *node, struct slice text)
{
    return strlen(node->valuestring) == text.len && slice_starts(text, node->valuestring);
}

/* A string's alternatives are stored as its children. */
void tree_add_alternative(cJSON *member, struct slice value)
{
    bool is_known = has_text(member, value);
    for (const cJSON *alternative = member->child; alternative; alternative = alternative->next)
        is_known |= has_text(alternative, value);
    if (!is_known)
        tree_add_text(member, slice_of(""), value);
}

cJSON *tree_add_object(cJSON *parent, struct slice key)
{
    return attach(parent, key, cJSON_CreateObject());
}

void tree_add_host(cJSON *object, const char *host)
{
    if (cJSON_IsObject(object) && host && strnlen(host, MAX_HOST_TEXT) < MAX_HOST_TEXT)
        tree_add_text(object, slice_of("host"), slice_of(host));
}

void tree_add_unkeyed(cJSON *parent, struct slice text)
{
    if (text.len)
        attach(parent, slice_of(""), new_text(cJSON_CreateRaw, text));
}

static bool is_listed(const struct strings *keys, const char *key)
{
    array_each(pattern, keys) {
        if (*key && glob_text(*pattern, key))
            return true;
    }
    return false;
}

/*
 * The name by which a string is classified. In {"name": N, "value": V} or ["--option", V] that is
 * not the string's own key.
 */
static const char *name_of(const struct rules *rules, const cJSON *object, const cJSON *member,
                           const cJSON *previous, const char *title)
{
    const char *key = member->string ?: "";
    if (name_is_any(key, "value|default"))
        return title;
    if (*key && !lists_tokens_by_host(rules, object))
        return key;
    const char *option = cJSON_GetStringValue(previous); /* as in ["--api-key", "VALUE"] */
    if (!*key && option && text_starts_with(option, "--") && !strchr(option, '='))
        return option + 2;
    return object->string ?: "";
}

static void search_string(struct search *search, const char *name, const cJSON *member, bool listed)
{
    struct slice value = slice_trim(slice_of(member->valuestring));
    if (search_named(search, name, value, listed) && is_scannable(value))
        search->alternative_of = value;
    for (const cJSON *alternative = member->child; alternative; alternative = alternative->next)
        search_named(search, name, slice_of(alternative->valuestring), listed);
}

/* Whether the key, or Kubernetes's "kind: Secret", says that a member is full of secrets. */
static bool holds_secrets(const struct rules *rules, const char *key, const char *kind)
{
    struct name_class name = classify_name(rules, key);
    return (name.meaning >= NAME_SECRET && name.is_last) ||
           (text_equal(kind, "Secret") && name_is_any(key, "data|stringdata"));
}

static void search_object(const struct search *outer, const cJSON *object, struct tree_walk walk)
{
    struct search search = *outer;
    search.siblings = object;
    if (scan_web_key(&search, object))
        return;
    const char *login_host = walk.flat ? NULL : add_homes_beside(&search, object);
    const char *kind = json_get_text(object, "kind");
    const char *title = json_get_text(object, "name") ?: object->string ?: "";
    bool sensitive = cJSON_IsTrue(json_get(object, "sensitive")); /* an output of Terraform */

    const cJSON *previous = NULL;
    for (const cJSON *member = object->child; member; previous = member, member = member->next) {
        const char *key = member->string ?: "";
        struct search inner = search;
        if (!walk.flat || !cJSON_IsString(member))
            add_homes_of_member(&inner, object, member, login_host);
        if (cJSON_IsRaw(member)) {
            search_text(&inner, slice_of(member->valuestring));
        } else if (cJSON_IsString(member)) {
            search_string(&inner, name_of(search.rules, object, member, previous, title), member,
                          is_listed(walk.keys, key) || (sensitive && !strcmp(key, "value")));
        } else if (member->child) {
            bool is_environment = name_is_any(key, "env|environment");
            inner.home_count = is_environment ? 0 : inner.home_count;
            /*
             * A program's cache of its server's answers is full of random ids, so values there need
             * a secret's name.
             */
            inner.among_secrets = holds_secrets(search.rules, key, kind) ||
                                  (inner.among_secrets && !glob_text("*cache*", key));
            search_object(&inner, member, (struct tree_walk){walk.keys, is_environment});
        }
    }
}

bool holds_variables(enum file_format format)
{
    return format == FORMAT_DOTENV || format == FORMAT_SHELL;
}

void tree_search(const struct search *search, const cJSON *root, const struct strings *keys,
                 enum file_format format)
{
    /* Outside its blocks, an HCL file is a list of Terraform's variables. */
    search_object(search, root,
                  (struct tree_walk){keys, holds_variables(format) || format == FORMAT_HCL});
}
