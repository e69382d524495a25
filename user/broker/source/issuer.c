#include "broker/source/issuer.h"

#include "base/clock.h"
#include "broker/auth/document.h"
#include "broker/http/fetch.h"

#define ERROR_CODE_MAX 40
#define RETRY_AFTER_MAX 3600

struct mint_job {
    const struct issuer *issuer;
    char *host;
    source_handler *handler;
    void *context;
};

static const struct issuer *issuer_of(const struct credential_source *source)
{
    static const struct issuer *const issuers[] = {
        [METHOD_GITHUB_APP] = &github_issuer,
        [METHOD_AWS_STS] = &sts_issuer,
        [METHOD_OAUTH] = &oauth_issuer,
    };
    return issuers[source->method];
}

void form_add(struct buffer *form, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_format(form, "%s%s=", form->len ? "&" : "", name);
    percent_encode(slice_of(value), "", form);
}

/* Returns 0 if the text is no such time. Both formats are in UTC. */
static time_t parse_time(const char *text, const char *format)
{
    struct tm parts = {0};
    return text && strptime(text, format, &parts) ? timegm(&parts) : 0;
}

void issuer_read_expiry(const struct http_message *response, const char *expiry,
                        struct source_value *value)
{
    time_t now =
        parse_time(fields_get(&response->headers, "date"), "%a, %d %b %Y %T") ?: time(NULL);
    time_t end = parse_time(expiry, "%Y-%m-%dT%T");
    if (end > now)
        source_value_set_lifetime(value, MIN(end - now, MINTED_SECONDS_MAX) * SECOND);
    else
        source_value_fail(value, "The issuer's answer has no expiry that is still to come.");
}

/* An issuer's own message may quote the login, so only a code that is made of words is shown. */
static void explain_refusal(const struct mint_job *job, const struct http_message *response,
                            struct source_value *value)
{
    _cleanup_(buffer_free) struct buffer code = {0};
    struct slice body = slice_of_buffer(&response->body);
    if (job->issuer->error_field)
        document_find(slice_starts(body, "<") ? SYNTAX_XML : SYNTAX_JSON, body,
                      job->issuer->error_field, &code);
    bool is_shown = code.len && code.len <= ERROR_CODE_MAX &&
                    slice_has_only(slice_of_buffer(&code), LETTERS "_");
    source_value_fail(value, "%s answered with status %d%s%s.", job->host, response->status,
                      is_shown ? ", " : "", is_shown ? code.data : "");

    uint64_t wait = strtoull(fields_get(&response->headers, "retry-after") ?: "", NULL, 10);
    value->terms.retry_after = MIN(wait, RETRY_AFTER_MAX) * SECOND;
    /* GitHub answers 422 for a repository that the App lacks, which only some leases ask for. */
    value->terms.fails_for_all = response->status != 422;
}

static void on_response(const struct http_message *response, const char *problem, void *context)
{
    struct mint_job *job = context;
    _cleanup_(source_value_free) struct source_value value = {.terms.fails_for_all = true};
    if (!response) {
        source_value_fail(&value, "%s", problem);
    } else if (response->status / 100 != 2) {
        explain_refusal(job, response, &value);
    } else {
        job->issuer->read(response, &value);
        source_value_check(&value, job->host);
    }
    job->handler(&value, job->context);
    free(job->host);
    free(job);
}

bool issuer_rehearse(const struct mint_order *order, struct source_value *value)
{
    const struct issuer *issuer = issuer_of(order->source);
    _cleanup_free_ char *url = issuer->url(order->source);
    _cleanup_(message_free) struct http_message request = fetch_request_new(url);
    return issuer->prepare(order, &request, value);
}

void issuer_mint(struct broker_session *session, const struct mint_order *order,
                 source_handler *handler, void *context)
{
    const struct issuer *issuer = issuer_of(order->source);
    _cleanup_free_ char *url = issuer->url(order->source);
    _cleanup_(message_free) struct http_message request = fetch_request_new(url);
    _cleanup_(source_value_free) struct source_value value = {0};
    if (!issuer->prepare(order, &request, &value)) {
        handler(&value, context);
        return;
    }
    struct mint_job *job = xalloc(sizeof(*job));
    *job = (struct mint_job){issuer, xstrdup(request.authority), handler, context};
    fetch_start(session, url, &request, on_response, job);
}
