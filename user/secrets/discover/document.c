/* Searches text in a given format, whether a file or a value holds it. */
#include "secrets/discover/formats.h"

static format_parser *const parsers[FILE_FORMATS] = {
    [FORMAT_DOTENV] = parse_dotenv,
    [FORMAT_INI] = parse_ini,
    [FORMAT_JSON] = parse_json,
    [FORMAT_YAML] = parse_yaml,
    [FORMAT_XML] = parse_xml,
    [FORMAT_NETRC] = parse_netrc,
    [FORMAT_NPMRC] = parse_npmrc,
    [FORMAT_PGPASS] = parse_pgpass,
    [FORMAT_SHADOW] = parse_shadow,
    [FORMAT_KUBECONFIG] = parse_kubeconfig,
    [FORMAT_TOML] = parse_toml,
    [FORMAT_HCL] = parse_hcl,
    [FORMAT_SHELL] = parse_shell,
    [FORMAT_RCLONE] = parse_ini,
    [FORMAT_DIRECTIVES] = parse_directives,
    [FORMAT_CSV] = parse_csv,
};

void flaw_note(struct flaw *flaw, const char *start, const char *at, const char *cause)
{
    if (flaw->cause)
        return;
    *flaw = (struct flaw){1, cause};
    for (; start < at; start++)
        flaw->line += *start == '\n';
}

void normalize_text(struct slice text, struct buffer *out)
{
    bool little = slice_skip(&text, "\xff\xfe"), big = !little && slice_skip(&text, "\xfe\xff");
    slice_skip(&text, "\xef\xbb\xbf");

    char previous = 0;
    for (size_t i = big; i < text.len; i += little || big ? 2 : 1) {
        char c = text.data[i];
        if (c != '\n' || previous != '\r')
            buffer_add_char(out, (char)(c == '\r' ? '\n' : c));
        previous = c;
    }
}

bool looks_like_yaml(struct slice text)
{
    struct slice rest = slice_from(text, slice_span(text, LETTERS DIGITS "_-."));
    if (slice_starts(text, "---"))
        return !slice_starts(text, "----");
    return rest.len < text.len && slice_skip(&rest, ":") && (!rest.len || slice_span(rest, " \n"));
}

bool has_parser(enum file_format format)
{
    return parsers[format];
}

struct flaw search_parsed(const struct search *search, enum file_format format, struct slice text,
                          const struct strings *keys)
{
    struct search inner = *search;
    inner.is_rclone = format == FORMAT_RCLONE;
    _cleanup_(json_wipe) cJSON *root = cJSON_CreateObject();
    struct flaw flaw = parsers[format](text, root);
    tree_search(&inner, root, keys, format);
    return flaw;
}

cJSON *discover_parse(enum file_format format, const char *text, size_t len)
{
    _cleanup_(buffer_free) struct buffer plain = {0};
    cJSON *root = cJSON_CreateObject();
    if (parsers[format] && len && len <= MAX_PARSED && !memchr(text, '\0', len)) {
        normalize_text((struct slice){text, len}, &plain);
        parsers[format](slice_of_buffer(&plain), root);
    }
    return root;
}
