#include "pipeline/analyser/unset_secrets.h"

#include "base/log.h"
#include "base/spelling.h"
#include "base/text.h"
#include "secrets/discover.h"

static char *name_of(const char *assignment)
{
    return xmemdup(assignment, strcspn(assignment, "="));
}

const char *unset_secret_shown(const char *name)
{
    return holds_opaque_blob(name, strlen(name)) ? "…" : name;
}

static void warn(const char *name, const struct strings *names)
{
    size_t distance;
    const char *nearest = spelling_nearest(name, names, &distance);
    if (nearest && distance <= MAX(2, strlen(name) / 3))
        log_warning("--secret-env %s: that variable is not set; the nearest name is %s",
                    unset_secret_shown(name), unset_secret_shown(nearest));
    else
        log_warning("--secret-env %s: that variable is not set", unset_secret_shown(name));
}

void unset_secrets_find(struct strings *unset, const struct strings *flags,
                        const struct strings *environment)
{
    _cleanup_(strings_free) struct strings names = {0};
    array_each(variable, environment)
        *array_push(&names) = name_of(*variable);
    array_each(flag, flags) {
        _cleanup_free_ char *name = name_of(*flag);
        if (!strings_contain(&names, name) && strings_add_once(unset, name))
            warn(name, &names);
    }
}

void unset_secrets_add_fact(struct strings *unset, const struct fact *fact)
{
    const char *origin = fact->type == FACT_CREDENTIAL ? fact->credential.origin : NULL;
    for (size_t i = 0; origin && text_starts_with(origin, "env:") && i < unset->count; i++) {
        if (text_equal(origin + strlen("env:"), unset->items[i])) {
            free(unset->items[i]);
            array_remove(unset, i);
            return;
        }
    }
}
