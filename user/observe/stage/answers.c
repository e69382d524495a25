#include "observe/stage/answers.h"

#include "base/text.h"
#include "observe/names/domain.h"
#include "observe/stage/connection.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"

/* A vendor's server is never under a local domain. Names such as kubernetes.default.svc are. */
static bool is_vendors_public_name(const struct rules *rules, const char *name)
{
    return has_public_top_level(name) && rules_host_is_vendors(rules, name);
}

/* Adds each name that the resolver could have completed to this one. */
static void add_short_forms(const struct actor *actor, const char *name, size_t len,
                            struct strings *forms)
{
    const struct search_list *search = &actor->sandbox->search;
    for (size_t i = 0; i < search->domains.count; i++) {
        size_t stem = search_list_stem(search, i, name, len);
        if (!stem || !search_list_applies_to(search, name, stem))
            continue;
        const char *form = safe_host(actor->observer, name, stem);
        if (!is_vendors_public_name(actor->observer->rules, form))
            strings_add_once(forms, form);
    }
}

/*
 * A name with no dot was found under a search domain. One with dots may be public, so its long
 * form counts only if that is a configured host, which exists and so would have answered first.
 */
static void add_long_forms(const struct actor *actor, const char *name, struct strings *forms)
{
    const struct search_list *search = &actor->sandbox->search;
    if (!search->domains.count || !search_list_applies_to(search, name, strlen(name)) ||
        sandbox_hosts_file_has(actor->sandbox, name))
        return;
    array_each(domain, &search->domains) {
        _cleanup_free_ char *full = xformat("%s.%s", name, *domain);
        const char *form = safe_host(actor->observer, full, strlen(full));
        if (!strchr(name, '.') || redactor_knows_host(actor->observer->vault.redactor, form)) {
            strings_add_once(forms, form);
            add_short_forms(actor, full, strlen(full), forms);
        }
        explicit_bzero(full, strlen(full));
    }
}

static void report(const struct actor *actor, const char *name, const struct strings *forms,
                   const struct address *address)
{
    _cleanup_(strings_free) struct strings others = {0};
    array_each(form, forms) {
        if (!text_equal(*form, name))
            strings_add(&others, *form);
    }
    metadata_follow_name(actor->observer, name, address);
    emit(actor, &(struct fact){.type = FACT_NAME, .name = {name, *address, text_list_of(&others)}});
}

void answer_by_dns(const struct actor *actor, const char *name, size_t len,
                   const struct address *address)
{
    _cleanup_(strings_free) struct strings forms = {0};
    add_short_forms(actor, name, len, &forms);
    strings_add(&forms, safe_host(actor->observer, name, len));
    array_each(form, &forms)
        report(actor, *form, &forms, address);
}

void answer_by_library(const struct actor *actor, const char *asked, const struct address *address)
{
    _cleanup_(strings_free) struct strings forms = {0};
    bool is_rooted = text_ends_with(asked, ".");
    size_t len = strlen(asked) - is_rooted;
    add_short_forms(actor, asked, len, &forms);
    if (!is_rooted)
        add_long_forms(actor, asked, &forms);
    report(actor, safe_host(actor->observer, asked, len), &forms, address);
}
