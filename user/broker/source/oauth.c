/* Mints access tokens with the client credentials grant: RFC 6749, section 4.4. */
#include "base/clock.h"
#include "base/json.h"
#include "broker/auth/document.h"
#include "broker/source/issuer.h"

/* For a response without "expires_in", which the RFC only recommends. */
#define ASSUMED_SECONDS 300

static char *oauth_url(const struct credential_source *source)
{
    return xstrdup(source->url);
}

/* Section 2.3.1: both parts are encoded as in a form, and then as base64. */
static void log_in_with_basic(struct http_message *request, const char *id, struct slice secret)
{
    _cleanup_(buffer_free) struct buffer pair = {0}, header = {0};
    percent_encode(slice_of(id), "", &pair);
    buffer_add_char(&pair, ':');
    percent_encode(secret, "", &pair);
    buffer_add_text(&header, "Basic ");
    base64_encode(slice_of_buffer(&pair), &header);
    fields_set(&request->headers, "Authorization", header.data);
}

static bool oauth_prepare(const struct mint_order *order, struct http_message *request,
                          struct source_value *value)
{
    const struct credential_source *source = order->source;
    _cleanup_(buffer_free) struct buffer secret = {0};
    if (!secret_place_read(&source->secret, &secret, value))
        return false;
    fields_set(&request->headers, "Content-Type", "application/x-www-form-urlencoded");
    fields_set(&request->headers, "Accept", "application/json");
    form_add(&request->body, "grant_type", "client_credentials");
    form_add(&request->body, "scope", source->oauth.scope);
    form_add(&request->body, "audience", source->oauth.audience);
    if (source->oauth.secret_in_body) {
        form_add(&request->body, "client_id", source->client);
        form_add(&request->body, "client_secret", secret.data);
    } else {
        log_in_with_basic(request, source->client, slice_of_buffer(&secret));
    }
    return true;
}

/* Some issuers, such as Microsoft's older endpoint, write the number as a string. */
static double seconds_to_live(const cJSON *expires_in)
{
    if (cJSON_IsString(expires_in))
        return strtod(expires_in->valuestring, NULL);
    return cJSON_IsNumber(expires_in) ? expires_in->valuedouble : ASSUMED_SECONDS;
}

static void oauth_read(const struct http_message *response, struct source_value *value)
{
    _cleanup_(json_wipe) cJSON *answer = NULL;
    json_parse(&answer, buffer_text(&response->body), response->body.len, NULL);
    buffer_add_text(&value->secret, json_get_text(answer, "access_token") ?: "");
    double seconds = seconds_to_live(json_get(answer, "expires_in"));
    if (seconds >= 1)
        source_value_set_lifetime(value, (uint64_t)MIN(seconds, MINTED_SECONDS_MAX) * SECOND);
    else
        source_value_fail(value, "The issuer's token has expired already.");
}

const struct issuer oauth_issuer = {oauth_url, oauth_prepare, oauth_read, "error"};
