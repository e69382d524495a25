#include "engine/sandbox/containers.h"

#include "base/glob.h"
#include "base/slice.h"
#include "engine/bounds.h"

typedef bool value_visitor(const char *value, void *context);

/* Engines differ in how they spell an image, so each usual spelling is a value. */
static bool visit_image(const char *image, value_visitor *visit, void *context)
{
    struct slice familiar = slice_of(image);
    if (slice_skip(&familiar, "docker.io/"))
        slice_skip(&familiar, "library/");
    const char *spellings[] = {image, familiar.data};
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        _cleanup_free_ char *name = xmemdup(spellings[i], image_name_len(spellings[i]));
        if (visit(spellings[i], context) || visit(name, context))
            return true;
    }
    return false;
}

static bool visit_each(const struct strings *values, value_visitor *visit, void *context)
{
    array_each(value, values) {
        if (visit(*value, context))
            return true;
    }
    return false;
}

bool container_visit_field(const struct container *container, enum field field,
                           value_visitor *visit, void *context)
{
    switch (field) {
    case FIELD_CONTAINER:
        return (container->name && visit(container->name, context)) ||
               (container->id && visit(container->id, context));
    case FIELD_IMAGE:
        return container->image && visit_image(container->image, visit, context);
    case FIELD_POD:
        return container->pod && visit(container->pod, context);
    case FIELD_NAMESPACE:
        return container->namespace && visit(container->namespace, context);
    case FIELD_LABEL:
        return visit_each(&container->pod_labels, visit, context) ||
               visit_each(&container->labels, visit, context);
    default:
        return false;
    }
}

static bool fits_condition(const char *value, void *context)
{
    const struct condition *condition = context;
    array_each(pattern, &condition->patterns) {
        if (glob_text(*pattern, value))
            return true;
    }
    return false;
}

bool container_has_allowlist(const struct container *container,
                             const struct container_allowlist *allowlist)
{
    array_each(condition, &allowlist->match) {
        if (container_visit_field(container, condition->field, fits_condition, condition) ==
            condition->negated)
            return false;
    }
    return true;
}

static void apply_rules(struct known_container *container, const struct rules *rules)
{
    hosts_free(&container->allow);
    array_each(allowlist, &rules->container_allowlists) {
        if (container_has_allowlist(&container->about, allowlist))
            hosts_add_all(&container->allow, &allowlist->hosts);
    }
    if (container->allow.count)
        hosts_add_all(&container->allow, &rules->allow);
}

static void known_container_free(void *value)
{
    struct known_container *container = value;
    if (!container)
        return;
    container_free(&container->about);
    hosts_free(&container->allow);
    free(container);
}

void container_set_learn(struct container_set *set, const struct rules *rules,
                         const struct container_fact *fact)
{
    struct known_container *container = xalloc(sizeof(*container));
    container->about = container_from_fact(fact);
    apply_rules(container, rules);
    if (fact->is_sandbox || !fact->id) {
        known_container_free(set->whole);
        set->whole = container;
        return;
    }
    set->by_id = set->by_id ?: table_new(MAX_CONTAINERS, known_container_free);
    table_put(set->by_id, TEXT_KEY(fact->id), container);
}

void container_set_apply_rules(struct container_set *set, const struct rules *rules)
{
    if (set->whole)
        apply_rules(set->whole, rules);
    if (!set->by_id)
        return;
    table_each(entry, set->by_id)
        apply_rules(table_value(entry), rules);
}

void container_set_free(struct container_set *set)
{
    table_free(&set->by_id);
    known_container_free(take_ptr(set->whole));
}

static const struct known_container *find(const struct container_set *set, const char *id)
{
    return (id && set->by_id ? table_peek(set->by_id, TEXT_KEY(id)) : NULL) ?: set->whole;
}

const struct container *container_set_find(const struct container_set *set, const char *id)
{
    const struct known_container *container = find(set, id);
    return container ? &container->about : NULL;
}

const struct hosts *container_set_allowed(const struct container_set *set,
                                          const struct rules *rules, const char *id)
{
    const struct known_container *container = find(set, id);
    return container && container->allow.count ? &container->allow : &rules->allow;
}
