#include "secrets/discover/reference.h"

#include "secrets/discover/heuristics.h"

#define SCHEME_CHARS LOWER DIGITS "+-_"
#define PATH_CHARS LETTERS DIGITS "-_./#@:~ "
/*
 * After a scheme that is no known store, a path needs this many names. A shorter one may be
 * "user:password".
 */
#define NAMES_MIN 3

/* How many of a path's first components are names, and not random text. */
static size_t count_names(struct slice path)
{
    size_t count = 0;
    while (path.len) {
        struct slice component = {path.data, slice_span_not(path, "/#")};
        if (component.len && !is_words(component))
            break;
        count += component.len > 0;
        path = slice_from(path, component.len + 1);
    }
    return count;
}

static bool is_path_in_store(const struct rules *rules, struct slice value)
{
    struct slice scheme = {value.data, slice_span(value, SCHEME_CHARS)};
    struct slice path = slice_from(value, scheme.len);
    if (!scheme.len || !slice_skip(&path, ":") || !slice_has_only(path, PATH_CHARS))
        return false;
    if (!list_has(rules, LIST_SECRET_STORES, scheme))
        return !slice_starts(path, "//") && is_words(path) && count_names(path) >= NAMES_MIN;

    bool is_variable = slice_has_only(path, UPPER DIGITS "_") && is_words(path);
    return slice_starts(path, "//") || (slice_is(scheme, "env") && is_variable) ||
           (slice_has_any(path, "/#") && count_names(path));
}

/* Google's "projects/ID/secrets/NAME", and Vault's "MOUNT/data/NAME#FIELD". */
static bool is_resource_path(struct slice value)
{
    if (!slice_has_only(value, PATH_CHARS))
        return false;
    struct slice first = slice_cut(&value, '/'), second = slice_cut(&value, '/');
    if (slice_is(first, "projects"))
        return slice_is_any(slice_cut(&value, '/'), "secrets|locations");
    return is_words(first) && slice_is(second, "data") && count_names(value);
}

bool is_secret_reference(const struct rules *rules, struct slice value)
{
    if (list_has(rules, LIST_REFERENCE_PREFIXES, value))
        return true;
    /* The tool "vals", which Helmfile uses, writes "ref+STORE://PATH". */
    bool is_for_vals = slice_starts(value, "ref+") || slice_starts(value, "secretref+");
    return (is_for_vals && slice_find(value, "://")) || is_path_in_store(rules, value) ||
           is_resource_path(value);
}
