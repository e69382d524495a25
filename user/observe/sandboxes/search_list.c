#include "observe/sandboxes/search_list.h"

#include <ctype.h>
#include <strings.h>

#include "base/host.h"
#include "base/text.h"

#define NDOTS_MAX 15
#define MISSING_MAX 256
#define SPACE " \t\r\n"

void search_list_free(struct search_list *list)
{
    strings_free(&list->domains);
    table_free(&list->missing);
    list->ndots = 0;
}

static char *lower_case(const char *text, size_t len)
{
    char *copy = xmemdup(text, len);
    text_to_lower(copy, len);
    return copy;
}

/* Moves past the next word. It is empty for the root, which adds nothing, and NULL at the end. */
static char *next_domain(const char **text)
{
    const char *word = *text + strspn(*text, SPACE);
    size_t len = strcspn(word, SPACE);
    *text = word + len;
    if (!len)
        return NULL;
    size_t skip = *word == '.';
    return lower_case(word + skip, len - skip - (len > 1 && word[len - 1] == '.'));
}

static void add_domains(struct search_list *list, const char *text)
{
    for (char *domain; (domain = next_domain(&text)); free(domain)) {
        if (list->domains.count < SEARCH_DOMAINS_MAX && *domain && host_is_literal(domain))
            strings_add_once(&list->domains, domain);
    }
}

bool search_list_has_all(const struct search_list *list, const char *domains)
{
    bool has_all = true;
    for (char *domain; (domain = next_domain(&domains)); free(domain))
        has_all &= !*domain || strings_contain(&list->domains, domain);
    return has_all;
}

static unsigned ndots_in(const char *options, unsigned otherwise)
{
    for (const char *at = options; (at = strstr(at, "ndots:")); at++) {
        if (at == options || strchr(SPACE, at[-1]))
            otherwise = MIN(strtoul(at + strlen("ndots:"), NULL, 10), NDOTS_MAX);
    }
    return otherwise;
}

/* What follows a line's keyword, or NULL if it starts with another. */
static const char *after_keyword(const char *line, const char *keyword)
{
    size_t len = strlen(keyword);
    return !strncmp(line, keyword, len) && isblank((unsigned char)line[len]) ? line + len : NULL;
}

void search_list_read_file(struct search_list *list, const char *text, const char *hostname)
{
    _cleanup_free_ char *copy = xstrdup(text);
    const char *dot = strchr(hostname, '.'), *domains = dot ? dot + 1 : "";
    unsigned ndots = 1;
    /* Of the lines that name domains, the last one counts. */
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "#;")] = '\0';
        line += strspn(line, SPACE);
        domains = after_keyword(line, "search") ?: after_keyword(line, "domain") ?: domains;
        ndots = ndots_in(after_keyword(line, "options") ?: "", ndots);
    }
    add_domains(list, domains);
    list->ndots = MAX(list->ndots, ndots);
}

void search_list_read_variable(struct search_list *list, const char *variable)
{
    if (text_starts_with(variable, "LOCALDOMAIN="))
        add_domains(list, strchr(variable, '=') + 1);
    else if (text_starts_with(variable, "RES_OPTIONS="))
        list->ndots = MAX(list->ndots, ndots_in(strchr(variable, '=') + 1, 0));
}

size_t search_list_stem(const struct search_list *list, size_t index, const char *name, size_t len)
{
    const char *domain = list->domains.items[index];
    size_t tail = strlen(domain) + 1;
    bool is_under = len > tail && name[len - tail] == '.' &&
                    !strncasecmp(name + len - tail + 1, domain, tail - 1);
    return is_under ? len - tail : 0;
}

size_t search_list_shortest_stem(const struct search_list *list, const char *name, size_t len)
{
    size_t shortest = 0;
    for (size_t i = 0; i < list->domains.count; i++) {
        size_t stem = search_list_stem(list, i, name, len);
        if (stem && (!shortest || stem < shortest))
            shortest = stem;
    }
    return shortest;
}

/* A name may hold a secret, so only its hash is kept. */
static uint64_t hash_name(const char *name, size_t len)
{
    _cleanup_free_ char *lower = lower_case(name, len);
    uint64_t hash = keyed_hash(lower, len);
    explicit_bzero(lower, len);
    return hash;
}

void search_list_note_missing(struct search_list *list, const char *name, size_t len)
{
    if (!list->domains.count)
        return;
    uint64_t hash = hash_name(name, len);
    list->missing = list->missing ?: table_new(MISSING_MAX, NULL);
    table_put(list->missing, KEY(hash), list);
}

bool search_list_applies_to(const struct search_list *list, const char *name, size_t len)
{
    unsigned dots = 0;
    for (size_t i = 0; i < len; i++)
        dots += name[i] == '.';
    uint64_t hash = hash_name(name, len);
    return dots < list->ndots || (list->missing && table_peek(list->missing, KEY(hash)));
}
