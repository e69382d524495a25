#include "broker/auth/swap.h"

#include <ctype.h>

#include "base/json.h"
#include "base/text.h"
#include "broker/auth/document.h"
#include "broker/auth/places.h"
#include "broker/exchange/coding.h"
#include "broker/exchange/collect.h"
#include "broker/exchange/provider.h"

/*
 * One walk over a request. Finding and swapping take the same walk, so that nothing is attached in
 * a place that the grants and the detector were not told of.
 */
struct swap_walk {
    struct exchange *exchange;
    struct brokered **items; /* the credentials to look for */
    size_t count;
    bool swaps;
};

/* Returns whether the credential's decoy, which was found in this field, is to be swapped. */
static bool claim(const struct swap_walk *walk, struct brokered *credential, enum request_part part,
                  const char *name)
{
    struct exchange *exchange = walk->exchange;
    if (!places_has_field(exchange, credential, part, name))
        return false;
    if (walk->swaps)
        return true;
    if (!places_has_destination(exchange, credential))
        return false;
    if (part != PART_HEADER && keys_are_equal(slice_of(name), slice_of("refresh_token")))
        exchange->refresh_token = credential;
    if (!exchange_has_login(exchange, credential))
        *array_push(&exchange->logins) = credential;
    return false;
}

/* Finds a word that is no part of a longer one. The result's data is NULL if there is none. */
static struct slice find_word(struct slice text, const char *word)
{
    size_t len = strnlen(word, text.len + 1);
    for (const char *at = text.data; (at = memmem(at, slice_end(text) - at, word, len)); at++) {
        if ((at == text.data || !isalnum((uint8_t)at[-1])) &&
            (at + len == slice_end(text) || !isalnum((uint8_t)at[len])))
            return (struct slice){at, len};
    }
    return (struct slice){0};
}

/* Cookies, and the passwords of OAuth clients, are percent-encoded. */
static struct slice find_encoded_word(struct slice text, const char *word)
{
    _cleanup_(buffer_free) struct buffer encoded = {0};
    if (!memchr(text.data, '%', text.len))
        return (struct slice){0};
    percent_encode(slice_of(word), "", &encoded);
    return find_word(text, buffer_text(&encoded));
}

/* A server fetches the URL in a header such as x-ms-copy-source, so that must be a home too. */
static bool is_foreign_url(const struct brokered *credential, const char *text)
{
    if (!strcasestr(text, "http://") && !strcasestr(text, "https://"))
        return false;
    uint16_t port = 0;
    _cleanup_free_ char *host = text_starts_with(text, "https://") ? host_split(text, &port) : NULL;
    return !host || strpbrk(text, "@\\# ,") || !brokered_is_home(credential, host, port ?: 443);
}

/* Looks in a header's value, or in what its base64 stands for. Returns whether that changed. */
static bool visit_text(const struct swap_walk *walk, const char *name, char **value, bool is_raw)
{
    bool changed = false;
    struct slice text = slice_of(*value);
    array_each(item, walk) {
        struct brokered *credential = *item;
        struct slice plain = find_word(text, credential->decoy);
        struct slice found = plain.data ? plain : find_encoded_word(text, credential->decoy);
        if (!found.data || is_foreign_url(credential, *value) ||
            (is_raw && plain.data && strpbrk(credential->real, "\r\n")) ||
            !claim(walk, credential, PART_HEADER, name))
            continue;

        _cleanup_(text_edit_free) struct text_edit edit = {.rest = text};
        if (plain.data)
            buffer_add_text(text_edit_replace(&edit, found), credential->real);
        else
            percent_encode(slice_of(credential->real), "", text_edit_replace(&edit, found));
        changed = text_edit_finish(&edit);
        message_text_replace(value, slice_of_buffer(&edit.out));
        text = slice_of(*value);
    }
    return changed;
}

/* Basic is the usual scheme with base64, but registries and others use it after Bearer too. */
static void visit_base64(const struct swap_walk *walk, struct message_field *header)
{
    struct slice encoded = slice_of(header->value);
    slice_cut(&encoded, ' ');
    encoded = slice_trim_ascii(encoded);
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (!encoded.len || !slice_decode_base64(encoded, &decoded) ||
        strlen(buffer_text(&decoded)) != decoded.len)
        return;

    char *login = buffer_take(&decoded);
    if (visit_text(walk, header->name, &login, false)) {
        buffer_add(&decoded, header->value, encoded.data - header->value);
        base64_encode(slice_of(login), &decoded);
        message_text_replace(&header->value, slice_of_buffer(&decoded));
    }
    text_wipe(&login);
}

static void visit_headers(const struct swap_walk *walk)
{
    array_each(header, &walk->exchange->request.headers) {
        if (!visit_text(walk, header->name, &header->value, true) &&
            slice_is(slice_tail(slice_of(header->name), strlen("authorization")), "authorization"))
            visit_base64(walk, header);
    }
}

static bool is_decoy(struct slice text, const struct brokered *credential)
{
    return strnlen(credential->decoy, text.len + 1) == text.len &&
           !memcmp(text.data, credential->decoy, text.len);
}

/*
 * A field counts only if the decoy is all of its value. A script may put a decoy into a form with
 * no encoding, so the value is compared as it stands too.
 */
static struct brokered *find_in_field(const struct swap_walk *walk, enum document_syntax syntax,
                                      const struct document_field *field, struct buffer *scratch)
{
    if (field->depth != 1)
        return NULL;
    struct slice value = document_decode(syntax, field->value, scratch);
    array_each(item, walk) {
        if (is_decoy(value, *item) || is_decoy(field->value, *item))
            return *item;
    }
    return NULL;
}

static void visit_fields(const struct swap_walk *walk, enum request_part part,
                         enum document_syntax syntax, struct text_edit *edit)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct document_reader reader = {.syntax = syntax, .rest = edit->rest};
    for (struct document_field field; document_next(&reader, &field);) {
        struct brokered *credential = find_in_field(walk, syntax, &field, &decoded);
        if (credential && claim(walk, credential, part, field.name))
            document_encode(syntax, slice_of(credential->real),
                            text_edit_replace(edit, field.value));
    }
}

/* A webhook's secret may be its whole URL, of which a request's target has only the path. */
static const char *without_origin(const char *value)
{
    const char *authority = strstr(value, "://");
    return authority ? strchr(authority + strlen("://"), '/') ?: value : value;
}

static void visit_path(const struct swap_walk *walk, struct text_edit *edit)
{
    struct slice path = message_path(&walk->exchange->request);
    array_each(item, walk) {
        const char *decoy = without_origin((*item)->decoy), *found = slice_find(path, decoy);
        if (found && claim(walk, *item, PART_PATH, "")) {
            percent_encode(slice_of(without_origin((*item)->real)),
                           "/:@+=", text_edit_replace(edit, (struct slice){found, strlen(decoy)}));
            return;
        }
    }
}

static void visit_target(const struct swap_walk *walk)
{
    struct http_message *request = &walk->exchange->request;
    _cleanup_(text_edit_free) struct text_edit path = {.rest = slice_of(request->target)};
    visit_path(walk, &path);
    if (text_edit_finish(&path))
        message_text_replace(&request->target, slice_of_buffer(&path.out));

    _cleanup_(text_edit_free) struct text_edit query = {.rest = message_query(request)};
    visit_fields(walk, PART_QUERY, SYNTAX_FORM, &query);
    if (text_edit_finish(&query)) {
        _cleanup_(buffer_free) struct buffer target = {0};
        buffer_add(&target, request->target, message_path(request).len + 1);
        buffer_add(&target, query.out.data, query.out.len);
        message_text_replace(&request->target, slice_of_buffer(&target));
    }
}

bool swap_reads_body(const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    if (!text_equal(request->method, "POST") ||
        fields_count(&request->headers, "content-type") != 1)
        return false;
    enum document_syntax syntax = document_syntax_of(request);
    return syntax != SYNTAX_NONE && syntax != SYNTAX_XML && !coding_of_message(request) &&
           !exchange_is_prompt(exchange);
}

/* Whether the body starts with the boundary that its type states, and the type says no more. */
static bool has_stated_boundary(const struct http_message *request)
{
    struct slice type = slice_of(fields_get(&request->headers, "content-type"));
    struct slice body = slice_of_buffer(&request->body);
    slice_cut(&type, ';');
    type = slice_trim_ascii(type);
    if (!slice_skip(&type, "boundary=") || !slice_skip(&body, "--"))
        return false;
    struct slice stated = slice_unquote(type), first = slice_cut_at(&body, "\r\n");
    return slice_has_only(stated, LETTERS DIGITS "-_.") && stated.len == first.len &&
           !memcmp(stated.data, first.data, first.len);
}

/* In a malformed document, the server may take for data what looks like a field here. */
static bool is_well_formed(enum document_syntax syntax, const struct http_message *request)
{
    const struct buffer *body = &request->body;
    if (syntax == SYNTAX_MULTIPART)
        return has_stated_boundary(request);
    _cleanup_(json_wipe) cJSON *root = NULL;
    if (syntax == SYNTAX_JSON)
        return !json_parse(&root, body->data, body->len, NULL);
    return !slice_has_any(slice_trim_ascii(slice_of_buffer(body)), "\"\r\n");
}

/* Most bodies have no decoy in a field, and need not be parsed in full. */
static bool may_hold_decoy(const struct swap_walk *walk, enum document_syntax syntax,
                           struct slice body)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct document_reader reader = {.syntax = syntax, .rest = body};
    for (struct document_field field; document_next(&reader, &field);) {
        if (find_in_field(walk, syntax, &field, &decoded))
            return true;
    }
    return false;
}

static void visit_body(const struct swap_walk *walk)
{
    struct buffer *body = &walk->exchange->request.body;
    if (!body->len || body->len > BODY_SMALL || !swap_reads_body(walk->exchange))
        return;
    enum document_syntax syntax = document_syntax_of(&walk->exchange->request);
    if (!may_hold_decoy(walk, syntax, slice_of_buffer(body)) ||
        !is_well_formed(syntax, &walk->exchange->request))
        return;
    _cleanup_(text_edit_free) struct text_edit edit = {.rest = slice_of_buffer(body)};
    visit_fields(walk, PART_BODY, syntax, &edit);
    if (text_edit_finish(&edit)) {
        buffer_truncate(body, 0);
        buffer_add(body, edit.out.data, edit.out.len);
    }
}

static void visit(const struct swap_walk *walk)
{
    /* The answer to TRACE is the request itself. */
    if (!walk->count || !strcmp(walk->exchange->request.method, "TRACE"))
        return;
    visit_headers(walk);
    visit_target(walk);
    visit_body(walk);
}

void swap_find_logins(struct exchange *exchange)
{
    const struct keyring *keyring = &exchange->session->keyring;
    visit(&(struct swap_walk){exchange, keyring->credentials.items, keyring->credentials.count,
                              false});
}

void swap_logins(struct exchange *exchange)
{
    visit(&(struct swap_walk){exchange, exchange->logins.items, exchange->logins.count, true});
}
