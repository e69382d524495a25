#include "broker/grants/fit.h"

#include "base/clock.h"
#include "base/glob.h"
#include "base/text.h"
#include "broker/grants/target.h"

#define QUOTED_LIST_MAX 200
#define QUOTED_MODEL_MAX 48
#define WORD_MAX 12

/* In the order of the checks, so a grant that fails later came nearer. */
enum misfit {
    MISFIT_NOT_HELD,
    MISFIT_CREDENTIAL,
    MISFIT_RELAY,
    MISFIT_AMBIGUOUS,
    MISFIT_PATH,
    MISFIT_METHOD,
    MISFIT_UNSCOPED,
    MISFIT_REPOSITORY,
    MISFIT_PUSH,
    MISFIT_UNKNOWN_MODEL,
    MISFIT_MODEL,
    MISFIT_EXPIRED,
    MISFIT_NONE,
};

typedef bool pattern_test(const char *pattern, const char *text);

bool grant_names(const struct grant *grant, const struct brokered *credential)
{
    array_each(name, &grant->credentials) {
        if (strings_contain(&credential->granted_as, *name))
            return true;
    }
    return false;
}

bool login_needs_grant(const struct brokered *login)
{
    return !login->is_issued || !text_starts_with(login->origin, "issued:");
}

void grants_of_host(const struct rules *rules, const char *host, uint16_t port,
                    struct grant_list *grants)
{
    array_each(grant, &rules->grants) {
        if (!hosts_match(&grant->hosts, host, NULL, port))
            continue;
        if (grants->count && grants->items[0]->fallback && !grant->fallback)
            grants->count = 0;
        if (!grants->count || grants->items[0]->fallback == grant->fallback)
            *array_push(grants) = grant;
    }
}

bool grants_open_host(const struct broker_session *session, const char *host, uint16_t port)
{
    struct grant_list grants = {0};
    grants_of_host(session->rules, host, port, &grants);
    bool is_open = !grants.count;
    array_each(grant, &grants)
        is_open |= grant_is_held(*grant, session->grant_names);
    array_free(&grants);
    return is_open;
}

static bool narrows_repositories(const struct grant *grant)
{
    return grant->repositories.count || !grant->push;
}

static bool narrows_target(const struct grant *grant)
{
    return grant->methods.count || grant->paths.count || grant->models.count ||
           narrows_repositories(grant);
}

/* The parts of a request that must be read. --learn reads all of them. */
struct scope_parts {
    bool target;
    bool method;
    bool repository;
    bool models;
    bool tokens;
};

static struct scope_parts parts_for(const struct exchange *exchange,
                                    const struct grant_list *grants)
{
    bool learns = exchange->session->learns;
    struct scope_parts parts = {learns, learns, learns, learns && exchange_is_prompt(exchange),
                                false};
    array_each(grant, grants) {
        parts.target |= narrows_target(*grant);
        parts.method |= (*grant)->methods.count > 0;
        parts.repository |= narrows_repositories(*grant);
        parts.models |= (*grant)->models.count > 0;
        parts.tokens |= (*grant)->limits.tokens > 0;
    }
    return parts;
}

enum body_need request_scope_body_need(const struct exchange *exchange,
                                       const struct grant_list *grants)
{
    const struct http_message *request = &exchange->request;
    struct scope_parts parts = parts_for(exchange, grants);
    /* gRPC must stream, and nothing here could read it. */
    if (!request->length || message_is_protobuf(request))
        return BODY_STREAMED;
    if (parts.models || (parts.repository && repository_needs_body(request)))
        return BODY_DECODED;
    /* A form can override the method. Few servers decompress one, and none before they route it. */
    bool may_override = text_equal(request->method, "POST") && message_is_form(request);
    return parts.method && may_override ? BODY_WHOLE : BODY_STREAMED;
}

void request_scope_read(struct request_scope *scope, const struct exchange *exchange,
                        const struct grant_list *grants)
{
    scope->exchange = exchange;
    if (exchange->kind == EXCHANGE_RELAY)
        return;

    struct scope_parts parts = parts_for(exchange, grants);
    struct slice path = message_path(&exchange->request);
    scope->method = xstrdup(exchange->request.method);
    scope->path = xmemdup(path.data, path.len);
    if (parts.models || parts.tokens)
        scope->endpoint = exchange_model_endpoint(exchange);
    if (parts.target)
        scope->ambiguity = target_ambiguity(&exchange->request);
    if (parts.repository)
        repository_use_read(&scope->repository, exchange);
    scope->reads_models = parts.models;
    if (parts.models)
        model_use_read(&scope->models, exchange, scope->endpoint);
}

void request_scope_free(struct request_scope *scope)
{
    free(scope->method);
    text_wipe(&scope->path);
    strings_free(&scope->repository.names);
    strings_free(&scope->models.names);
}

/* No patterns narrow nothing. */
static bool fits_any(const struct strings *patterns, const char *text, pattern_test *fits)
{
    array_each(pattern, patterns) {
        if (fits(*pattern, text))
            return true;
    }
    return !patterns->count;
}

static const char *first_unfit(const struct strings *patterns, const struct strings *texts,
                               pattern_test *fits)
{
    array_each(text, texts) {
        if (!fits_any(patterns, *text, fits))
            return *text;
    }
    return NULL;
}

/* The issuer holds a token to the repositories that it was minted for, whatever is asked of it. */
static bool is_scoped_by_issuer(const struct grant *grant, const struct brokered *login)
{
    return login && login->repositories.count && (grant->push || login->is_read_only) &&
           !first_unfit(&grant->repositories, &login->repositories, repository_fits);
}

static enum misfit check_repositories(const struct grant *grant, const struct repository_use *use,
                                      const struct brokered *login)
{
    if (grant->repositories.count && !use->is_scoped)
        return is_scoped_by_issuer(grant, login) ? MISFIT_NONE : MISFIT_UNSCOPED;
    if (first_unfit(&grant->repositories, &use->names, repository_fits))
        return MISFIT_REPOSITORY;
    return !grant->push && use->writes ? MISFIT_PUSH : MISFIT_NONE;
}

static enum misfit check_request(const struct grant *grant, const struct request_scope *scope,
                                 const struct brokered *login)
{
    if (scope->exchange->kind == EXCHANGE_RELAY)
        return narrows_target(grant) || grant->limits.tokens ? MISFIT_RELAY : MISFIT_NONE;
    if (scope->ambiguity && narrows_target(grant))
        return MISFIT_AMBIGUOUS;
    if (!fits_any(&grant->paths, scope->path, target_path_fits))
        return MISFIT_PATH;
    if (!fits_any(&grant->methods, scope->method, text_equal))
        return MISFIT_METHOD;
    enum misfit misfit = check_repositories(grant, &scope->repository, login);
    if (misfit != MISFIT_NONE)
        return misfit;
    if (grant->models.count && scope->models.problem)
        return MISFIT_UNKNOWN_MODEL;
    if (first_unfit(&grant->models, &scope->models.names, glob_text))
        return MISFIT_MODEL;
    return MISFIT_NONE;
}

bool grant_has_expired(const struct grant *grant, const struct broker_session *session,
                       uint64_t now)
{
    return grant->lifetime && now - session->started >= grant->lifetime * SECOND;
}

static enum misfit check(const struct grant *grant, const struct request_scope *scope,
                         const struct brokered *login, uint64_t now)
{
    const struct broker_session *session = scope->exchange->session;
    if (!grant_is_held(grant, session->grant_names))
        return MISFIT_NOT_HELD;
    if (login && !grant_names(grant, login))
        return MISFIT_CREDENTIAL;
    enum misfit misfit = check_request(grant, scope, login);
    return misfit == MISFIT_NONE && grant_has_expired(grant, session, now) ? MISFIT_EXPIRED
                                                                           : misfit;
}

const char *grant_host_text(const struct grant *grant)
{
    return grant->host_texts.count == 1 ? grant->host_texts.items[0] : "this host";
}

static void add_granted(struct buffer *why, const char *what, const struct strings *patterns)
{
    buffer_format(why, "%s (the nearest allows ", what);
    size_t start = why->len;
    array_each(pattern, patterns) {
        bool has_room = why->len - start + strlen(*pattern) <= QUOTED_LIST_MAX;
        buffer_format(why, "%s%s", pattern == patterns->items ? "" : ", ",
                      has_room ? *pattern : "...");
        if (!has_room)
            break;
    }
    buffer_add_char(why, ')');
}

/* The sandbox chooses the name, so it is quoted only if it is made of short words, as no key is. */
static bool can_quote_model(const char *name)
{
    struct slice rest = slice_of(name);
    if (rest.len > QUOTED_MODEL_MAX || !slice_has_only(rest, LOWER DIGITS "-./:@") ||
        slice_has_only(rest, HEX_DIGITS "-"))
        return false;
    for (; rest.len; slice_take(&rest, 1)) {
        if (slice_take(&rest, slice_span(rest, LOWER DIGITS)).len > WORD_MAX)
            return false;
    }
    return true;
}

static void add_model(struct buffer *why, const struct grant *grant, const struct model_use *models)
{
    const char *name = first_unfit(&grant->models, &models->names, glob_text);
    _cleanup_free_ char *what = can_quote_model(name) ? xformat("the model %s", name) : NULL;
    add_granted(why, what ?: "this model", &grant->models);
}

/* Apart from a model's name, the sentence quotes only the rules: a path can hold a secret. */
static void explain(struct buffer *why, enum misfit misfit, const struct grant *grant,
                    const struct request_scope *scope, const struct brokered *login)
{
    const char *host = grant_host_text(grant);
    if (misfit == MISFIT_NOT_HELD) {
        buffer_format(why, "This lease has no grant for %s.", host);
        return;
    }
    if (login && misfit == MISFIT_CREDENTIAL) {
        buffer_format(why, "No grant for %s allows this credential (%s, from %s).", host,
                      login->kind, login->origin);
        return;
    }
    if (misfit == MISFIT_EXPIRED) {
        buffer_format(why, "The grant for %s has expired: its lifetime was %ju s.", host,
                      (uintmax_t)grant->lifetime);
        return;
    }
    buffer_format(why, "No grant for %s allows ", host);
    switch (misfit) {
    case MISFIT_RELAY:
        buffer_add_text(why, "a protocol other than HTTP, which the broker cannot check");
        break;
    case MISFIT_AMBIGUOUS:
    case MISFIT_UNKNOWN_MODEL:
        buffer_format(why, "this request, because %s",
                      misfit == MISFIT_AMBIGUOUS ? scope->ambiguity : scope->models.problem);
        break;
    case MISFIT_PATH:
        add_granted(why, "this path", &grant->paths);
        break;
    case MISFIT_METHOD:
        add_granted(why, "this method here", &grant->methods);
        break;
    case MISFIT_UNSCOPED:
        add_granted(why,
                    text_ends_with(scope->path, "/graphql")
                        ? "GraphQL, which can reach any repository"
                        : "a request that names no repository",
                    &grant->repositories);
        break;
    case MISFIT_REPOSITORY:
        add_granted(why, "this repository", &grant->repositories);
        break;
    case MISFIT_PUSH:
        buffer_add_text(why, "a push, or any other request that could change a repository");
        break;
    default:
        add_model(why, grant, &scope->models);
    }
    buffer_add_char(why, '.');
}

static void add_once(struct grant_list *list, const struct grant *grant)
{
    array_each(known, list) {
        if (*known == grant)
            return;
    }
    *array_push(list) = grant;
}

/* login is NULL for a request that carries no credential. */
static bool fit_for(const struct grant_list *grants, const struct request_scope *scope,
                    const struct brokered *login, uint64_t now, struct grant_list *fitting,
                    struct buffer *why)
{
    const struct grant *nearest = grants->items[0];
    enum misfit best = MISFIT_NOT_HELD;
    array_each(grant, grants) {
        enum misfit misfit = check(*grant, scope, login, now);
        if (misfit == MISFIT_NONE)
            add_once(fitting, *grant);
        if (misfit > best) {
            best = misfit;
            nearest = *grant;
        }
    }
    if (best != MISFIT_NONE)
        explain(why, best, nearest, scope, login);
    return best == MISFIT_NONE;
}

bool grants_fit(const struct grant_list *grants, const struct request_scope *scope, uint64_t now,
                struct grant_list *fitting, struct buffer *why)
{
    fitting->count = 0;
    array_each(login, &scope->exchange->logins) {
        if (login_needs_grant(*login) && !fit_for(grants, scope, *login, now, fitting, why))
            return false;
    }
    return fitting->count || fit_for(grants, scope, NULL, now, fitting, why);
}
