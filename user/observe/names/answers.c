#include "observe/names/answers.h"

#include "base/text.h"
#include "observe/names/domain.h"
#include "observe/names/metadata_addresses.h"
#include "observe/sandboxes/name_service.h"
#include "protocols/dns.h"

/*
 * A search domain must not give a local address the public name of a vendor's server. Names that
 * are local by design, such as kubernetes.default.svc, are not public.
 */
static bool is_vendors_public_name(const struct rules *rules, const char *name)
{
    return has_public_top_level(name) && rules_host_is_vendors(rules, name);
}

/* Adds each name that the resolver could have completed to this one. */
static void add_short_forms(const struct actor *actor, const char *name, size_t len,
                            struct strings *forms)
{
    const struct search_list *search = sandbox_search_list(actor->sandbox);
    for (size_t i = 0; i < search->domains.count; i++) {
        size_t stem = search_list_stem(search, i, name, len);
        if (!stem || !search_list_applies_to(search, name, stem))
            continue;
        const char *form = safe_host(actor, name, stem);
        if (!is_vendors_public_name(actor->shared->rules, form))
            strings_add_once(forms, form);
    }
}

/*
 * Adds the name under each search domain. A name with no dot must have been found under one. A name
 * with dots may be public, so its long form counts only if that is a configured host: such a host
 * exists, and so would have answered first.
 */
static void add_long_forms(const struct actor *actor, const char *name, struct strings *forms)
{
    const struct search_list *search = sandbox_search_list(actor->sandbox);
    if (!search->domains.count || !search_list_applies_to(search, name, strlen(name)) ||
        sandbox_hosts_file_has(actor->sandbox, name))
        return;
    array_each(domain, &search->domains) {
        _cleanup_free_ char *full = xformat("%s.%s", name, *domain);
        const char *form = safe_host(actor, full, strlen(full));
        if (!strchr(name, '.') || redactor_knows_host(vault_redactor(actor->shared->vault), form)) {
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
    metadata_follow_name(actor->shared, name, address);
    emit(actor, &(struct fact){.type = FACT_NAME, .name = {name, *address, text_list_of(&others)}});
}

static void report_dns_address(const struct actor *actor, const char *name, size_t len,
                               const struct address *address)
{
    _cleanup_(strings_free) struct strings forms = {0};
    add_short_forms(actor, name, len, &forms);
    strings_add(&forms, safe_host(actor, name, len));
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
    report(actor, safe_host(actor, asked, len), &forms, address);
}

void answer_by_dns(const struct actor *actor, const char *message, size_t len)
{
    _cleanup_(dns_message_free) struct dns_message parsed = {0};
    struct search_list *search = sandbox_search_list(actor->sandbox);
    if (dns_parse(&parsed, message, len))
        return;
    if (parsed.no_such_name)
        search_list_note_missing(search, parsed.question, parsed.question_len);
    array_each(address, &parsed.addresses)
        report_dns_address(actor, parsed.question, parsed.question_len, address);
}

void answer_by_libc(const struct actor *actor, const struct event *event)
{
    const char *asked = event_text(event, 0);
    /*
     * libc does not say under which search domain it found the name. So the answer is ignored if
     * watched code has set a search domain of its own.
     */
    if (!text_ends_with(asked, ".") &&
        !search_list_has_all(sandbox_search_list(actor->sandbox), event_text(event, 1)))
        return;
    struct address address;
    for (size_t at = 0; at + sizeof(address) <= event->data_size; at += sizeof(address)) {
        memcpy(&address, event_data(event) + at, sizeof(address));
        answer_by_library(actor, asked, &address);
    }
}

const char *name_without_search_domain(const struct actor *actor, const char *name, size_t len)
{
    size_t stem = search_list_shortest_stem(sandbox_search_list(actor->sandbox), name, len);
    return stem ? safe_host(actor, name, stem) : NULL;
}
