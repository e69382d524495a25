#include "engine/detect/observation.h"

#include "base/glob.h"
#include "engine/detect/field.h"

struct condition_test {
    const struct condition *condition;
    const struct folders *folders;
};

static bool fits(const char *value, void *context)
{
    const struct condition_test *test = context;
    const struct condition *condition = test->condition;
    enum field field = condition->field;
    bool is_path = field == FIELD_EXECUTABLE || field == FIELD_SCRIPT || field == FIELD_ANCESTOR;
    array_each(pattern, &condition->patterns) {
        if (is_path                 ? path_fits(*pattern, value, test->folders)
            : field == FIELD_ORIGIN ? origin_fits(*pattern, value, test->folders)
                                    : glob_text(*pattern, value))
            return true;
    }
    return false;
}

bool condition_admits(const struct condition *condition, const char *value)
{
    return fits(value, &(struct condition_test){condition, &(struct folders){0}}) !=
           condition->negated;
}

/* Tests a group's name before its hosts, which cost far more. */
static bool is_in_group(const struct destination *to, const struct rules *rules,
                        const struct condition *condition)
{
    array_each(group, &rules->groups) {
        if (fits(group->name, &(struct condition_test){.condition = condition}) &&
            destination_aims_at(to, &group->hosts))
            return true;
    }
    return false;
}

static bool any_value_fits(const struct observation *seen, const struct rules *rules,
                           const struct condition *condition)
{
    if (condition->field == FIELD_DESTINATION)
        return seen->to && destination_is_among(seen->to, &condition->hosts);
    if (condition->field == FIELD_GROUP)
        return seen->to && is_in_group(seen->to, rules, condition);
    struct condition_test test = {condition, &seen->sandbox->folders};
    return field_visit(&(struct field_visitor){fits, &test}, rules, seen, condition->field);
}

bool observation_matches(const struct observation *observation, const struct rules *rules,
                         const struct match *match)
{
    array_each(condition, match) {
        if (any_value_fits(observation, rules, condition) == condition->negated)
            return false;
    }
    return true;
}

static bool append_word(const char *value, void *context)
{
    struct buffer *out = context;
    if (out->len)
        buffer_add_char(out, ' ');
    buffer_add_text(out, value);
    return true;
}

void observation_format(const struct observation *observation, const struct rules *rules,
                        uint64_t fields, struct buffer *out)
{
    for (int field = 0; field < FIELDS; field++) {
        if (fields >> field & 1)
            field_visit(&(struct field_visitor){append_word, out}, rules, observation, field);
    }
}

const struct exception *observation_exception(const struct observation *observation,
                                              const struct rules *rules, const struct rule *rule)
{
    struct observation tested = *observation;
    tested.rule = rule;
    array_each(exception, &rules->exceptions) {
        if (tested.time < exception->expires &&
            observation_matches(&tested, rules, &exception->match))
            return exception;
    }
    return NULL;
}

struct observation observation_of_leak(struct leak *leak, struct sandbox *sandbox,
                                       struct lineage *lineage, const struct destination *to)
{
    return (struct observation){
        .topic = TOPIC_LEAK,
        .time = leak->time,
        .sandbox = sandbox,
        .lineage = lineage,
        .credentials = {&leak->credential, 1, 0},
        .origin = leak_origin(leak),
        .to = to,
        .delivery = leak->delivery,
        .leak = leak,
    };
}

struct observation observation_in(const struct fact_context *context, unsigned topic)
{
    return (struct observation){
        .topic = topic,
        .time = context->now,
        .sandbox = context->sandbox,
        .lineage = context->process->lineage,
        .process = context->process,
    };
}
