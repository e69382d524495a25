/* Finds the value that follows a label, and hides it. */
#include "secrets/redact/command_scan.h"

struct slice value_in(const struct command_scan *scan, struct slice text, enum value_extent extent)
{
    const char line_ends[] = {'\n', '\r', extent == EXTENT_QUOTATION ? scan->quote : '\0', '\0'};
    if (extent == EXTENT_WORD || extent == EXTENT_ITEM)
        return script_word(text, extent == EXTENT_ITEM ? ",}" : "");
    const char *ends = extent == EXTENT_ARGUMENT ? "" : extent == EXTENT_ELEMENT ? "<" : line_ends;
    return (struct slice){text.data, slice_span_not(text, ends)};
}

struct slice value_sample(const struct command_scan *scan, const char *at, enum value_extent extent)
{
    struct slice value =
        value_in(scan, (struct slice){at, MIN(scan->end - at, SAMPLE_MAX)}, extent);
    return extent == EXTENT_ARGUMENT ? value : slice_unquote(value);
}

/*
 * A script passes "$NAME" or "$1" where a secret belongs. So the value that was assigned to NAME,
 * or that argument, is hidden.
 */
static void follow_reference(struct command_scan *scan, struct slice reference)
{
    scan->secret_arguments |= referenced_arguments(reference);
    slice_cut(&reference, '$');
    slice_skip(&reference, "{");
    reference.len = slice_span(reference, LETTERS DIGITS "_");
    for (size_t i = 0; reference.len && i < RECENT_ASSIGNMENTS; i++) {
        struct script_assignment *assignment = &scan->assignments[i];
        if (assignment->value && assignment->name.len == reference.len &&
            !memcmp(assignment->name.data, reference.data, reference.len))
            hide_value(scan, take_ptr(assignment->value), EXTENT_WORD, SECRET_LIKELY);
    }
}

const char *hide_value(struct command_scan *scan, const char *at, enum value_extent extent,
                       enum secrecy secrecy)
{
    struct slice value = value_sample(scan, at, extent);
    if (secrecy >= SECRET_LIKELY && (is_reference(value) || slice_starts(value, "$")))
        follow_reference(scan, value);
    if (!could_be_secret(value, secrecy))
        return NULL;
    value = value_in(scan, from(scan, at), extent);
    value = extent == EXTENT_ARGUMENT ? value : slice_unquote(value);
    redaction_hide(scan->redaction, value, HIDDEN_SECRET);
    return slice_end(value);
}

const char *word_after(const struct command_scan *scan, const char *at, enum value_extent *extent)
{
    *extent = at < scan->end && !*at ? EXTENT_ARGUMENT : EXTENT_WORD;
    if (*extent == EXTENT_ARGUMENT)
        return at + 1;
    struct slice rest = from(scan, at);
    if (slice_span(rest, QUOTES)) {
        rest = slice_from(rest, 1);
        if (slice_skip(&rest, ","))
            return slice_from(rest, slice_span(rest, BLANKS)).data;
    }
    size_t blanks = slice_span(rest, " \t");
    return blanks && !slice_starts(slice_from(rest, blanks), "\\\n") ? rest.data + blanks : NULL;
}
