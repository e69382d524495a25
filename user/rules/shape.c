#include "rules/shape.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/log.h"
#include "base/text.h"

#define MAX_HEAP_KIB 4096
#define MAX_GROUPS (SHAPE_MAX_LEN / 2)

struct shape {
    char *pattern;
    struct anchor anchor;
    const char *group_name;
    pcre2_code *code;
    int group;
    bool warned;
};

/* One for all shapes, since PCRE2 keeps 20 KiB in each. Shapes are for the main thread only. */
static pcre2_match_data *data;
static pcre2_match_context *limits;

static void prepare_matching(void)
{
    if (data)
        return;
    data = pcre2_match_data_create(MAX_GROUPS + 1, NULL);
    limits = pcre2_match_context_create(NULL);
    if (!data || !limits)
        abort();
    pcre2_set_match_limit(limits, SHAPE_MAX_STEPS);
    pcre2_set_heap_limit(limits, MAX_HEAP_KIB);
}

struct shape *shape_new(const char *pattern, const char *group)
{
    struct shape *shape = xalloc(sizeof(*shape));
    shape->pattern = xstrdup(pattern);
    shape->anchor = anchor_of(pattern);
    shape->group_name = group;
    return shape;
}

void shape_free(struct shape **shape)
{
    if (!*shape)
        return;
    pcre2_code_free((*shape)->code);
    free((*shape)->anchor.text);
    free((*shape)->pattern);
    free_pointer(shape);
}

static char *compile(struct shape *shape)
{
    if (shape->code)
        return NULL;

    int err;
    PCRE2_SIZE offset;
    shape->code = pcre2_compile((PCRE2_SPTR)shape->pattern, PCRE2_ZERO_TERMINATED, PCRE2_NEVER_UTF,
                                &err, &offset, NULL);
    if (!shape->code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(err, cause, sizeof(cause));
        return xformat("%s, after character %zu", (const char *)cause, offset);
    }

    shape->group = pcre2_substring_number_from_name(shape->code, (PCRE2_SPTR)shape->group_name);
    prepare_matching();
    return NULL;
}

char *shape_check(struct shape *shape)
{
    if (strlen(shape->pattern) > SHAPE_MAX_LEN)
        return xformat("it is longer than %d characters", SHAPE_MAX_LEN);

    if (strchr(shape->pattern, '\b'))
        return xstrdup("it holds a backspace; in JSON a word boundary is written \\\\b");

    char *problem = compile(shape);
    if (problem)
        return problem;
    if (pcre2_match(shape->code, (PCRE2_SPTR) "", 0, 0, 0, data, limits) >= 0)
        return xstrdup("it matches empty text");
    return NULL;
}

size_t shape_size(const struct shape *shape)
{
    size_t size = 0;
    if (shape->code)
        pcre2_pattern_info(shape->code, PCRE2_INFO_SIZE, &size);
    return size;
}

bool shape_has_group(struct shape *shape)
{
    free(compile(shape));
    return shape->group > 0;
}

const struct anchor *shape_anchor(const struct shape *shape)
{
    return &shape->anchor;
}

static bool run(struct shape *shape, const char *text, size_t len, size_t at, uint32_t options,
                struct shape_match *match)
{
    free(compile(shape));
    if (!shape->code)
        return false;

    int groups = pcre2_match(shape->code, (PCRE2_SPTR)text, MIN(len, at + SHAPE_MAX_TEXT), at,
                             options | PCRE2_NOTEMPTY, data, limits);
    if (groups < PCRE2_ERROR_NOMATCH && !shape->warned) {
        log_warning("the pattern %s needed more than %d steps and gave up, so it may miss matches: "
                    "take out its nested repeats",
                    shape->pattern, SHAPE_MAX_STEPS);
        shape->warned = true;
    }
    if (groups <= 0)
        return false;

    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(data);
    match->whole = match->group = (struct span){offsets[0], offsets[1]};
    if (shape->group > 0 && shape->group < groups) {
        struct span group = {offsets[2 * shape->group], offsets[2 * shape->group + 1]};
        if (group.start >= match->whole.start && group.end <= match->whole.end)
            match->group = group;
    }
    return match->whole.start < match->whole.end;
}

bool shape_match_at(struct shape *shape, const char *text, size_t len, size_t at,
                    struct shape_match *match)
{
    return run(shape, text, len, at, PCRE2_ANCHORED, match);
}

bool shape_match_whole(struct shape *shape, const char *text, size_t len)
{
    struct shape_match match;
    return run(shape, text, len, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED, &match) &&
           match.whole.end == len;
}

bool shape_search(struct shape *shape, const char *text, struct shape_match *match)
{
    return run(shape, text, strlen(text), 0, 0, match);
}
