#include "broker/decoy/holdings.h"

#include "base/text.h"
#include "broker/decoy/escapes.h"
#include "secrets/vault/secret.h"
#include "system/untrusted.h"

/* Up to this length every decoding of a text is tried. A longer one goes by the pre-filter. */
#define THOROUGH_MAX 16384

static struct held_text *add_text(struct holdings *holdings, enum held_text_type type, char *origin,
                                  struct slice text)
{
    struct held_text *held = array_push(&holdings->texts);
    *held = (struct held_text){type, origin,
                               .name = strchr(origin, ':') ? strchr(origin, ':') + 1 : ""};
    buffer_add(&held->text, text.data, text.len);
    return held;
}

void holdings_init(struct holdings *holdings, const struct decoy_options *options)
{
    /* No secret may be evicted, or it would get no decoy. The size of the files bounds them. */
    *holdings = (struct holdings){*options, .by_fingerprint = table_new(SIZE_MAX, NULL)};
    array_each(variable, options->environment) {
        struct slice value = slice_of(*variable), name = slice_cut(&value, '=');
        add_text(holdings, HELD_VARIABLE, xformat("env:%.*s", (int)name.len, name.data), value);
    }
    struct held_text *args = add_text(holdings, HELD_ARGUMENTS, xstrdup("argv"), (struct slice){0});
    for (char *const *arg = options->args; *arg; arg++)
        buffer_add(&args->text, *arg, strlen(*arg) + 1);
}

static void free_secret(struct held_secret *secret)
{
    buffer_free(&secret->real);
    array_each(companion, &secret->companions)
        buffer_free(companion);
    array_free(&secret->companions);
    strings_free(&secret->origins);
    strings_free(&secret->reached);
    free(secret->decoy);
    free(secret);
}

void holdings_free(struct holdings *holdings)
{
    array_each(secret, &holdings->secrets)
        free_secret(*secret);
    array_each(held, &holdings->texts) {
        free(held->origin);
        free(held->resolved);
        buffer_free(&held->text);
    }
    array_free(&holdings->secrets);
    array_free(&holdings->texts);
    strings_free(&holdings->granted_names);
    table_free(&holdings->by_fingerprint);
}

static fingerprint_t fingerprint_for(const struct holdings *holdings, const struct finding *finding)
{
    return vault_fingerprint(observer_vault(holdings->options.observer), finding->value,
                             finding->len);
}

struct held_secret *holdings_find(const struct holdings *holdings, const struct finding *finding)
{
    fingerprint_t fingerprint = fingerprint_for(holdings, finding);
    return table_peek(holdings->by_fingerprint, KEY(fingerprint));
}

struct held_secret *holdings_owner(const struct holdings *holdings, const struct value_match *match)
{
    return table_peek(holdings->by_fingerprint, KEY(secret_description(match->owner)->fingerprint));
}

const struct credential_fact *holdings_describe(const struct holdings *holdings,
                                                const struct held_secret *secret)
{
    static const struct credential_fact evicted = {.kind = "generic", .origin = "unknown"};
    const struct secret *known =
        secret_find(observer_vault(holdings->options.observer), secret->fingerprint);
    return known ? secret_description(known) : &evicted;
}

static struct held_secret *new_secret(struct holdings *holdings, const struct finding *finding)
{
    struct held_secret *secret = *array_push(&holdings->secrets) = xalloc(sizeof(*secret));
    secret->fingerprint = fingerprint_for(holdings, finding);
    buffer_add(&secret->real, finding->value, finding->len);
    const char *random = finding->random_len ? memmem(finding->value, finding->len, finding->random,
                                                      finding->random_len)
                                             : NULL;
    size_t start = random ? random - finding->value : 0;
    secret->random = (struct span){start, random ? start + finding->random_len : finding->len};
    return table_put(holdings->by_fingerprint, KEY(secret->fingerprint), secret);
}

static void add_companion(struct held_secret *secret, struct slice text)
{
    array_each(known, &secret->companions) {
        if (known->len == text.len && !memcmp(known->data, text.data, text.len))
            return;
    }
    buffer_add(array_push(&secret->companions), text.data, text.len);
}

static void add_companions(struct held_secret *secret, const struct finding *finding)
{
    /* Another program may read more of the line as the value, such as what follows a '#'. */
    struct slice value = {finding->value, finding->len};
    struct slice other = {finding->random, finding->random_len};
    if (other.len > value.len && escapes_match(other, value) != other.len && slice_is_text(other))
        add_companion(secret, other);

    static const char *const private_members[] = {"p", "q", "dp", "dq", "qi"}; /* RFC 7518 */
    bool is_web_key = json_get_text(finding->siblings, "kty");
    for (size_t i = 0; is_web_key && i < ARRAY_SIZE(private_members); i++) {
        const char *member = json_get_text(finding->siblings, private_members[i]);
        if (member && strlen(member) >= MATCH_LEN)
            add_companion(secret, slice_of(member));
    }
}

static bool is_other_protocol(struct slice scheme)
{
    while (slice_has_any(scheme, "+")) /* as in "git+https" */
        slice_cut(&scheme, '+');
    return scheme.len && !slice_is_any(scheme, "http|https|ws|wss|grpc|grpcs|oci|docker");
}

void holdings_add_secret(struct holdings *holdings, const struct finding *finding,
                         const char *origin)
{
    if (finding->is_context || !finding->len)
        return;
    struct held_secret *secret = holdings_find(holdings, finding) ?: new_secret(holdings, finding);
    secret->is_distinctive |= finding->random_len || finding->len >= MATCH_LEN;
    secret->in_base64 |= finding->in_base64;
    secret->in_other_protocol |= is_other_protocol(finding->scheme);
    strings_add_once(&secret->origins, origin);
    add_companions(secret, finding);
}

/* Why a file may hold secrets that were not found, or NULL. */
static const char *doubt_about(const struct searched_file *file)
{
    if (!file->is_whole)
        return "it is too large to search";
    if (file->is_malformed)
        return "it is malformed";
    if (file->is_understood)
        return NULL;
    if (file->entry->format == FORMAT_OPAQUE)
        return "its format is opaque";
    /* Settings that are too long to parse have been searched by shape and by name. */
    bool is_long_settings = file->kind->ambient && file->text.len > MAX_PARSED;
    return is_long_settings ? NULL : "its secrets were not found";
}

void holdings_add_file(struct holdings *holdings, const struct searched_file *file)
{
    _cleanup_free_ char *resolved = untrusted_resolved_path(file->fd) ?: xstrdup(file->path);
    array_each(held, &holdings->texts) {
        if (text_equal(held->name, file->path))
            return;
    }
    struct held_text *held =
        add_text(holdings, HELD_FILE, xformat("file:%s", file->path), file->text);
    held->resolved = take_ptr(resolved);
    held->kind = file->kind;
    held->entry = file->entry;
    held->withheld = doubt_about(file);
}

void holdings_discover(const struct holdings *holdings, const struct held_text *of,
                       const struct buffer *text, finding_handler *handler, void *context)
{
    const struct rules *rules = holdings->options.rules;
    if (of->type == HELD_VARIABLE)
        discover_variable(rules, of->name, buffer_text(text), handler, context);
    else if (of->type == HELD_ARGUMENTS)
        discover_text(rules, buffer_text(text), text->len, handler, context);
    else
        discover_file(rules, of->kind, of->entry, buffer_text(text), text->len, NULL, handler,
                      context);
}

void holdings_match(const struct holdings *holdings, const struct buffer *text,
                    match_handler *handler, void *context)
{
    matcher_find(vault_matcher(observer_vault(holdings->options.observer)), buffer_text(text),
                 text->len, text->len <= THOROUGH_MAX ? MATCH_THOROUGH : MATCH_BULK, handler,
                 context);
}

const char *holdings_variable(const struct holdings *holdings, const char *name)
{
    return environment_get(holdings->options.environment, name);
}

struct folders holdings_folders(const struct holdings *holdings)
{
    return (struct folders){(char *)holdings_variable(holdings, "HOME"),
                            (char *)holdings->options.directory};
}

struct user_ids holdings_user(const struct holdings *holdings)
{
    return (struct user_ids){holdings->options.uid, holdings->options.gid};
}
