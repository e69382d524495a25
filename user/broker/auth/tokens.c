#include "broker/auth/tokens.h"

#include "broker/auth/document.h"
#include "broker/auth/issued.h"

#define TOKEN_MIN 8
#define TOKEN_MAX 16384
#define TOKENS_AT_ONCE_MAX 16
#define TOKEN_DEPTH_MAX 6

/* The fields that hold tokens. Their names are compared by keys_are_equal(). */
static const struct token_role roles[] = {
    {"access_token", .stored_as = "access*"},
    {"id_token", .place = "body:subject_token", .stored_as = "id?token"},
    {"refresh_token", .place = "body:refresh_token", .refreshes = true},
    {"identity_token", .place = "body:refresh_token", .refreshes = true}, /* registries */
    {"token", .is_outermost = true},                                      /* registries, GitHub */
    {"client_token", .place = "header:x-vault-token"},                    /* Vault */
    {"raw_key", .place = "header:x-api-key"},          /* Claude Code's login to the Console */
    {"authorizationToken", .may_be_basic = true},      /* ECR, CodeArtifact */
    {"SecretAccessKey", .kind = "aws", .signs = true}, /* STS and its like */
    {"SessionToken", .kind = "aws-session", .place = "header:x-amz-s3session-token"},
};

static const struct token_role *role_of(const struct document_field *field, bool has_aws_key,
                                        unsigned top)
{
    /* The services that give a machine or a container its role have a shorter name for one. */
    const char *name = has_aws_key && !strcmp(field->name, "Token") ? "SessionToken" : field->name;
    for (const struct token_role *role = roles; role < roles + ARRAY_SIZE(roles); role++) {
        if (keys_are_equal(slice_of(name), slice_of(role->field)))
            return field->depth <= (role->is_outermost ? top : TOKEN_DEPTH_MAX) ? role : NULL;
    }
    return NULL;
}

/* A token goes into headers and files later, so it must not be able to break out of one. */
static bool is_token(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    }
    return text.len >= TOKEN_MIN;
}

/* The body decides, since token services are careless with Content-Type. */
static enum document_syntax syntax_of(struct slice body)
{
    slice_skip(&body, "\xef\xbb\xbf");
    body = slice_trim_ascii(body);
    if (slice_starts(body, "{") || slice_starts(body, "["))
        return SYNTAX_JSON;
    return slice_starts(body, "<") ? SYNTAX_XML : SYNTAX_FORM;
}

/* ECR issues "AWS:PASSWORD" in base64, and clients take the password out. */
static bool add_basic_decoy(const struct token_grant *grant, const struct token_role *role,
                            struct slice value, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer login = {0};
    if (!role->may_be_basic || !slice_decode_base64(value, &login))
        return false;
    struct slice password = slice_of_buffer(&login);
    if (!slice_skip(&password, "AWS:") || !is_token(password))
        return false;
    _cleanup_(buffer_free) struct buffer decoy = {0};
    buffer_format(&decoy, "AWS:%s", issued_add(grant, role, password.data));
    base64_encode(slice_of_buffer(&decoy), out);
    return true;
}

/* Only the answer to a refresh may replace a saved token, and that always has an access token. */
static bool is_rotation(const struct exchange *exchange, enum document_syntax syntax,
                        struct slice body)
{
    _cleanup_(buffer_free) struct buffer next = {0};
    return exchange->refresh_token && exchange->response.status / 100 == 2 &&
           (document_find(syntax, body, "access_token", NULL) ||
            document_find(syntax, body, "id_token", NULL) ||
            document_find(syntax, body, "token", NULL)) &&
           document_find(syntax, body, "refresh_token", &next) &&
           is_token(slice_of_buffer(&next)) && issued_is_new(exchange, next.data);
}

bool tokens_replace(struct exchange *exchange, struct slice body, struct buffer *out)
{
    enum document_syntax syntax = syntax_of(body);
    _cleanup_(buffer_free) struct buffer key_id = {0}, value = {0}, basic = {0};
    document_find(syntax, body, "AccessKeyId", &key_id);
    struct token_grant grant = {exchange, key_id.data, is_rotation(exchange, syntax, body)};

    _cleanup_(text_edit_free) struct text_edit edit = {.rest = body};
    struct document_reader reader = {.syntax = syntax, .rest = body};
    /* Kubernetes answers a TokenRequest with the token under "status". */
    unsigned top = document_find(syntax, body, "expirationTimestamp", NULL) ? 2 : 1;
    size_t count = 0;
    for (struct document_field field; document_next(&reader, &field);) {
        const struct token_role *role = role_of(&field, key_id.len, top);
        if (!role || !is_token(document_decode(syntax, field.value, &value)))
            continue;
        struct buffer *place = text_edit_replace(&edit, field.value);
        /* A token past these bounds is dropped, so that one response cannot fill the keyring. */
        if (++count > TOKENS_AT_ONCE_MAX || value.len > TOKEN_MAX)
            continue;
        buffer_truncate(&basic, 0);
        if (add_basic_decoy(&grant, role, slice_of_buffer(&value), &basic))
            document_encode(syntax, slice_of_buffer(&basic), place);
        else
            document_encode(syntax, slice_of(issued_add(&grant, role, value.data)), place);
    }
    if (!text_edit_finish(&edit))
        return false;
    buffer_add(out, edit.out.data, edit.out.len);
    return true;
}
