/* Mints role sessions, as the API reference of AWS STS describes AssumeRole and its sibling. */
#include <time.h>

#include "base/text.h"
#include "broker/auth/document.h"
#include "broker/auth/sigv4.h"
#include "broker/source/issuer.h"

#define API_VERSION "2011-06-15"
#define SESSION_NAME_MAX 64
#define SESSION_NAME_CHARS LETTERS DIGITS "_+=,.@-"

static const char *region_of(const struct credential_source *source)
{
    return source->aws.region ?: "us-east-1";
}

static char *sts_url(const struct credential_source *source)
{
    const char *region = region_of(source);
    return xstrdup(source->url)
               ?: xformat("https://sts.%s.amazonaws.com%s/", region,
                          text_starts_with(region, "cn-") ? ".cn" : "");
}

/* CloudTrail shows this name with each call, and so tells which sandbox made it. */
static void add_session_name(struct buffer *form, const char *sandbox)
{
    _cleanup_free_ char *name = xformat("credtrace-%s", sandbox);
    name[MIN(strlen(name), SESSION_NAME_MAX)] = '\0';
    for (char *at = name; *(at += strspn(at, SESSION_NAME_CHARS));)
        *at = '-';
    form_add(form, "RoleSessionName", name);
}

static bool read_variable(const char *name, struct buffer *out, struct source_value *value)
{
    return secret_place_read(&(struct secret_place){.env = (char *)name}, out, value);
}

/* The request gets a signature of the right form first, which is then made anew. */
static bool sign(const struct credential_source *source, struct http_message *request,
                 struct source_value *value)
{
    _cleanup_(buffer_free) struct buffer key_id = {0}, key = {0}, token = {0};
    if (!read_variable(AWS_KEY_ID_VARIABLE, &key_id, value) ||
        !read_variable(AWS_KEY_VARIABLE, &key, value))
        return false;
    if (*(getenv(AWS_SESSION_VARIABLE) ?: "") && read_variable(AWS_SESSION_VARIABLE, &token, value))
        fields_set(&request->headers, "X-Amz-Security-Token", token.data);

    char date[sizeof("20060102T150405Z")];
    struct tm parts;
    strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    fields_set(&request->headers, "X-Amz-Date", date);
    _cleanup_free_ char *form =
        xformat("AWS4-HMAC-SHA256 Credential=%s/%.8s/%s/sts/aws4_request, "
                "SignedHeaders=content-type;host;x-amz-date;x-amz-security-token, Signature=0",
                key_id.data, date, region_of(source));
    fields_set(&request->headers, "Authorization", form);
    _cleanup_(sigv4_free) struct sigv4 signature = {0};
    if (sigv4_parse(&signature, request))
        return source_value_fail(value, "$" AWS_KEY_ID_VARIABLE " is not the id of a key.");
    sigv4_sign(&signature, request, key.data);
    return true;
}

static bool sts_prepare(const struct mint_order *order, struct http_message *request,
                        struct source_value *value)
{
    const struct credential_source *source = order->source;
    bool has_web_identity = source->secret.env || source->secret.file;
    struct buffer *form = &request->body;
    fields_set(&request->headers, "Content-Type", "application/x-www-form-urlencoded");
    form_add(form, "Action", has_web_identity ? "AssumeRoleWithWebIdentity" : "AssumeRole");
    form_add(form, "Version", API_VERSION);
    form_add(form, "RoleArn", source->aws.role);
    add_session_name(form, order->sandbox);
    form_add(form, "Policy", source->aws.policy);
    buffer_format(form, "&DurationSeconds=%ju", (uintmax_t)source->aws.duration);
    if (!has_web_identity) {
        form_add(form, "ExternalId", source->aws.external_id);
        return sign(source, request, value);
    }
    _cleanup_(buffer_free) struct buffer token = {0};
    bool is_read = secret_place_read(&source->secret, &token, value);
    form_add(form, "WebIdentityToken", token.data);
    return is_read;
}

static void sts_read(const struct http_message *response, struct source_value *value)
{
    _cleanup_(buffer_free) struct buffer expiry = {0};
    struct slice body = slice_of_buffer(&response->body);
    if (!document_find(SYNTAX_XML, body, "AccessKeyId", &value->key_id) ||
        !document_find(SYNTAX_XML, body, "SecretAccessKey", &value->secret) ||
        !document_find(SYNTAX_XML, body, "SessionToken", &value->session_token))
        source_value_fail(value, "The answer of STS holds no session.");
    document_find(SYNTAX_XML, body, "Expiration", &expiry);
    issuer_read_expiry(response, expiry.data, value);
}

const struct issuer sts_issuer = {sts_url, sts_prepare, sts_read, "Code"};
