#include "protocols/content/classify/classify.h"

static struct parts take_parts(struct survey *survey)
{
    struct parts parts = survey->parts;
    survey->parts = (struct parts){0};
    return parts;
}

static void search_gaps(struct survey *survey, void (*find)(struct survey *, size_t, size_t))
{
    struct parts found = take_parts(survey);
    size_t at = 0;
    array_each(part, &found) {
        find(survey, at, part->start);
        survey_add(survey, *part);
        at = part->end;
    }
    find(survey, at, survey->text.len);
    array_free(&found);
}

void classify(struct survey *survey)
{
    if (!survey->text.len)
        return;
    search_gaps(survey, find_tree_hashes);
    search_gaps(survey, find_lists);
    search_gaps(survey, find_tokens);

    struct parts found = take_parts(survey);
    find_gibberish(survey, &found);
    array_free(&found);
}

void survey_free(struct survey *survey)
{
    array_free(&survey->parts);
}
