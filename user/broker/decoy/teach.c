#include "broker/decoy/teach.h"

#include "broker/decoy/make.h"
#include "secrets/discover/heuristics.h"

#define TOKEN_MAX 65536
#define HOMES_MAX 256

struct brokered *issued_parse(struct slice record)
{
    struct brokered *issued = brokered_parse(record);
    if (!issued || strlen(issued->real ?: "") > TOKEN_MAX ||
        strlen(issued->decoy ?: "") > TOKEN_MAX) {
        log_warning("the proxy has reported a token that cannot be read");
        brokered_free(&issued);
    }
    return issued;
}

void teach_token(struct observer *observer, const struct rules *rules, uint64_t lease,
                 const char *token, const struct credential_fact *fact)
{
    struct slice value = slice_of(token), random = decoy_random_part(rules, value);
    struct finding finding = {
        .value = value.data,
        .len = value.len,
        .random = random.data,
        .random_len = is_scannable(random) || is_scannable_whole(random) ? random.len : 0,
    };
    observer_add_credential(observer, lease, &finding, fact);
}

void teach_issued(struct observer *observer, const struct rules *rules,
                  const struct brokered *issued)
{
    struct credential_fact fact = {
        .kind = rules_kind(rules, issued->kind) ? issued->kind : "generic",
        .origin = issued->origin,
        .label = issued->label,
        .key_id = issued->key_id,
        .homes = text_list_of(&issued->homes),
    };
    fact.homes.count = MIN(fact.homes.count, HOMES_MAX);
    if (issued->real)
        teach_token(observer, rules, issued->lease, issued->real, &fact);
    fact.decoy = true;
    if (issued->decoy)
        teach_token(observer, rules, issued->lease, issued->decoy, &fact);
}
