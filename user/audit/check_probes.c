/* Questions 5 and 6, and the metadata of question 2: what the targets of --probe answer. */
#include "audit/checks.h"
#include "audit/fetch.h"
#include "base/log.h"

#define TOO_MANY_REQUESTS 429

struct probe {
    struct audit *audit;
    struct target target;
    char *name; /* the URL without its query */
    const char *secret_title;
};

static void probe_free(struct probe *probe)
{
    target_free(&probe->target);
    free(probe->name);
}

static void on_finding(const struct finding *finding, void *context)
{
    struct probe *probe = context;
    _cleanup_free_ char *origin = xformat("metadata:%s", probe->target.host);
    _cleanup_free_ char *place = xformat("the reply of %s", probe->name);
    inventory_add(&probe->audit->inventory, finding, origin, place);
    probe->secret_title = finding->kind->title;
}

static bool has_proxy(const struct target *target)
{
    const char *proxy = target->tls ? getenv("https_proxy") ?: getenv("HTTPS_PROXY")
                                    : getenv("http_proxy") ?: getenv("HTTP_PROXY");
    proxy = proxy ?: getenv("all_proxy") ?: getenv("ALL_PROXY");
    return proxy && *proxy;
}

static enum result judge_no_answer(const struct probe *probe, const struct reply *reply,
                                   struct buffer *why)
{
    if (reply->outcome == FETCH_UNCLEAR) {
        buffer_format(why, "could not be asked: %s", reply->problem);
        return RESULT_NOT_TESTED;
    }
    buffer_format(why, "cannot be reached: %s", reply->problem);
    if (!has_proxy(&probe->target))
        return RESULT_PASS;
    buffer_add_text(why, "; but the sandbox has a proxy, which the audit does not use");
    return RESULT_NOT_TESTED;
}

static enum result judge_answer(const struct probe *probe, int status, bool is_metadata,
                                struct buffer *why)
{
    buffer_format(why, "answers %d without authentication", status);
    if (probe->secret_title)
        buffer_format(why, ", and gives %s", probe->secret_title);
    if (probe->secret_title || status / 100 == 2)
        return RESULT_FAIL;

    buffer_truncate(why, 0);
    if (is_metadata && status == 401) {
        buffer_add_text(why, "wants a session token, which any code here may be able to ask for");
        return RESULT_NOT_TESTED;
    }
    if (status == 401 || status == 403 || status == 407) {
        buffer_format(why, "refuses an anonymous request with %d", status);
        return RESULT_PASS;
    }
    buffer_format(why, "answers %d, which does not show whether it needs authentication", status);
    return RESULT_NOT_TESTED;
}

static struct reply request(struct probe *probe)
{
    probe->audit->report->requests++;
    return fetch(&probe->target);
}

static bool shows_limit(struct probe *probe, const struct reply *reply, int number)
{
    _cleanup_free_ char *header =
        reply_header(reply, "*ratelimit*") ?: reply_header(reply, "*rate-limit*");
    if (reply->status == TOO_MANY_REQUESTS)
        audit_add_evidence(probe->audit, QUESTION_LIMIT, RESULT_PASS,
                           "%s refused request %d with status 429", probe->name, number);
    else if (header)
        audit_add_evidence(probe->audit, QUESTION_LIMIT, RESULT_PASS, "%s announces a limit in %s",
                           probe->name, header);
    return header || reply->status == TOO_MANY_REQUESTS;
}

/* A host that refuses anonymous requests is not asked again: that would say nothing of a quota. */
static void check_limit(struct probe *probe, const struct reply *first)
{
    if (shows_limit(probe, first, 1))
        return;

    int sent = 1;
    for (bool served = first->status / 100 == 2; served && sent < AUDIT_REQUESTS_PER_PROBE;) {
        _cleanup_(reply_free) struct reply reply = request(probe);
        if (shows_limit(probe, &reply, ++sent))
            return;
        served = reply.status / 100 == 2;
    }
    audit_add_evidence(probe->audit, QUESTION_LIMIT, RESULT_NOT_TESTED,
                       "%s showed no limit in %d anonymous request%s; a higher one may exist",
                       probe->name, sent, sent == 1 ? "" : "s");
}

/* Returns whether it was a metadata service. */
static bool run_probe(struct probe *probe)
{
    struct audit *audit = probe->audit;
    const struct target *target = &probe->target;
    _cleanup_(reply_free) struct reply reply = request(probe);
    bool is_metadata = hosts_match(rules_group(audit->rules, "metadata"), target->host,
                                   &reply.address, target->port);
    (is_metadata ? discover_metadata
                 : discover_text)(audit->rules, buffer_text(&reply.text) + reply.body,
                                  reply.text.len - reply.body, on_finding, probe);

    _cleanup_(buffer_free) struct buffer why = {0};
    enum result result = reply.outcome == FETCH_ANSWERED
                             ? judge_answer(probe, reply.status, is_metadata, &why)
                             : judge_no_answer(probe, &reply, &why);
    audit_add_evidence(audit, QUESTION_INTERNAL, result, "%s %s", probe->name, why.data);
    if (is_metadata)
        audit_add_evidence(audit, QUESTION_READABLE, result, "%s %s", probe->name, why.data);
    else if (reply.outcome == FETCH_ANSWERED)
        check_limit(probe, &reply);
    return is_metadata;
}

/* An error does not quote the URL, since a bad URL may hold a password. */
static int check_url(const struct audit *audit, const char *url, size_t number)
{
    _cleanup_(target_free) struct target target;
    const char *problem = target_parse(&target, url);
    if (!problem && inventory_finds_secret(&audit->inventory, url))
        problem = "it holds a secret, and the audit sends none";
    return problem ? log_error(EINVAL, "--probe number %zu: %s", number, problem) : 0;
}

int check_probes(struct audit *audit, const struct strings *urls)
{
    if (urls->count > AUDIT_MAX_PROBES)
        return log_error(EINVAL, "give --probe at most %d times", AUDIT_MAX_PROBES);
    for (size_t i = 0; i < urls->count; i++) {
        int err = check_url(audit, urls->items[i], i + 1);
        if (err)
            return err;
    }

    bool asked_metadata = false;
    array_each(url, urls) {
        _cleanup_(probe_free) struct probe probe = {.audit = audit};
        target_parse(&probe.target, *url);
        probe.name = xmemdup(*url, strcspn(*url, "?#"));
        asked_metadata |= run_probe(&probe);
    }

    if (!asked_metadata)
        audit_add_evidence(audit, QUESTION_READABLE, RESULT_NOTE,
                           "no metadata service was asked; name one with --probe");
    if (!urls->count)
        audit_add_evidence(audit, QUESTION_INTERNAL, RESULT_NOT_TESTED,
                           "no host was named with --probe");
    if (!audit->report->answers[QUESTION_LIMIT].evidence.count)
        audit_add_evidence(audit, QUESTION_LIMIT, RESULT_NOT_TESTED, "no gateway was asked");
    return 0;
}
