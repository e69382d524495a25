#include "broker/auth/sigv4.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <sodium.h>
#include <strings.h>

#include "base/text.h"
#include "broker/auth/document.h"
#include "protocols/http/parameters.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define PAYLOAD_HEADER "x-amz-content-sha256"
#define SIGNATURE_PARAMETER "X-Amz-Signature"
#define SIGNED_HEADERS_MAX 128

static void add_slice(struct buffer *out, struct slice text)
{
    buffer_add(out, text.data, text.len);
}

static void read_header(struct sigv4 *signature, const struct http_message *request,
                        struct slice value)
{
    add_slice(&signature->algorithm, slice_cut(&value, ' '));
    add_slice(&signature->credential, parameter_value(value, ',', "Credential"));
    add_slice(&signature->headers, parameter_value(value, ',', "SignedHeaders"));
    add_slice(&signature->signature, parameter_value(value, ',', "Signature"));
    const char *time = fields_get(&request->headers, "x-amz-date");
    buffer_add_text(&signature->time, time ?: fields_get(&request->headers, "date") ?: "");
}

static void read_query(struct sigv4 *signature, struct slice query)
{
    signature->is_presigned = true;
    document_find(SYNTAX_FORM, query, "X-Amz-Algorithm", &signature->algorithm);
    document_find(SYNTAX_FORM, query, "X-Amz-Credential", &signature->credential);
    document_find(SYNTAX_FORM, query, "X-Amz-SignedHeaders", &signature->headers);
    document_find(SYNTAX_FORM, query, SIGNATURE_PARAMETER, &signature->signature);
    document_find(SYNTAX_FORM, query, "X-Amz-Date", &signature->time);
}

/* A signature that left out the host would be good at every other host of the service. */
static bool has_proper_headers(struct slice names)
{
    bool has_host = false;
    if (!slice_has_only(names, LOWER DIGITS "-_.;"))
        return false;
    for (_cleanup_(strings_free) struct strings seen = {0}; names.len;) {
        struct slice name = slice_cut(&names, ';');
        _cleanup_free_ char *text = xmemdup(name.data, name.len);
        if (seen.count == SIGNED_HEADERS_MAX || !strings_add_once(&seen, text))
            return false;
        has_host |= slice_is(name, "host");
    }
    return has_host;
}

/* Returns false if the credential does not end as a scope does. */
static bool split_credential(struct sigv4 *signature)
{
    struct slice rest = slice_of_buffer(&signature->credential);
    signature->key_id = slice_cut(&rest, '/');
    signature->scope = rest;
    while (rest.len && !slice_is(rest, "aws4_request"))
        signature->service = slice_cut(&rest, '/');
    return rest.len;
}

int sigv4_parse(struct sigv4 *signature, const struct http_message *request)
{
    const char *authorization = fields_get(&request->headers, "authorization");
    if (authorization && text_starts_with(authorization, "AWS4-"))
        read_header(signature, request, slice_of(authorization));
    else if (strstr(request->target, SIGNATURE_PARAMETER "="))
        read_query(signature, message_query(request));
    else
        return -ENOENT;

    if (!slice_has_only(slice_of_buffer(&signature->credential), LETTERS DIGITS "/-_.:@+="))
        return -EBADMSG;
    bool is_whole = split_credential(signature) && signature->key_id.len &&
                    signature->service.len && signature->time.len && signature->signature.len;
    return is_whole && has_proper_headers(slice_of_buffer(&signature->headers)) ? 0 : -EBADMSG;
}

void sigv4_free(struct sigv4 *signature)
{
    buffer_free(&signature->algorithm);
    buffer_free(&signature->credential);
    buffer_free(&signature->time);
    buffer_free(&signature->headers);
    buffer_free(&signature->signature);
    explicit_bzero(signature, sizeof(*signature));
}

static bool is_for_s3(const struct sigv4 *signature)
{
    return slice_is_any(signature->service, "s3|s3express|s3-outposts|s3-object-lambda");
}

/* What stands for the body in the canonical request, or NULL if that is the body's own hash. */
static const char *stated_payload(const struct sigv4 *signature, const struct http_message *request)
{
    if (signature->is_presigned && is_for_s3(signature))
        return "UNSIGNED-PAYLOAD";
    return fields_get(&request->headers, PAYLOAD_HEADER);
}

enum sigv4_payload sigv4_payload(const struct sigv4 *signature, const struct http_message *request)
{
    const char *stated = stated_payload(signature, request);
    if (strcmp(buffer_text(&signature->algorithm), ALGORITHM) != 0)
        return PAYLOAD_UNSUPPORTED;
    if (!stated)
        return PAYLOAD_HASHED;
    if (text_starts_with(stated, "STREAMING-" ALGORITHM "-PAYLOAD"))
        return PAYLOAD_CHUNKS;
    return text_starts_with(stated, "STREAMING-AWS4-") ? PAYLOAD_UNSUPPORTED : PAYLOAD_STATED;
}

static void add_hex(struct buffer *out, const uint8_t hash[SHA256_LEN])
{
    sodium_bin2hex(buffer_extend(out, SHA256_HEX_LEN), SHA256_HEX_LEN + 1, hash, SHA256_LEN);
}

/* Bodies are hashed with OpenSSL, which uses the processor's instructions for it. */
static void add_hash(struct buffer *out, struct slice data)
{
    uint8_t hash[SHA256_LEN];
    add_hex(out, require_memory(SHA256((const uint8_t *)data.data, data.len, hash)));
}

/* The result may overwrite the key. */
static void hmac(struct slice key, struct slice data, uint8_t out[SHA256_LEN])
{
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const uint8_t *)key.data, key.len);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)data.data, data.len);
    crypto_auth_hmacsha256_final(&state, out);
    explicit_bzero(&state, sizeof(state));
}

static void derive_key(struct slice scope, const char *secret, uint8_t key[SHA256_LEN])
{
    _cleanup_(buffer_free) struct buffer first = {0};
    buffer_format(&first, "AWS4%s", secret);
    hmac(slice_of_buffer(&first), slice_cut(&scope, '/'), key);
    while (scope.len)
        hmac((struct slice){(char *)key, SHA256_LEN}, slice_cut(&scope, '/'), key);
}

/* Replaces out with the signature of a string to sign, whose last lines are given. */
static void sign_lines(const struct sigv4 *signature, const uint8_t key[SHA256_LEN],
                       const char *algorithm, const struct buffer *lines, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_format(&text, "%s\n%s\n%.*s\n%s", algorithm, buffer_text(&signature->time),
                  (int)signature->scope.len, signature->scope.data, buffer_text(lines));
    uint8_t code[SHA256_LEN];
    hmac((struct slice){(const char *)key, SHA256_LEN}, slice_of_buffer(&text), code);
    buffer_truncate(out, 0);
    add_hex(out, code);
}

/* S3 signs the path as it is sent. Other services drop empty segments, and encode it once more. */
static void add_path(struct buffer *out, const struct sigv4 *signature, struct slice path)
{
    if (is_for_s3(signature)) {
        add_slice(out, path);
        return;
    }
    for (size_t i = 0; i < path.len; i++) {
        if (!i || path.data[i] != '/' || path.data[i - 1] != '/')
            percent_encode((struct slice){path.data + i, 1}, "/", out);
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_query(struct buffer *out, struct slice query)
{
    _cleanup_(strings_free) struct strings pairs = {0};
    _cleanup_(buffer_free) struct buffer pair = {0}, decoded = {0};
    while (query.len) {
        struct slice value = slice_cut(&query, '&'), name = slice_cut(&value, '=');
        if (!name.len || slice_is(name, SIGNATURE_PARAMETER))
            continue;
        /* A space stands for the '=' while they are sorted, so that "a" comes before "a-b". */
        buffer_truncate(&pair, 0);
        percent_encode(document_decode(SYNTAX_FORM, name, &decoded), "", &pair);
        buffer_add_char(&pair, ' ');
        percent_encode(document_decode(SYNTAX_FORM, value, &decoded), "", &pair);
        strings_add(&pairs, pair.data);
    }
    if (pairs.count)
        qsort(pairs.items, pairs.count, sizeof(char *), compare_texts);
    array_each(text, &pairs) {
        *strchr(*text, ' ') = '=';
        buffer_format(out, "%s%s", text == pairs.items ? "" : "&", *text);
        explicit_bzero(*text, strlen(*text));
    }
}

static void add_words(struct buffer *out, struct slice text)
{
    for (text = slice_trim_ascii(text); text.len;) {
        add_slice(out, slice_take(&text, slice_span_not(text, " \t")));
        text = slice_trim_ascii(text);
        buffer_add(out, " ", text.len > 0);
    }
}

/* Appends a header's value as the destination will get it. Returns false if it will get none. */
static bool add_value(struct buffer *out, const struct http_message *request, struct slice name)
{
    if (slice_is(name, "host")) {
        buffer_add_text(out, request->authority ?: "");
        return true;
    }
    if (slice_is(name, "content-length")) {
        int64_t length = request->is_whole ? (int64_t)request->body.len : request->length;
        buffer_format(out, "%" PRId64, length);
        /* A length of 0 is not sent with every method. */
        return length > 0;
    }
    bool found = false;
    array_each(field, &request->headers) {
        if (!slice_is(name, field->name))
            continue;
        buffer_add(out, ",", found);
        add_words(out, slice_of(field->value));
        found = true;
    }
    return found;
}

/* Appends those of the signed names that the destination will get. */
static void add_present_names(struct buffer *out, const struct sigv4 *signature,
                              const struct http_message *request)
{
    _cleanup_(buffer_free) struct buffer value = {0};
    for (struct slice names = slice_of_buffer(&signature->headers); names.len;) {
        struct slice name = slice_cut(&names, ';');
        if (add_value(&value, request, name)) {
            buffer_add(out, ";", out->len > 0);
            add_slice(out, name);
        }
    }
}

static void sign_request(const struct sigv4 *signature, const struct http_message *request,
                         const uint8_t key[SHA256_LEN], struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer text = {0}, hash = {0};
    buffer_format(&text, "%s\n", request->method);
    add_path(&text, signature, message_path(request));
    buffer_add_char(&text, '\n');
    add_query(&text, message_query(request));
    for (struct slice names = slice_of_buffer(&signature->headers); names.len;) {
        struct slice name = slice_cut(&names, ';');
        buffer_format(&text, "\n%.*s:", (int)name.len, name.data);
        add_value(&text, request, name);
    }
    buffer_format(&text, "\n\n%s\n", buffer_text(&signature->headers));
    const char *stated = stated_payload(signature, request);
    if (stated)
        buffer_add_text(&text, stated);
    else
        add_hash(&text, slice_of_buffer(&request->body));
    add_hash(&hash, slice_of_buffer(&text));
    sign_lines(signature, key, ALGORITHM, &hash, out);
}

enum sigv4_check sigv4_check(const struct sigv4 *signature, const struct http_message *request,
                             const char *secret)
{
    _cleanup_(buffer_free) struct buffer expected = {0}, present = {0};
    uint8_t key[SHA256_LEN];
    derive_key(signature->scope, secret, key);
    sign_request(signature, request, key, &expected);
    if (!strcasecmp(expected.data, buffer_text(&signature->signature)))
        return SIGNATURE_RIGHT;
    add_present_names(&present, signature, request);
    return present.len < signature->headers.len ? SIGNATURE_UNKNOWN : SIGNATURE_WRONG;
}

static void set_parameter(struct http_message *request, const char *name, const struct buffer *text)
{
    _cleanup_(text_edit_free) struct text_edit edit = {.rest = slice_of(request->target)};
    struct document_reader reader = {.syntax = SYNTAX_FORM, .rest = message_query(request)};
    for (struct document_field field; document_next(&reader, &field);) {
        if (!strcasecmp(field.name, name))
            percent_encode(slice_of_buffer(text), "", text_edit_replace(&edit, field.value));
    }
    if (text_edit_finish(&edit))
        message_text_replace(&request->target, slice_of_buffer(&edit.out));
}

void sigv4_set_key_id(struct sigv4 *signature, struct http_message *request, const char *key_id)
{
    struct buffer credential = {0};
    buffer_format(&credential, "%s/%.*s", key_id, (int)signature->scope.len, signature->scope.data);
    buffer_free(&signature->credential);
    signature->credential = credential;
    split_credential(signature);
    if (signature->is_presigned)
        set_parameter(request, "X-Amz-Credential", &signature->credential);
}

/* The body may differ from the client's, as when a secret in a prompt was masked. */
static void restate_hash(const struct sigv4 *signature, struct http_message *request)
{
    _cleanup_(buffer_free) struct buffer hash = {0};
    const char *stated = fields_get(&request->headers, PAYLOAD_HEADER);
    if (!request->is_whole || is_for_s3(signature) || !stated || strlen(stated) != SHA256_HEX_LEN)
        return;
    add_hash(&hash, slice_of_buffer(&request->body));
    fields_set(&request->headers, PAYLOAD_HEADER, hash.data);
}

void sigv4_sign(struct sigv4 *signature, struct http_message *request, const char *secret)
{
    struct buffer present = {0};
    add_present_names(&present, signature, request);
    buffer_free(&signature->headers);
    signature->headers = present;
    if (signature->is_presigned)
        set_parameter(request, "X-Amz-SignedHeaders", &signature->headers);
    restate_hash(signature, request);

    derive_key(signature->scope, secret, signature->key);
    sign_request(signature, request, signature->key, &signature->signature);
    if (signature->is_presigned) {
        set_parameter(request, SIGNATURE_PARAMETER, &signature->signature);
        return;
    }
    _cleanup_(buffer_free) struct buffer value = {0};
    buffer_format(&value, ALGORITHM " Credential=%s, SignedHeaders=%s, Signature=%s",
                  signature->credential.data, signature->headers.data, signature->signature.data);
    fields_set(&request->headers, "Authorization", value.data);
}

void sigv4_sign_chunk(struct sigv4 *signature, struct slice data)
{
    _cleanup_(buffer_free) struct buffer lines = {0};
    buffer_format(&lines, "%s\n", signature->signature.data);
    add_hash(&lines, slice_of(""));
    buffer_add_char(&lines, '\n');
    add_hash(&lines, data);
    sign_lines(signature, signature->key, ALGORITHM "-PAYLOAD", &lines, &signature->signature);
}

void sigv4_sign_trailer(struct sigv4 *signature, struct slice lines)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_format(&text, "%s\n", signature->signature.data);
    add_hash(&text, lines);
    sign_lines(signature, signature->key, ALGORITHM "-TRAILER", &text, &signature->signature);
}
