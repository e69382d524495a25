#include "engine/sandbox/sandbox.h"

void sandbox_init(struct sandbox *sandbox, const char *id, struct totals *whole, uint64_t now)
{
    *sandbox = (struct sandbox){.id = xstrdup(id), .totals = {.whole = whole, .started = now}};
    credential_store_init(&sandbox->credentials, &sandbox->folders, &sandbox->totals);
    resolved_names_init(&sandbox->names, &sandbox->totals);
}

void sandbox_free(struct sandbox *sandbox)
{
    container_set_free(&sandbox->containers);
    resolved_names_free(&sandbox->names);
    credential_store_free(&sandbox->credentials);
    totals_free(&sandbox->totals);
    free(sandbox->folders.home);
    free(sandbox->folders.start);
    free(sandbox->id);
}

void sandbox_describe(struct sandbox *sandbox, const struct sandbox_fact *fact)
{
    free(sandbox->folders.home);
    free(sandbox->folders.start);
    sandbox->folders = (struct folders){.home = xstrdup(fact->home)};
    resolved_names_set_proxies(&sandbox->names, &fact->proxies);
    sandbox->credentials.is_brokered = fact->brokered;
}

void sandbox_note_start(struct sandbox *sandbox, const struct rules *rules, const char *directory)
{
    if (sandbox->folders.start || !directory)
        return;
    sandbox->folders.start = xstrdup(directory);
    credential_store_give_homes(&sandbox->credentials, rules);
}
