#include "protocols/content/classify/classify.h"

static struct regions take_regions(struct classification *result)
{
    struct regions regions = result->regions;
    result->regions = (struct regions){0};
    return regions;
}

static void search_gaps(struct classification *result,
                        void (*find)(struct classification *, size_t, size_t))
{
    struct regions found = take_regions(result);
    size_t at = 0;
    array_each(region, &found) {
        find(result, at, region->start);
        classification_add(result, *region);
        at = region->end;
    }
    find(result, at, result->text.len);
    array_free(&found);
}

void classify(struct classification *result)
{
    if (!result->text.len)
        return;
    search_gaps(result, find_tree_hashes);
    search_gaps(result, find_lists);
    search_gaps(result, find_tokens);

    struct regions found = take_regions(result);
    find_gibberish(result, &found);
    array_free(&found);
}

void classification_free(struct classification *result)
{
    array_free(&result->regions);
}
