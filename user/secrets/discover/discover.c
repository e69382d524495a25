#include "secrets/discover.h"

#include <errno.h>

#include "secrets/discover/formats.h"

/*
 * A value inside a value is searched again. All those searches together may cover this many times
 * the length of the whole text.
 */
#define NESTED_BUDGET 48

static struct search new_search(const struct rules *rules, finding_handler *handler, void *context,
                                size_t *found)
{
    return (struct search){.rules = rules, .handler = handler, .context = context, .found = found};
}

void discover_variable(const struct rules *rules, const char *name, const char *value,
                       finding_handler *handler, void *context)
{
    size_t found = 0;
    struct search search = new_search(rules, handler, context, &found);
    size_t budget = NESTED_BUDGET * strlen(value);
    search.budget = &budget;
    search_named(&search, name, slice_of(value), false);
}

void discover_text(const struct rules *rules, const char *text, size_t len,
                   finding_handler *handler, void *context)
{
    size_t found = 0;
    struct search search = new_search(rules, handler, context, &found);
    search_text(&search, (struct slice){text, len});
}

static bool is_one_word(struct slice text)
{
    return !slice_has_any(text, " \t\n");
}

static enum file_format guess_format(struct slice text)
{
    if (slice_starts(text, "{") || slice_starts(text, "[{"))
        return FORMAT_JSON;
    if (slice_starts(text, "-----BEGIN"))
        return FORMAT_TEXT;
    if (slice_starts(text, "<"))
        return FORMAT_XML;
    if (looks_like_yaml(text))
        return FORMAT_KUBECONFIG;

    struct slice after_name = slice_from(text, slice_span(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
                                                                "abcdefghijklmnopqrstuvwxyz"));
    bool assigns = slice_skip(&after_name, "=") && after_name.len > 1;
    return is_one_word(text) && !assigns ? FORMAT_TOKEN : FORMAT_INI;
}

/* The whole file is the secret. */
static bool search_token(const struct search *search, struct slice text)
{
    while (slice_starts(text, "#")) {
        slice_cut(&text, '\n');
        text = slice_trim(text);
    }
    struct slice token = slice_unquote(slice_trim(slice_cut(&text, '\n')));
    if (!is_one_word(token))
        return false;

    search_named(search, "", token, true);
    text = slice_trim(text);
    return !text.len || *text.data == '#';
}

/*
 * Returns whether the text is in that format. Text that is not is still searched as far as
 * possible.
 */
static bool search_as(const struct search *search, enum file_format format, struct slice text,
                      const struct strings *keys, struct flaw *flaw)
{
    bool parsable = text.len <= MAX_PARSED && !memchr(text.data, '\0', text.len);
    if (parsable && format == FORMAT_TOKEN && search_token(search, slice_trim(text)))
        return true;
    if (!keys->count && !holds_variables(format))
        keys = &search->rules->lists[LIST_DEFAULT_FILE_KEYS].texts;
    if (parsable && has_parser(format)) {
        *flaw = search_parsed(search, format, text, keys);
        if (!flaw->cause)
            return true;
    }

    /* A broken file still has a key and its value on most lines. */
    bool is_nested = format == FORMAT_JSON || format == FORMAT_YAML ||
                     format == FORMAT_KUBECONFIG || format == FORMAT_TOML || format == FORMAT_HCL;
    if (parsable && is_nested && !*search->found)
        search_parsed(search, FORMAT_INI, text, keys);
    search_text(search, text);
    return format == FORMAT_TEXT || format == FORMAT_KEY;
}

/*
 * A second pass, for a credential file in which the first found nothing. The secret may be under a
 * key that the catalogue does not know, or on a line of its own.
 */
static void search_unknown_keys(const struct search *search, enum file_format format,
                                struct slice text, const struct strings *keys)
{
    /* Start-up files and histories hold commands, whose arguments may be anything. */
    bool is_history = format == FORMAT_TEXT && (!search->owner || search->owner->ambient);
    if (format == FORMAT_SHELL || format == FORMAT_DIRECTIVES || is_history)
        return;

    struct search again = *search;
    again.among_secrets = again.is_second_pass = true;
    if (has_parser(format))
        search_as(&again, format, text, keys, &(struct flaw){0});
    else if (format == FORMAT_TEXT && is_one_word(slice_trim(text)))
        search_named(&again, "", text, false);
}

/* Returns whether the file was understood. */
static bool search_file(const struct search *search, const struct credential_file *file,
                        struct slice text, struct flaw *flaw)
{
    struct slice trimmed = slice_trim(text);
    if (!trimmed.len)
        return true;

    /* A file of these formats exists to hold a secret, so finding none means that it was missed. */
    bool must_hold = file->format == FORMAT_AUTO || file->format == FORMAT_KEY;
    enum file_format format = file->format == FORMAT_AUTO ? guess_format(trimmed) : file->format;
    bool understood = search_as(search, format, text, &file->keys, flaw);
    if (!*search->found)
        search_unknown_keys(search, format, text, &file->keys);
    /* If the format was only guessed, a parse error does not mean that the file is malformed. */
    if (format != file->format)
        *flaw = (struct flaw){0};
    return understood && (!must_hold || *search->found);
}

int discover_file(const struct rules *rules, const struct credential_kind *kind,
                  const struct credential_file *file, const char *text, size_t len,
                  struct flaw *flaw, finding_handler *handler, void *context)
{
    size_t found = 0;
    struct search search = new_search(rules, handler, context, &found);
    search.decoded = true;
    /*
     * The secrets in a file belong to the file's kind. The exception is a kind such as .env, which
     * has neither homes nor places and so says nothing of whose its secrets are.
     */
    if (!kind->ambient || kind->homes.count || kind->places.count || file->format == FORMAT_TOKEN)
        search.owner = kind;

    size_t budget = NESTED_BUDGET * (len + 1);
    search.budget = file->format == FORMAT_TEXT ? NULL : &budget;
    struct slice bytes = {text ? text : "", len};
    _cleanup_(buffer_free) struct buffer plain = {0};
    normalize_text(bytes, &plain);
    if (slice_starts(slice_trim(slice_of_buffer(&plain)), "{"))
        search.json_file = slice_of_buffer(&plain);
    struct flaw first = {0};
    bool understood = scan_binary_key(&search, bytes) ||
                      (search_file(&search, file, slice_of_buffer(&plain), &first) && budget);
    if (flaw)
        *flaw = first;
    return understood ? 0 : -EBADMSG;
}

void discover_metadata(const struct rules *rules, const char *body, size_t len,
                       finding_handler *handler, void *context)
{

    size_t found = 0;
    struct search search = new_search(rules, handler, context, &found);
    search.decoded = true;
    search.owner = rules_kind(rules, "metadata");
    struct slice text = slice_trim((struct slice){body ? body : "", len});
    search_as(&search, slice_starts(text, "{") ? FORMAT_JSON : FORMAT_TEXT, text,
              &rules->lists[LIST_METADATA_KEYS].texts, &(struct flaw){0});
}
