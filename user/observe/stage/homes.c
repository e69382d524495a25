#include "observe/stage/homes.h"

#include "base/glob.h"
#include "base/text.h"
#include "observe/stage/files.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "observe/stage/secret.h"

#define SIBLINGS_MAX 1024
#define HOMES_MAX 64
#define OTHER_NAMES_MAX 16

/* A search of the settings for one secret's homes. */
struct home_search {
    const struct lesson *lesson;
    const struct finding *finding;
    struct found_homes *homes;
    enum {
        SOURCE_UNCHECKED,
        SOURCE_CONFIGURED,
        SOURCE_WATCHED
    } source;
};

/* The settings that are looked for: those of a neighbour, or else a kind's home_env. */
struct wanted {
    const struct neighbour *neighbour;
    const char *stem;
    const struct credential_kind *kind;
};

/* Whether the variable or file that holds the secret is as it was before watched code ran. */
static bool source_is_configured(struct home_search *search)
{
    const struct actor *actor = search->lesson->actor;
    const char *origin = search->lesson->origin;
    if (search->source == SOURCE_UNCHECKED) {
        bool configured =
            !actor->sandbox->configured || (text_starts_with(origin, "file:") &&
                                            sandbox_file_predates(actor, origin + strlen("file:")));
        search->source = configured ? SOURCE_CONFIGURED : SOURCE_WATCHED;
    }
    return search->source == SOURCE_CONFIGURED;
}

static void add_homes(const struct home_search *search, const struct strings *hosts, bool certain)
{
    struct observer *observer = search->lesson->actor->observer;
    struct strings *homes = certain ? &search->homes->certain : &search->homes->likely;
    array_each(host, hosts) {
        const char *safe = safe_home(observer, *host);
        if (homes->count < HOMES_MAX && !strings_contain(&search->homes->certain, safe))
            strings_add_once(homes, safe);
    }
}

static bool is_wanted(const struct wanted *wanted, const char *name)
{
    if (!wanted->neighbour)
        return setting_is_home_env(wanted->kind, name);
    return neighbour_names_host(wanted->neighbour, wanted->stem, name);
}

static bool scheme_fits(const struct neighbour *neighbour, const char *scheme)
{
    array_each(pattern, &neighbour->schemes) {
        if (glob_text(*pattern, scheme ?: ""))
            return true;
    }
    return !neighbour->schemes.count;
}

/*
 * A file's default server is often a mirror. And a variable that a tool ties to one secret, as
 * PGHOST to PGPASSWORD, says little of the others of that kind.
 */
static bool home_env_is_certain(const struct rules *rules, const struct credential_kind *kind,
                                const struct setting *setting)
{
    array_each(neighbour, &rules->neighbourhood.neighbours) {
        if (kind->builtin && neighbour->certain &&
            strings_contain(&neighbour->hosts, setting->name))
            return false;
    }
    return !setting->in_file;
}

static void use_setting(const struct home_search *search, const struct wanted *wanted,
                        const struct setting *setting)
{
    const struct rules *rules = search->lesson->actor->observer->rules;
    const struct neighbour *neighbour = wanted->neighbour;
    bool certain = neighbour ? neighbour->certain && scheme_fits(neighbour, setting->scheme)
                             : home_env_is_certain(rules, wanted->kind, setting);
    _cleanup_(strings_free) struct strings under_domains = {0};
    for (size_t i = 0; neighbour && i < neighbour->domains.count; i++) {
        array_each(account, &setting->hosts)
            *array_push(&under_domains) = xformat("%s.%s", *account, neighbour->domains.items[i]);
    }
    add_homes(search, under_domains.count ? &under_domains : &setting->hosts, certain);
    search->homes->bound |= neighbour && certain && setting->hosts.count;
}

/* A quick test, since each secret of a large file is held against each of its keys. */
static bool may_hold_stem(const char *key, const char *stem)
{
    for (const char *start = key; *start; start++) {
        size_t len = 0;
        while (stem[len] && start[len] &&
               (stem[len] == '_' || (stem[len] | 0x20) == (start[len] | 0x20)))
            len++;
        if (!stem[len])
            return true;
    }
    return false;
}

/* The stem that every wanted name holds, or "". */
static const char *common_stem(const struct wanted *wanted)
{
    if (!wanted->stem)
        return "";
    array_each(pattern, &wanted->neighbour->hosts) {
        if (!strchr(*pattern, '*'))
            return "";
    }
    return wanted->stem;
}

static void search_siblings(struct home_search *search, const struct wanted *wanted)
{
    const cJSON *member = search->finding->siblings ? search->finding->siblings->child : NULL;
    if (!member || !member->next || !source_is_configured(search))
        return;
    const char *stem = common_stem(wanted);
    for (size_t i = 0; member && i < SIBLINGS_MAX; member = member->next, i++) {
        char name[SETTING_NAME_MAX];
        if (!member->string || !cJSON_IsString(member) || !may_hold_stem(member->string, stem) ||
            !setting_name(name, member->string) || !is_wanted(wanted, name))
            continue;
        _cleanup_(setting_free) struct setting setting = {.name = xstrdup(name)};
        setting_read_hosts(&setting, member->valuestring);
        use_setting(search, wanted, &setting);
    }
}

static void search_settings(struct home_search *search, const struct wanted *wanted)
{
    const struct sandbox *sandbox = search->lesson->actor->sandbox;
    const struct setting_list *lists[] = {&sandbox->settings, &sandbox->step_settings};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        array_each(setting, lists[i]) {
            if (setting->hosts.count && is_wanted(wanted, setting->name))
                use_setting(search, wanted, setting);
        }
    }
    search_siblings(search, wanted);
}

static void use_host_in_name(struct home_search *search, const struct neighbour *neighbour,
                             const char *stem)
{
    if (!source_is_configured(search))
        return;
    _cleanup_free_ char *host = neighbour_spell_host(neighbour, stem);
    bool is_url = strstr(host, "://");
    /* TF_TOKEN_PROD and BUNDLE_SIGNING_KEY spell no host. */
    if (!is_url && !strpbrk(host, ".:/") && strcasecmp(host, "localhost") != 0)
        return;
    _cleanup_free_ char *url = xformat("%s%s", is_url ? "" : "any://", host);
    _cleanup_(setting_free) struct setting setting = {0};
    setting_read_hosts(&setting, url);
    use_setting(search, &(struct wanted){.neighbour = neighbour}, &setting);
}

static void search_by_name(struct home_search *search, const char *written)
{
    char name[SETTING_NAME_MAX];
    if (!written || !setting_name(name, written))
        return;
    array_each(neighbour, &search->lesson->actor->observer->rules->neighbourhood.neighbours) {
        _cleanup_(strings_free) struct strings tried = {0};
        array_each(pattern, &neighbour->secrets) {
            _cleanup_free_ char *stem = NULL;
            if (!neighbour_stem(*pattern, neighbour->host_in_name ? written : name, &stem) ||
                !strings_add_once(&tried, stem ?: ""))
                continue;
            if (neighbour->host_in_name)
                use_host_in_name(search, neighbour, stem);
            else
                search_settings(search, &(struct wanted){neighbour, stem, NULL});
        }
    }
}

/* A configuration file gives a secret one more name: it holds the value, or names its variable. */
static void search_by_other_names(struct home_search *search, fingerprint_t fingerprint)
{
    const char *label = search->finding->label;
    uint64_t reference = label ? setting_reference(label) : 0;
    size_t names = 0;
    array_each(setting, &search->lesson->actor->sandbox->settings) {
        bool is_same = setting->secret == fingerprint || setting->reference == reference;
        if (setting->secret && is_same && names++ < OTHER_NAMES_MAX)
            search_by_name(search, setting->name);
    }
}

void homes_find(struct found_homes *homes, const struct lesson *lesson,
                const struct finding *finding, fingerprint_t fingerprint)
{
    struct home_search search = {.lesson = lesson, .finding = finding, .homes = homes};
    add_homes(&search, &finding->homes, true);
    homes->bound = finding->homes.count;
    search_by_name(&search, finding->label);
    /* A secret inside a variable has that variable's neighbours too. */
    const char *variable =
        text_starts_with(lesson->origin, "env:") ? lesson->origin + strlen("env:") : NULL;
    if (!text_equal(variable, finding->label))
        search_by_name(&search, variable);
    search_by_other_names(&search, fingerprint);

    const struct credential_kind *kinds[] = {finding->kind, finding->declared};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (kinds[i] && kinds[i]->home_env.count)
            search_settings(&search, &(struct wanted){.kind = kinds[i]});
    }
}

void homes_describe(const struct found_homes *homes, struct credential_fact *fact)
{
    fact->homes = (text_list)LIST_OF(&homes->certain);
    fact->likely_homes = (text_list)LIST_OF(&homes->likely);
    fact->bound = homes->bound;
}

void found_homes_free(struct found_homes *homes)
{
    strings_free(&homes->certain);
    strings_free(&homes->likely);
}

void homes_renew(const struct actor *actor)
{
    table_each(entry, actor->sandbox->kept) {
        struct credential_fact fact = ((const struct secret *)table_value(entry))->fact;
        if (!fact.before_watch || !text_starts_with(fact.origin, "file:"))
            continue;
        struct finding finding = {.kind = rules_kind(actor->observer->rules, fact.kind),
                                  .label = fact.label};
        _cleanup_(found_homes_free) struct found_homes homes = {0};
        homes_find(&homes, &(struct lesson){.actor = actor, .origin = fact.origin}, &finding,
                   fact.fingerprint);
        homes_describe(&homes, &fact);
        if (homes.certain.count || homes.likely.count)
            vault_announce(actor, &fact);
    }
}
