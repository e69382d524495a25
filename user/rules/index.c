#include "rules/index.h"

#include <ctype.h>

#include "base/glob.h"
#include "rules/tokens.h"

#define MAX_VARIABLE_NAME 256

struct rules_index *index_new(void)
{
    struct rules_index *index = xalloc(sizeof(*index));
    /* The limit on the size of rule files bounds these. */
    index->kinds = table_new(SIZE_MAX, free);
    index->rules = table_new(SIZE_MAX, free);
    index->groups = table_new(SIZE_MAX, free);
    index->examples = table_new(SIZE_MAX, NULL);
    return index;
}

static void clear_catalogue(struct rules_index *index)
{
    table_free(&index->user_variables);
    table_free(&index->builtin_variables);
    array_free(&index->variable_patterns);
    array_free(&index->files);
    token_index_free(&index->tokens);
}

void index_free(struct rules_index **index)
{
    clear_catalogue(*index);
    table_free(&(*index)->kinds);
    table_free(&(*index)->rules);
    table_free(&(*index)->groups);
    table_free(&(*index)->examples);
    free_pointer(index);
}

size_t index_place(struct table *table, const char *name, size_t next)
{
    const size_t *position = table_peek(table, TEXT_KEY(name));
    if (position)
        return *position;
    table_put(table, TEXT_KEY(name), xmemdup(&next, sizeof(next)));
    return next;
}

static size_t upper_case(char out[MAX_VARIABLE_NAME], const char *name)
{
    size_t len = 0;
    for (; name[len] && len < MAX_VARIABLE_NAME; len++)
        out[len] = (char)toupper((unsigned char)name[len]);
    return len;
}

static char plain_letter(char c)
{
    return (char)(strchr("*?/", c) ? 0 : toupper((unsigned char)c));
}

static bool letter_fits(char wanted, char c)
{
    return !wanted || wanted == c;
}

static void add_variable(struct rules_index *index, struct credential_kind *kind, const char *name)
{
    if (strpbrk(name, "*?")) {
        size_t len = strlen(name);
        *array_push(&index->variable_patterns) = (struct variable_pattern){
            name, kind, len, plain_letter(*name), plain_letter(name[len - 1])};
        return;
    }
    char key[MAX_VARIABLE_NAME];
    size_t len = upper_case(key, name);
    struct table *variables = kind->builtin ? index->builtin_variables : index->user_variables;
    if (!table_peek(variables, key, len))
        table_put(variables, key, len, kind);
}

static void add_kind(struct rules_index *index, struct credential_kind *kind)
{
    array_each(name, &kind->env)
        add_variable(index, kind, *name);
    array_each(file, &kind->files) {
        if (file->path && *file->path)
            *array_push(&index->files) =
                (struct file_entry){file, kind, plain_letter(file->path[strlen(file->path) - 1])};
    }
}

void index_build(struct rules *rules)
{
    clear_catalogue(rules->index);
    rules->index->user_variables = table_new(SIZE_MAX, NULL);
    rules->index->builtin_variables = table_new(SIZE_MAX, NULL);
    /* Backwards, so that the user's kinds win over the built-in ones. */
    for (size_t i = rules->credentials.count; i--;)
        add_kind(rules->index, &rules->credentials.items[i]);
    rules->index->tokens = token_index_new(rules);
}

void kind_list_places(const struct credential_kind *kind, struct strings *places)
{
    strings_merge(places, &kind->places);
    if (!kind->places.count)
        strings_add_once(places, USUAL_PLACES);
}

const struct credential_kind *rules_kind(const struct rules *rules, const char *kind)
{
    const size_t *position = kind ? table_peek(rules->index->kinds, TEXT_KEY(kind)) : NULL;
    return position ? &rules->credentials.items[*position] : NULL;
}

const struct hosts *rules_group(const struct rules *rules, const char *name)
{
    static const struct hosts empty;
    const size_t *position = table_peek(rules->index->groups, TEXT_KEY(name));
    return position ? &rules->groups.items[*position].hosts : &empty;
}

static const struct credential_kind *find_variable(const struct rules_index *index,
                                                   const char *name, bool with_users)
{
    char key[MAX_VARIABLE_NAME];
    size_t len = upper_case(key, name);
    if (!len || name[len])
        return NULL;

    const struct credential_kind *kind =
        with_users ? table_peek(index->user_variables, key, len) : NULL;
    kind = kind ?: table_peek(index->builtin_variables, key, len);
    if (kind)
        return kind;

    const struct variable_pattern *best = NULL;
    array_each(entry, &index->variable_patterns) {
        if ((!best || entry->len > best->len) && letter_fits(entry->first, key[0]) &&
            letter_fits(entry->last, key[len - 1]) && (with_users || entry->kind->builtin) &&
            glob_text(entry->pattern, name))
            best = entry;
    }
    return best ? best->kind : NULL;
}

const struct credential_kind *rules_variable(const struct rules *rules, const char *name)
{
    return find_variable(rules->index, name, true);
}

const struct credential_kind *rules_builtin_variable(const struct rules *rules, const char *name)
{
    return find_variable(rules->index, name, false);
}

bool credential_file_excepts(const struct credential_file *file, const char *path)
{
    array_each(pattern, &file->except) {
        if (glob_path(*pattern, path))
            return true;
    }
    return false;
}

const struct credential_file *rules_file(const struct rules *rules, const char *path,
                                         const struct credential_kind **kind)
{
    const struct file_entry *best = NULL;
    char last = plain_letter(path[*path ? strlen(path) - 1 : 0]);
    array_each(entry, &rules->index->files) {
        if (letter_fits(entry->last, last) && glob_path(entry->file->path, path) &&
            !credential_file_excepts(entry->file, path) &&
            (!best || strlen(entry->file->path) > strlen(best->file->path)))
            best = entry;
    }
    if (kind)
        *kind = best ? best->kind : NULL;
    return best ? best->file : NULL;
}
