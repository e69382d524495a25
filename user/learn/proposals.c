#include "learn/proposals.h"

#include <libpsl.h>

#include "base/text.h"
#include "learn/rule_text.h"

#define MAX_VISITS 16384
#define MAX_LISTED 64 /* endpoints, places and domains of one entry */

/*
 * A credential as an entry of "homes" names it: by its origin and kind. So one identity can cover
 * several values, such as a token and the one that replaces it.
 */
struct identity {
    cJSON *entry;
    char *title;                  /* "a GitHub token (env:GH_TOKEN)" */
    struct strings login_domains; /* the domains where it logged in without having a home there */
    struct strings home_domains;
    bool alerted;
};

/* What is known of one identity at one host. */
struct visit {
    struct identity *identity;
    char *host;
    char *program;
    struct strings endpoints; /* none if it did not log in there */
    struct strings places;
    bool contested; /* the credential is known to have other homes */
    bool alerted;
    bool by_value;       /* an alert says that the value itself went there */
    const char *refusal; /* why no home is proposed */
};

struct proposals {
    struct table *identities; /* by the entry's text */
    struct table *visits;     /* by the entry's text and the host */
    struct table *kept;       /* the text of each existing "homes" entry that was used */
    struct table *barred;     /* hosts with an alert that no home could end */
    bool leaked;              /* a value went where no proposal accounts for it */
    bool overflowed;
};

static void free_identity(void *value)
{
    struct identity *identity = value;
    json_free(&identity->entry);
    free(identity->title);
    strings_free(&identity->login_domains);
    strings_free(&identity->home_domains);
    free(identity);
}

static void free_visit(void *value)
{
    struct visit *visit = value;
    free(visit->host);
    free(visit->program);
    strings_free(&visit->endpoints);
    strings_free(&visit->places);
    free(visit);
}

struct proposals *proposals_new(void)
{
    struct proposals *proposals = xalloc(sizeof(*proposals));
    proposals->identities = table_new(MAX_VISITS, free_identity);
    proposals->visits = table_new(MAX_VISITS, free_visit);
    proposals->kept = table_new(RULES_MAX_HOMES, NULL);
    proposals->barred = table_new(MAX_VISITS, NULL);
    return proposals;
}

void proposals_free(struct proposals **proposals)
{
    struct proposals *taken = take_ptr(*proposals);
    if (!taken)
        return;
    table_free(&taken->visits);
    table_free(&taken->identities);
    table_free(&taken->kept);
    table_free(&taken->barred);
    free(taken);
}

static struct identity *identity_new(const struct alert_credential *credential, cJSON *entry)
{
    struct identity *identity = xalloc(sizeof(*identity));
    const char *name = json_get_text(entry, "name");
    identity->entry = entry;
    identity->title = xformat("%s (%s%s%s)", credential->title, name ?: "", name ? " in " : "",
                              json_get_text(entry, "origin"));
    return identity;
}

/*
 * Finds or makes a visit, or returns NULL once the table is full. Every identity has a visit, so
 * the table of identities cannot fill first, and neither table ever evicts.
 */
static struct visit *visit_of(struct proposals *proposals,
                              const struct alert_credential *credential,
                              const struct folders *folders, const char *host)
{
    _cleanup_(json_free) cJSON *entry = home_entry_new(credential, folders);
    _cleanup_free_ char *text = cJSON_PrintUnformatted(entry);
    _cleanup_free_ char *key = xformat("%s%s", text, host);
    struct visit *visit = table_peek(proposals->visits, TEXT_KEY(key));
    if (visit || table_count(proposals->visits) == MAX_VISITS) {
        proposals->overflowed |= !visit;
        return visit;
    }

    visit = table_put(proposals->visits, TEXT_KEY(key), xalloc(sizeof(*visit)));
    visit->host = xstrdup(host);
    visit->identity = table_peek(proposals->identities, TEXT_KEY(text))
                          ?: table_put(proposals->identities, TEXT_KEY(text),
                                       identity_new(credential, take_ptr(entry)));
    return visit;
}

static void add_bounded(struct strings *list, const char *text)
{
    if (text && list->count < MAX_LISTED)
        strings_add_once(list, text);
}

/*
 * A host's registrable domain. Private suffixes such as github.io count as suffixes, because the
 * sites below them have different owners.
 */
static const char *domain_of(const char *host)
{
    if (address_parse(&(struct address){0}, host))
        return host;
    return psl_registrable_domain(psl_builtin(), host) ?: host;
}

/*
 * Whether a name would become a pattern that fits other credentials too. Watched code can choose
 * such a name on purpose.
 */
static bool has_wildcard(const char *text)
{
    return text && (strpbrk(text, "*?") || strstr(text, "<redacted"));
}

static const char *objection_to(const struct sent_value *value, const char *host)
{
    const char *origin = value->credential.location->origin;
    const char *claimed = value->destination.claimed;
    if (value->use == USE_NO_LOGIN)
        return "it was not sent as its clients send it";
    if (value->use == USE_MISDIRECTED)
        return "it has a server of its own elsewhere, or that host is another vendor's";
    if (text_starts_with(origin, "process:") || text_equal(origin, "unknown"))
        return "it comes from no variable, file or input of the job's";
    if (has_wildcard(text_starts_with(origin, "file:") ? path_basename(origin) : origin) ||
        strpbrk(origin, "*?") || has_wildcard(value->credential.location->name))
        return "no pattern would fit it alone";
    if (!host_can_be_listed(host) || (claimed && !host_is_literal(claimed)))
        return "the host has no name that a rule could give";
    if (claimed && value->use == USE_CONTESTED)
        return "the request named another host, which nothing vouches for";
    return NULL;
}

static void add_login(struct visit *visit, const struct sent_value *value)
{
    const struct alert_destination *to = &value->destination;
    _cleanup_free_ char *endpoint = endpoint_text(visit->host, to->port);
    _cleanup_free_ char *place = place_text(&value->credential);
    add_bounded(&visit->endpoints, endpoint);
    /* A host that the request only claims is listed too: a home must cover both names. */
    add_bounded(&visit->endpoints, to->claimed);
    add_bounded(&visit->places, place);
    add_bounded(&visit->identity->login_domains, domain_of(to->claimed ?: visit->host));
    visit->contested |= value->use == USE_CONTESTED;
    if (!visit->program)
        visit->program = pattern_for(path_basename(value->executable ?: "a process"));
}

void proposals_add_value(struct proposals *proposals, const struct sent_value *value)
{
    char text[ADDRESS_TEXT_MAX];
    const char *host = listed_host(value->destination.domain, &value->destination.address, text);
    struct visit *visit =
        host ? visit_of(proposals, &value->credential, value->folders, host) : NULL;
    if (!visit)
        return;
    if (value->use == USE_AT_HOME) {
        add_bounded(&visit->identity->home_domains, domain_of(host));
        if (value->given)
            table_put(proposals->kept, TEXT_KEY(value->given->json), proposals);
        return;
    }
    const char *objection = objection_to(value, host);
    visit->refusal = visit->refusal ?: objection;
    if (value->use != USE_NO_LOGIN)
        add_login(visit, value);
}

void proposals_add_alert(struct proposals *proposals, const struct alert *alert, const char *host)
{
    bool is_beyond_homes = alert->evidence == EVIDENCE_BEHAVIOR || alert->exit != EXIT_NETWORK ||
                           text_equal(alert->standing, "dumped") ||
                           text_equal(alert->standing, "together");
    proposals->leaked |= is_beyond_homes && alert->evidence == EVIDENCE_VALUE;
    if (!host)
        return;
    for (size_t i = 0; !is_beyond_homes && i < alert->credentials.count; i++) {
        struct visit *visit =
            visit_of(proposals, &alert->credentials.items[i], alert->folders, host);
        if (visit) {
            visit->alerted = visit->identity->alerted = true;
            visit->by_value |= alert->evidence == EVIDENCE_VALUE;
        }
        is_beyond_homes = !visit;
    }
    if (is_beyond_homes && table_count(proposals->barred) < MAX_VISITS)
        table_put(proposals->barred, TEXT_KEY(host), proposals);
}

/*
 * Whether a credential with an alert logged in at unrelated domains. A credential has one issuer,
 * so either domain may be a thief's.
 */
static bool has_two_owners(const struct identity *identity)
{
    const struct strings *domains = &identity->login_domains;
    return identity->alerted && domains->count &&
           (domains->count > 1 || (identity->home_domains.count &&
                                   !strings_contain(&identity->home_domains, domains->items[0])));
}

/*
 * Proposes no home at a host that got the tokens of several vendors. A private server replaces one
 * vendor's service, so such a host is more likely to be collecting tokens.
 */
static void refuse_collectors(const struct proposals *proposals)
{
    _cleanup_(table_free) struct table *first_at = table_new(MAX_VISITS, NULL);
    table_each(entry, proposals->visits) {
        struct visit *visit = table_value(entry);
        if (!visit->contested)
            continue;
        struct visit *first = table_peek(first_at, TEXT_KEY(visit->host))
                                  ?: table_put(first_at, TEXT_KEY(visit->host), visit);
        if (!text_equal(json_get_text(first->identity->entry, "kind"),
                        json_get_text(visit->identity->entry, "kind")))
            visit->refusal = first->refusal = "that host got the tokens of several vendors";
    }
}

static void refuse_on_own_merits(struct proposals *proposals)
{
    refuse_collectors(proposals);
    table_each(entry, proposals->visits) {
        struct visit *visit = table_value(entry);
        if (!visit->refusal && visit->endpoints.count && has_two_owners(visit->identity))
            visit->refusal = "it also logged in at an unrelated domain";
        proposals->leaked |= visit->by_value && (visit->refusal || !visit->endpoints.count);
    }
}

static void leave_out_hosts(struct proposals *proposals, struct needs *needs)
{
    table_each(entry, proposals->visits) {
        struct visit *visit = table_value(entry);
        if (!visit->refusal && visit->contested && (proposals->leaked || proposals->overflowed))
            visit->refusal = "it has other homes, and a secret leaked in this run";
        if (visit->alerted && (visit->refusal || !visit->endpoints.count) &&
            table_count(proposals->barred) < MAX_VISITS)
            table_put(proposals->barred, TEXT_KEY(visit->host), proposals);
    }
    bool is_unsure = table_count(proposals->barred) == MAX_VISITS;
    table_each(entry, needs->hosts) {
        struct needed *needed = table_value(entry);
        needed->left_out =
            needed->alert &&
            (is_unsure || table_peek(proposals->barred, TEXT_KEY((const char *)table_key(entry))));
    }
}

static cJSON *entry_for(const struct visit *visit, const char *spelling)
{
    _cleanup_(strings_free) struct strings hosts = {0};
    array_each(endpoint, &visit->endpoints) {
        *array_push(&hosts) = text_starts_with(*endpoint, visit->host)
                                  ? xformat("%s%s", spelling, *endpoint + strlen(visit->host))
                                  : xstrdup(*endpoint);
    }
    const char *title = visit->identity->title;
    const char *host = hosts.count ? hosts.items[0] : spelling;
    cJSON *entry = cJSON_Duplicate(visit->identity->entry, true);
    add_list(entry, "hosts", &hosts);
    add_list(entry, "places", &visit->places);

    _cleanup_free_ char *text =
        visit->contested
            ? xformat("POSSIBLE THEFT: %s sent %s to %s, which is not where it is known to "
                      "authenticate. If that server is not yours, rotate the secret, and delete "
                      "this home and the host. If it is, delete this warning.",
                      visit->program, title, host)
            : xformat("%s sent %s to %s. Keep this home if that is the secret's own service.",
                      visit->program, title, host);
    cJSON_AddStringToObject(entry, visit->contested ? "warning" : "review", text);
    return entry;
}

static void propose(const struct visit *visit, const struct needs *needs, cJSON *homes,
                    struct strings *notes)
{
    const struct needed *needed = table_peek(needs->hosts, TEXT_KEY(visit->host));
    const char *refusal = visit->refusal;
    if (!refusal && (!needed || needed->left_out || !needed->spelling))
        refusal = "that host is left out";
    if (refusal)
        *array_push(notes) = xformat("proposes no home for %s at %s: %s", visit->identity->title,
                                     visit->host, refusal);
    else if (visit->contested)
        cJSON_InsertItemInArray(homes, 0, entry_for(visit, needed->spelling));
    else
        cJSON_AddItemToArray(homes, entry_for(visit, needed->spelling));
}

void proposals_decide(struct proposals *proposals, struct needs *needs, cJSON *homes,
                      struct strings *notes)
{
    refuse_on_own_merits(proposals);
    leave_out_hosts(proposals, needs);
    table_each(entry, proposals->kept)
        cJSON_AddItemToArray(homes, cJSON_Parse(table_key(entry)));

    size_t room = RULES_MAX_HOMES - table_count(proposals->kept);
    table_each(entry, proposals->visits) {
        const struct visit *visit = table_value(entry);
        proposals->overflowed |= visit->endpoints.count && !room;
        if (visit->endpoints.count && room) {
            propose(visit, needs, homes, notes);
            room--;
        }
    }
    if (proposals->overflowed)
        strings_add(notes, "lacks some homes: too many secrets went to too many hosts");
}
