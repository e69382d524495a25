#include "output/record.h"

#include "base/text.h"

void watch_info_set(struct watch_info *watch, const struct start_fact *start)
{
    watch_info_free(watch);
    *watch = (struct watch_info){
        xstrdup(start->id),     xstrdup(start->host), xstrdup(start->version), xstrdup(start->mode),
        xstrdup(start->sensor), start->enforce,       start->dry_run,          start->broker};
}

void watch_info_free(struct watch_info *watch)
{
    free(watch->id);
    free(watch->host);
    free(watch->version);
    free(watch->mode);
    free(watch->sensor);
    *watch = (struct watch_info){0};
}

bool watch_has_many_sandboxes(const struct watch_info *watch)
{
    return text_equal(watch->mode, "monitor") || text_equal(watch->mode, "broker");
}
