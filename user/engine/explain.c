#include "engine/explain.h"

#include "base/text.h"
#include "engine/standing/standing.h"

#define MAX_HOMES_SHOWN 5

static void add_homes(struct buffer *out, const struct credential_kind *kind)
{
    size_t shown = 0;
    array_each(home, &kind->homes) {
        if (home->name && shown < MAX_HOMES_SHOWN)
            buffer_format(out, "%s %s", shown++ ? "," : "; its kind's homes are", home->name);
    }
    if (shown && shown < kind->homes.count)
        buffer_format(out, " and %zu more", kind->homes.count - shown);
}

char *word_reason(const struct alert *alert, const struct rules *rules)
{
    if (alert->refusal)
        return xstrdup("the broker refused the request; an exception only quiets this alert, and "
                       "does not let the request through");
    if (alert->evidence == EVIDENCE_BEHAVIOR)
        return xstrdup("what the process did fits the rule, and no exception applies");

    struct buffer out = {0};
    const struct credential_kind *kind = kind_named(rules, alert->credentials.items[0].kind);
    buffer_add_text(&out, standing_meaning(alert->standing));
    if (text_equal(alert->standing, standing_name(STANDING_MISPLACED))) {
        array_each(place, &kind->places)
            buffer_format(&out, "%s %s", place == kind->places.items ? ":" : ",", *place);
    } else if (!kind->signs || alert->evidence == EVIDENCE_FLOW) {
        add_homes(&out, kind);
    }
    if (alert->destination.claimed)
        buffer_format(&out, "; the request names %s, which nothing vouches for",
                      alert->destination.claimed);
    return buffer_take(&out);
}

static void add_match(struct buffer *out, const struct match *match)
{
    array_each(condition, match) {
        buffer_format(out, "%s%s is%s", condition == match->items ? "" : " and ",
                      field_name(condition->field), condition->negated ? " not" : "");
        array_each(pattern, &condition->patterns)
            buffer_format(out, "%c%s", pattern == condition->patterns.items ? ' ' : '|', *pattern);
    }
}

char *word_rule(const struct rule *rule)
{
    struct buffer out = {0};
    buffer_format(&out, "%s fires ", rule->id);
    if (rule->form == RULE_COUNT)
        buffer_format(&out, "at a count of %zu ", rule->at_least);
    array_each(step, &rule->steps) {
        buffer_add_text(&out, step == rule->steps.items ? "when " : ", and then ");
        add_match(&out, step);
    }
    return buffer_take(&out);
}
