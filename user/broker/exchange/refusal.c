#include "broker/exchange/refusal.h"

#include "base/glob.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "broker/exchange/provider.h"

#define JSON_TYPE "application/json"

/* What each API calls a status. */
struct status_words {
    int status;
    const char *grpc;
    const char *anthropic;
    const char *google;
    const char *aws;
    const char *oci;
};

/* The first row also stands for any other 4xx, and the last for any other 5xx. */
static const struct status_words statuses[] = {
    {400, "3", "invalid_request_error", "INVALID_ARGUMENT", "InvalidRequest", "UNSUPPORTED"},
    {403, "7", "permission_error", "PERMISSION_DENIED", "AccessDenied", "DENIED"},
    {413, "8", "request_too_large", "INVALID_ARGUMENT", "EntityTooLarge", "SIZE_INVALID"},
    {429, "8", "rate_limit_error", "RESOURCE_EXHAUSTED", "Throttling", "TOOMANYREQUESTS"},
    {504, "4", "timeout_error", "DEADLINE_EXCEEDED", "ServiceUnavailable", "UNAVAILABLE"},
    {503, "14", "api_error", "UNAVAILABLE", "ServiceUnavailable", "UNAVAILABLE"},
};

struct refusal_answer {
    const struct exchange *exchange;
    const struct refusal *refusal;
    const struct status_words *words;
    const char *text;
    struct http_message *response;
    struct json_writer json; /* writes to the response's body */
};

/* Writes the body and any special headers, and returns the media type. */
typedef const char *error_form(struct refusal_answer *answer);

static const struct status_words *words_for(int status)
{
    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
        if (statuses[i].status == status)
            return &statuses[i];
    }
    return &statuses[status < 500 ? 0 : ARRAY_SIZE(statuses) - 1];
}

static bool header_fits(const struct exchange *exchange, const char *name, const char *pattern)
{
    const char *value = fields_get(&exchange->request.headers, name);
    return value && glob_text(pattern, value);
}

static bool target_fits(const struct exchange *exchange, const char *pattern)
{
    return glob_text(pattern, exchange->request.target ?: "");
}

/* git shows such a body, after "remote:". */
static const char *as_text(struct refusal_answer *answer)
{
    buffer_format(&answer->response->body, "%s\n", answer->text);
    return "text/plain; charset=utf-8";
}

static const char *as_grpc(struct refusal_answer *answer)
{
    _cleanup_(buffer_free) struct buffer message = {0};
    for (const unsigned char *c = (const unsigned char *)answer->text; *c; c++)
        buffer_format(&message, *c < ' ' || *c > '~' || *c == '%' ? "%%%02X" : "%c", *c);
    answer->response->status = 200;
    fields_set(&answer->response->headers, "grpc-status", answer->words->grpc);
    fields_set(&answer->response->headers, "grpc-message", buffer_text(&message));
    return fields_get(&answer->exchange->request.headers, "content-type");
}

/* Anthropic's and OpenAI's libraries retry each 429, unless this header says that it is in vain. */
static void advise_on_retry(struct refusal_answer *answer)
{
    if (answer->refusal->status == 429 && !answer->refusal->retry_after)
        fields_set(&answer->response->headers, "x-should-retry", "false");
}

static const char *as_anthropic(struct refusal_answer *answer)
{
    struct json_writer *json = &answer->json;
    json_open(json, NULL);
    json_text(json, "type", "error");
    json_open(json, "error");
    json_text(json, "type", answer->words->anthropic);
    json_text(json, "message", answer->text);
    json_close(json);
    json_close(json);
    advise_on_retry(answer);
    return JSON_TYPE;
}

static const char *as_openai(struct refusal_answer *answer)
{
    struct json_writer *json = &answer->json;
    json_open(json, NULL);
    json_open(json, "error");
    json_text(json, "message", answer->text);
    json_text(json, "type", answer->words->anthropic);
    json_text(json, "code", answer->refusal->cause);
    json_close(json);
    json_close(json);
    advise_on_retry(answer);
    return JSON_TYPE;
}

static const char *as_google(struct refusal_answer *answer)
{
    struct json_writer *json = &answer->json;
    json_open(json, NULL);
    json_open(json, "error");
    json_signed(json, "code", answer->refusal->status);
    json_text(json, "message", answer->text);
    json_text(json, "status", answer->words->google);
    json_close(json);
    json_close(json);
    return JSON_TYPE;
}

static const char *as_oci(struct refusal_answer *answer)
{
    struct json_writer *json = &answer->json;
    json_open(json, NULL);
    json_open_list(json, "errors");
    json_open(json, NULL);
    json_text(json, "code", answer->words->oci);
    json_text(json, "message", answer->text);
    json_close(json);
    json_close_list(json);
    json_close(json);
    return JSON_TYPE;
}

static const char *write_lone_member(struct refusal_answer *answer, const char *key)
{
    json_open(&answer->json, NULL);
    json_text(&answer->json, key, answer->text);
    json_close(&answer->json);
    return JSON_TYPE;
}

static const char *as_npm(struct refusal_answer *answer)
{
    return write_lone_member(answer, "error");
}

/* The form of GitHub, GitLab and Git LFS, and the likeliest guess for any other JSON API. */
static const char *as_message(struct refusal_answer *answer)
{
    return write_lone_member(answer, "message");
}

static const char *as_aws_json(struct refusal_answer *answer)
{
    fields_set(&answer->response->headers, "x-amzn-ErrorType", answer->words->aws);
    json_open(&answer->json, NULL);
    json_text(&answer->json, "__type", answer->words->aws);
    json_text(&answer->json, "message", answer->text);
    json_close(&answer->json);
    return JSON_TYPE;
}

static const char *write_aws_xml(struct refusal_answer *answer, const char *open, const char *close)
{
    struct buffer *body = &answer->response->body;
    buffer_format(body, "%s<Error><Code>%s</Code><Message>", open, answer->words->aws);
    for (const char *c = answer->text; *c; c++)
        buffer_format(body, strchr("<>&", *c) ? "&#%d;" : "%c", *c);
    buffer_format(body, "</Message></Error>%s", close);
    return "text/xml";
}

static bool is_signed_for(const struct exchange *exchange, const char *service)
{
    _cleanup_free_ char *header = xformat("AWS4-*/%s/aws4_request*", service);
    _cleanup_free_ char *query = xformat("*X-Amz-Credential=*%%2F%s%%2Faws4_request*", service);
    return header_fits(exchange, "authorization", header) || target_fits(exchange, query);
}

/* AWS has four forms, by the service's protocol. */
static const char *as_aws(struct refusal_answer *answer)
{
    const struct exchange *exchange = answer->exchange;
    if (is_signed_for(exchange, "s3"))
        return write_aws_xml(answer, "", "");
    if (is_signed_for(exchange, "ec2"))
        return write_aws_xml(answer, "<Response><Errors>", "</Errors></Response>");
    if (header_fits(exchange, "content-type", "application/x-www-form-urlencoded*") ||
        is_signed_for(exchange, "route53") || is_signed_for(exchange, "cloudfront"))
        return write_aws_xml(answer, "<ErrorResponse>", "</ErrorResponse>");
    return as_aws_json(answer);
}

/* A client is known by a header that it sends. The first row that fits counts. */
static const struct {
    const char *header;
    const char *pattern;
    error_form *form;
} clients[] = {
    {"anthropic-version", "*", as_anthropic},
    {"x-goog-api-client", "*", as_google},
    {"x-goog-api-key", "*", as_google},
    {"user-agent", "git/*", as_text},
    {"user-agent", "git-lfs/*", as_message},
    {"user-agent", "*npm/*", as_npm},
    {"docker-distribution-api-version", "*", as_oci},
    {"user-agent", "docker/*", as_oci},
    {"user-agent", "containerd/*", as_oci},
    {"accept", "*application/vnd.oci.*", as_oci},
    {"accept", "*application/vnd.docker.*", as_oci},
};

static const struct {
    const char *pattern;
    error_form *form;
} services[] = {
    {"*.anthropic.com", as_anthropic},  {"*.claude.com", as_anthropic},
    {"*.openai.com", as_openai},        {"chatgpt.com", as_openai},
    {"*.googleapis.com", as_google},    {"api.github.com", as_message},
    {"uploads.github.com", as_message}, {"registry.npmjs.org", as_npm},
};

static error_form *const providers[] = {
    [API_ANTHROPIC] = as_anthropic,
    [API_OPENAI] = as_openai,
    [API_GOOGLE] = as_google,
    [API_BEDROCK] = as_aws_json,
};

static error_form *form_for(const struct exchange *exchange)
{
    if (header_fits(exchange, "content-type", "application/grpc*"))
        return as_grpc;
    if (is_signed_for(exchange, "*"))
        return as_aws;
    const struct model_endpoint *endpoint = exchange_model_endpoint(exchange);
    if (endpoint)
        return providers[endpoint->api];
    for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
        if (header_fits(exchange, clients[i].header, clients[i].pattern))
            return clients[i].form;
    }
    for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
        if (glob_text(services[i].pattern, exchange->route.host ?: ""))
            return services[i].form;
    }
    if (target_fits(exchange, "/v2/*/manifests/*") || target_fits(exchange, "/v2/*/blobs/*"))
        return as_oci;
    bool speaks_json = header_fits(exchange, "accept", "*json*") ||
                       header_fits(exchange, "content-type", "*json*");
    return speaks_json ? as_message : as_text;
}

void refusal_write_response(const struct exchange *exchange, const struct refusal *refusal,
                            struct http_message *response)
{
    /* The name tells the user that the destination is not the one who refused. */
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "credtrace: ");
    text_escape_terminal(&text, refusal->sentence);

    response->status = refusal->status;
    response->is_whole = true;
    struct refusal_answer answer = {
        .exchange = exchange,
        .refusal = refusal,
        .words = words_for(refusal->status),
        .text = buffer_text(&text),
        .response = response,
        .json = {.out = &response->body},
    };
    fields_set(&response->headers, "Content-Type", form_for(exchange)(&answer));
    fields_set(&response->headers, "Credtrace-Refusal", refusal->cause);
    if (refusal->status == 407)
        fields_set(&response->headers, "Proxy-Authenticate", "Basic realm=\"credtrace\"");
    if (refusal->retry_after) {
        _cleanup_free_ char *seconds = xformat("%ju", (uintmax_t)refusal->retry_after);
        fields_set(&response->headers, "Retry-After", seconds);
    }
    response->length = (int64_t)response->body.len;
}
