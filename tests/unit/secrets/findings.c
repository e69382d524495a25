#include "findings.h"

#include <sodium.h>
#include <stdio.h>

#include "base/buffer.h"

struct rules *catalogue;
static struct findings last;
static struct strings kept;
static struct rng rng = {20260105};

int load_catalogue(_unused_ void **state)
{
    return rules_new(&catalogue);
}

static void forget(void)
{
    last.count = 0;
    strings_free(&last.spellings);
}

int free_catalogue(_unused_ void **state)
{
    forget();
    strings_free(&kept);
    rules_free(&catalogue);
    return 0;
}

static void copy(char *out, size_t size, const char *text, size_t len)
{
    snprintf(out, size, "%.*s", (int)MIN(len, size), text ? text : "");
}

static void collect(const struct finding *finding, _unused_ void *context)
{
    if (last.count == ARRAY_SIZE(last.items))
        return;

    _cleanup_free_ char *spelling = xmemdup(finding->random, finding->random_len);
    strings_add_once(&last.spellings, spelling);
    struct found *found = &last.items[last.count];
    copy(found->value, sizeof(found->value), finding->value, finding->len);
    for (size_t i = 0; i < last.count; i++) {
        if (strcmp(last.items[i].value, found->value) == 0)
            return;
    }
    last.count++;

    _cleanup_(buffer_free) struct buffer homes = {0};
    array_each(home, &finding->homes)
        buffer_format(&homes, "%s%s", homes.len ? " " : "", *home);
    copy(found->homes, sizeof(found->homes), homes.data, homes.len);
    copy(found->kind, sizeof(found->kind), finding->kind->kind, SIZE_MAX);
    copy(found->random, sizeof(found->random), finding->random, finding->random_len);
    copy(found->raw, sizeof(found->raw), finding->raw, finding->raw_len);
    copy(found->key_id, sizeof(found->key_id), finding->key_id, SIZE_MAX);
    copy(found->subject, sizeof(found->subject), finding->subject, SIZE_MAX);
    found->expires = finding->expires;
}

const struct findings *find_in_variable(const char *name, const char *value)
{
    forget();
    discover_variable(catalogue, name, value, collect, NULL);
    return &last;
}

const struct findings *find_in_text(const char *text, size_t len)
{
    forget();
    discover_text(catalogue, text, len, collect, NULL);
    return &last;
}

const struct findings *find_in_file(const char *path, const char *text, size_t len)
{
    const struct credential_kind *kind;
    const struct credential_file *file = rules_file(catalogue, path, &kind);
    assert_non_null(file);
    forget();
    last.result = discover_file(catalogue, kind, file, text, len, &last.flaw, collect, NULL);
    return &last;
}

const struct findings *find_in_format(enum file_format format, const char *text)
{
    forget();
    last.result = discover_file(catalogue, rules_kind(catalogue, "dotenv"),
                                &(struct credential_file){.format = format}, text, strlen(text),
                                &last.flaw, collect, NULL);
    return &last;
}

const struct findings *find_in_metadata(const char *body)
{
    forget();
    discover_metadata(catalogue, body, strlen(body), collect, NULL);
    return &last;
}

static char *keep(char *text)
{
    return *array_push(&kept) = text;
}

const char *spell(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    assert_true(vasprintf(&text, format, args) >= 0);
    va_end(args);
    return keep(text);
}

const char *fake_text(size_t len, const char *alphabet)
{
    return rng_text(&rng, keep(xalloc(len + 1)), len, alphabet);
}

static const char *encode(const char *text, int variant)
{
    size_t size = sodium_base64_encoded_len(strlen(text), variant);
    return sodium_bin2base64(keep(xalloc(size)), size, (const uint8_t *)text, strlen(text),
                             variant);
}

const char *fake_base64(const char *text)
{
    return encode(text, sodium_base64_VARIANT_ORIGINAL);
}

/* Fills the template up to its end or the next @], and moves past that. */
static const char *fill_part(const char **template, const char *secret)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    for (const char *at; *(at = *template);) {
        int mark = *at == '@' && at[1] && strchr("S[]", at[1]) ? at[1] : 0;
        *template += mark ? 2 : 1;
        if (mark == ']')
            break;
        if (mark)
            buffer_add_text(&out, mark == 'S' ? secret : fake_base64(fill_part(template, secret)));
        else
            buffer_add_char(&out, *at);
    }
    return spell("%s", buffer_text(&out));
}

const char *fill(const char *template, const char *secret)
{
    return fill_part(&template, secret);
}

const char *fake_jwt(const char *claims)
{
    int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
    return spell("%s.%s.%s", encode("{\"alg\":\"HS256\"}", variant), encode(claims, variant),
                 fake_text(43, ALNUM "-_"));
}
