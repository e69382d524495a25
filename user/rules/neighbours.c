#include "rules/neighbours.h"

#include <strings.h>

#include "base/glob.h"
#include "base/text.h"

bool neighbour_stem(const char *pattern, const char *name, char **stem)
{
    *stem = NULL;
    if (!glob_text(pattern, name))
        return false;
    size_t start = strcspn(pattern, "*");
    if (!pattern[start])
        return true;

    for (size_t end = start + 1, len = strlen(name); end <= len; end++) {
        if (glob_text(pattern + start + 1, name + end)) {
            *stem = xmemdup(name + start, end - start);
            return true;
        }
    }
    return false;
}

static bool fits_with_stem(const char *pattern, const char *stem, const char *name)
{
    size_t start = strcspn(pattern, "*");
    if (!stem || !pattern[start])
        return glob_text(pattern, name);
    size_t len = strlen(stem);
    return !strncasecmp(pattern, name, start) && !strncasecmp(stem, name + start, len) &&
           glob_text(pattern + start + 1, name + start + len);
}

bool neighbour_names_host(const struct neighbour *neighbour, const char *stem, const char *setting)
{
    array_each(pattern, &neighbour->hosts) {
        if (fits_with_stem(*pattern, stem, setting))
            return true;
    }
    return false;
}

static const struct replacement *longest_replacement(const struct neighbour *neighbour,
                                                     const char *text)
{
    const struct replacement *best = NULL;
    array_each(replacement, &neighbour->spelling) {
        if (text_starts_with(text, replacement->from) &&
            (!best || strlen(replacement->from) > strlen(best->from)))
            best = replacement;
    }
    return best;
}

char *neighbour_spell_host(const struct neighbour *neighbour, const char *stem)
{
    _cleanup_(buffer_free) struct buffer host = {0};
    while (*stem) {
        const struct replacement *replacement = longest_replacement(neighbour, stem);
        if (replacement)
            buffer_add_text(&host, replacement->to);
        else
            buffer_add_char(&host, *stem);
        stem += replacement ? strlen(replacement->from) : 1;
    }
    return xstrdup(buffer_text(&host));
}

const char *folder_variable_rest(const struct folder_variable *moved, const char *path)
{
    size_t len = strlen(moved->folder);
    return path && text_starts_with(path, moved->folder) && path[len] == '/' ? path + len + 1
                                                                             : NULL;
}

static void neighbour_free(struct neighbour *neighbour)
{
    strings_free(&neighbour->secrets);
    strings_free(&neighbour->hosts);
    strings_free(&neighbour->schemes);
    strings_free(&neighbour->domains);
    array_each(replacement, &neighbour->spelling) {
        free(replacement->from);
        free(replacement->to);
    }
    array_free(&neighbour->spelling);
}

void neighbourhood_free(struct neighbourhood *neighbourhood)
{
    array_each(neighbour, &neighbourhood->neighbours)
        neighbour_free(neighbour);
    array_each(file, &neighbourhood->config_files) {
        free(file->path);
        free(file->prefix);
    }
    array_each(moved, &neighbourhood->folders) {
        free(moved->variable);
        free(moved->folder);
    }
    array_free(&neighbourhood->neighbours);
    array_free(&neighbourhood->config_files);
    array_free(&neighbourhood->folders);
}
