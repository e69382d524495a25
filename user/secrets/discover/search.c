#include "secrets/discover/search.h"

#include "base/text.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/jwt.h"
#include "secrets/matcher.h"

#define MAX_SIBLINGS 256
#define FILE_AROUND_MAX 8
#define MAX_KEY_ID 128
#define EXAMPLE_MAX 2048
#define MIN_NEIGHBOURS 4

void search_add_home(struct search *search, struct slice host)
{
    if (search->home_count < MAX_HOMES && host.len <= MAX_HOST_TEXT)
        search->homes[search->home_count++] = host;
}

/*
 * Adds only the "host" or "host:port" of the text. The rest may hold a password, and a wildcard
 * must not become a home.
 */
static void add_home(struct strings *homes, struct slice text, bool with_subdomains)
{
    _cleanup_(buffer_free) struct buffer url = {0};
    slice_skip(&text, "//");
    if (!slice_find(text, "://"))
        buffer_add_text(&url, "any://");
    buffer_add(&url, text.data, text.len);

    uint16_t port;
    _cleanup_free_ char *host = host_split(buffer_text(&url), &port);
    if (!host || !host_is_well_formed(host))
        return;

    _cleanup_(hosts_free) struct hosts valid = {0};
    _cleanup_free_ char *home = !port               ? xstrdup(host)
                                : strchr(host, ':') ? xformat("[%s]:%u", host, port)
                                                    : xformat("%s:%u", host, port);
    if (hosts_add(&valid, home))
        return;
    strings_add_once(homes, home);
    if (with_subdomains && valid.items[0].name && strchr(host, '.'))
        *array_push(homes) = xformat("*.%s", home);
}

static const char *key_id_beside(const cJSON *siblings, const struct credential_kind *kind)
{
    array_each(name, &kind->id_names) {
        const cJSON *member = siblings ? siblings->child : NULL;
        for (size_t i = 0; member && i < MAX_SIBLINGS; member = member->next, i++) {
            if (member->string && cJSON_IsString(member) && !strcasecmp(member->string, *name))
                return strlen(member->valuestring) <= MAX_KEY_ID ? member->valuestring : NULL;
        }
    }
    return NULL;
}

bool kind_names_no_issuer(const struct credential_kind *kind)
{
    return text_equal(kind->kind, "generic") || text_equal(kind->kind, "jwt") ||
           text_equal(kind->kind, "url-password") || text_equal(kind->kind, "private-key");
}

static const struct credential_kind *choose_kind(const struct credential_kind *owner,
                                                 const struct credential_kind *shaped)
{
    return owner && kind_names_no_issuer(shaped) && !kind_names_no_issuer(owner) ? owner : shaped;
}

/*
 * A password that is too short or common to scan for can still be seen when the value around it,
 * such as a connection string, is sent whole. So MATCH_LEN characters of that value, with the
 * password among them, are reported for scanning.
 */
static void report_with_neighbours(const struct search *search, struct finding *finding)
{
    struct slice around = search->around;
    if (!search->around_is_secret || around.len < MATCH_LEN)
        return;
    /*
     * The last occurrence is the password: a user or a database of the same name comes before it.
     */
    const char *last = NULL;
    for (const char *at = around.data;
         (at = memmem(at, slice_end(around) - at, finding->value, finding->len)); at++)
        last = at;
    if (!last)
        return;
    size_t end = MAX(last - around.data + MIN(finding->len, MATCH_LEN - MIN_NEIGHBOURS), MATCH_LEN);
    finding->value = finding->random = around.data + end - MATCH_LEN;
    finding->len = finding->random_len = MATCH_LEN;
    finding->is_context = true;
    search->handler(finding, search->context);
}

/*
 * Whether the value is a published example. An example is known by the start of its random part,
 * and an unknown prefix may precede that, so one token is tried at every offset. A list of tokens
 * is tried only at its start, since it may hold real ones too.
 */
static bool is_example(const struct search *search, const struct candidate *candidate)
{
    struct slice random = candidate->random;
    bool is_token = !text_equal(candidate->kind->kind, "private-key") &&
                    !slice_has_any(random, " \t\n,;\"") && random.len <= EXAMPLE_MAX;
    for (size_t at = 0; at < (is_token ? random.len : 1); at++) {
        if (rules_is_example(search->rules, random.data + at, random.len - at))
            return true;
    }
    return false;
}

void search_report(const struct search *search, const struct candidate *candidate)
{
    struct slice random = candidate->random;
    struct jwt jwt;
    _cleanup_(json_wipe) cJSON *claims = NULL;
    if (jwt_split(candidate->value, &jwt)) {
        random = jwt.signature;
        claims = jwt_decode(jwt.claims);
    }

    const struct credential_kind *kind = choose_kind(search->owner, candidate->kind);
    bool any_shape = kind->any_shape || (search->declared && search->declared->any_shape);
    if (!any_shape && is_example(search, candidate)) {
        ++*search->found; /* or the value around the example would be reported in its place */
        return;
    }
    bool is_scanned = is_scannable(random) || (any_shape && random.len >= MATCH_LEN) ||
                      (random.len == candidate->value.len && is_scannable_whole(random));
    bool is_alternative = search->alternative_of.len && is_scannable(random);
    struct slice value = is_alternative ? search->alternative_of : candidate->value;
    /*
     * The handler searches the file's text once for each finding, so only the first few findings
     * carry it. A file with more secrets counts as a leak wherever it is sent.
     */
    bool in_file = !search->around.len && *search->found < FILE_AROUND_MAX;
    struct slice around = in_file ? search->json_file : search->around;
    struct finding finding = {
        .kind = kind,
        .declared = search->declared,
        .value = value.data,
        .len = value.len,
        .raw = search->decoded ? NULL : candidate->raw.data,
        .raw_len = search->decoded ? 0 : candidate->raw.len,
        .random = random.data,
        .random_len = is_scanned ? random.len : 0,
        .by_name = kind != candidate->kind,
        .in_base64 = search->in_base64,
        .scheme = search->scheme,
        .around = around.data,
        .around_len = around.len,
        .siblings = search->siblings,
        .label = search->label,
        .key_id = key_id_beside(search->siblings, kind),
        .subject = json_get_text(claims, "sub"),
        .expires = jwt_time(claims, "exp"),
    };
    for (size_t i = 0; i < search->home_count; i++)
        add_home(&finding.homes, search->homes[i], search->with_subdomains);

    ++*search->found;
    search->handler(&finding, search->context);
    if (!is_scanned)
        report_with_neighbours(search, &finding);
    strings_free(&finding.homes);
}

/* Some shapes take in the fields before the secret, as Azure's "AccountKey=" does. */
static bool find_token_around(const struct search *search, struct slice value,
                              struct candidate *out)
{
    const char *text = search->around.data;
    struct token token;
    for (size_t at = 0; at < search->around.len &&
                        rules_next_token(search->rules, text, search->around.len, at, &token);
         at = token.value.end) {
        if (token.value.end - token.value.start != value.len ||
            memcmp(text + token.value.start, value.data, value.len) != 0)
            continue;
        *out = candidate_of(&token, text);
        out->value = out->raw = value;
        return true;
    }
    return false;
}

void search_report_plain(const struct search *search, const char *default_kind, struct slice value,
                         struct slice raw)
{
    struct candidate candidate;
    if (!scan_whole_token(search, value, &candidate) &&
        !find_token_around(search, value, &candidate))
        candidate = (struct candidate){rules_kind(search->rules, default_kind), value, value, raw};
    candidate.raw = raw;
    if (!is_placeholder(search->rules, candidate.random))
        search_report(search, &candidate);
}
