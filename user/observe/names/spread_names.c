#include "observe/names/spread_names.h"

#include "base/text.h"
#include "protocols/dns.h"

#define DOMAINS_MAX 1024
#define CHAIN_MAX 256

struct spread_names {
    struct table *domains; /* of struct label_chain */
};

/* The questions under one domain. */
struct label_chain {
    struct buffer last; /* the latest name */
    struct buffer labels;
    bool leaks;
};

static void free_chain(void *value)
{
    struct label_chain *chain = value;
    buffer_free(&chain->labels);
    buffer_free(&chain->last);
    free(chain);
}

struct spread_names *spread_names_new(void)
{
    struct spread_names *names = xalloc(sizeof(*names));
    names->domains = table_new(DOMAINS_MAX, free_chain);
    return names;
}

void spread_names_free(struct spread_names **names)
{
    struct spread_names *taken = take_ptr(*names);
    if (!taken)
        return;
    table_free(&taken->domains);
    free(taken);
}

const char *last_two_labels(const char *name)
{
    const char *dot = strrchr(name, '.');
    dot = dot ? memrchr(name, '.', dot - name) : NULL;
    return dot ? dot + 1 : name;
}

void add_own_label(struct buffer *labels, const char *name, const char *other)
{
    const char *best = name;
    size_t best_len = 0;
    for (size_t len; *name; name += len + (name[len] == '.')) {
        len = strcspn(name, ".");
        if (len > best_len && !memmem(other, strlen(other), name, len)) {
            best = name;
            best_len = len;
        }
    }
    buffer_add(labels, best, best_len);
}

bool spread_names_search(struct spread_names *names, struct sighting_search *search,
                         const char *name)
{
    struct table *chains = names->domains;
    const char *domain = last_two_labels(name);
    uint64_t key[] = {search->actor->sandbox->serial, keyed_hash(domain, strlen(domain))};
    struct label_chain *chain =
        table_get(chains, KEY(key)) ?: table_put(chains, KEY(key), xalloc(sizeof(*chain)));
    struct buffer *labels = &chain->labels;

    const char *last = buffer_text(&chain->last);
    if (*last && !text_equal(last, name)) {
        if (!labels->len)
            add_own_label(labels, last, name);
        buffer_drop_front(labels, labels->len - MIN(labels->len, CHAIN_MAX));
        struct http_part part = {.place = PLACE_RAW, .context = labels->len};
        add_own_label(labels, name, last);
        part.data = buffer_text(labels);
        part.len = labels->len;
        if (!search->found.count) {
            sightings_find(search, &part, MATCH_NAME);
            chain->leaks |= search->found.count > 0;
        }
    }
    buffer_truncate(&chain->last, 0);
    buffer_add(&chain->last, name, strnlen(name, DNS_NAME_SIZE - 1));
    return chain->leaks;
}
