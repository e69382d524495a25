/*
 * Hides the value in NAME=VALUE and NAME: VALUE, as shells, headers, JSON, YAML and programs write
 * them.
 */
#include "secrets/redact/command_scan.h"

/*
 * Where the value after "NAME:" ends. A header's value has several words, and a field's has one. A
 * header is recognised by starting a line, a quotation or an option's value.
 */
static enum value_extent extent_after_colon(const struct command_scan *scan, struct slice name,
                                            struct slice value)
{
    if (slice_span(from(scan, slice_end(name)), QUOTES) || slice_span(value, QUOTES))
        return EXTENT_ITEM;
    const char *start = name.data;
    while (char_before(scan, start) == ' ' && name.data - start < SAMPLE_MAX)
        start--;
    char before = char_before(scan, start);
    if (scan->is_literal)
        return EXTENT_ARGUMENT;
    if (before == '\n' || (start == name.data && is_nul_or(before, QUOTES "=")))
        return scan->quote ? EXTENT_QUOTATION : EXTENT_LINE;
    return EXTENT_ITEM;
}

static enum secrecy field_secrecy(const struct command_scan *scan, struct slice name,
                                  bool is_header)
{
    char text[SAMPLE_MAX] = {0};
    memcpy(text, name.data, MIN(name.len, sizeof(text) - 1));
    enum secrecy secrecy = name_secrecy(scan->redactor->rules, name);
    if (is_header && secrecy && slice_has_any(name, "-"))
        return SECRET_SURELY;
    bool is_listed = !slice_has_any(name, LOWER) && rules_variable(scan->redactor->rules, text);
    return is_listed ? MAX(secrecy, SECRET_LIKELY) : secrecy;
}

const char *read_field(struct command_scan *scan, struct slice name, struct slice rest)
{
    bool is_header = slice_skip(&rest, ":");
    bool is_bare = rest.data == slice_end(name);
    if (!is_header && !slice_skip(&rest, "=> "))
        slice_skip(&rest, "=");
    if (is_header || !is_bare)
        rest = slice_from(rest, slice_span(rest, " \t"));
    /* "registry/secret:latest" is no field, and an object is read member by member. */
    if ((is_header && is_nul_or(char_before(scan, name.data) ?: ' ', "/:@") &&
         rest.data == slice_end(name) + 1) ||
        slice_starts(rest, "{\"") || slice_starts(rest, "{ ") || slice_starts(rest, "//"))
        return NULL;
    enum value_extent extent = scan->is_literal && is_bare ? EXTENT_ARGUMENT : EXTENT_WORD;
    if (is_header)
        extent = extent_after_colon(scan, name, rest);
    enum secrecy secrecy = field_secrecy(scan, name, is_header);
    if (!secrecy && !is_header && is_bare)
        scan->assignments[scan->assignment_count++ % RECENT_ASSIGNMENTS] =
            (struct script_assignment){name, rest.data};
    return secrecy ? hide_value(scan, rest.data, extent, secrecy) : NULL;
}
