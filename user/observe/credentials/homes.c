#include "observe/credentials/homes.h"

#include "base/glob.h"
#include "base/text.h"
#include "observe/sandboxes/setup.h"

#define SIBLINGS_MAX 1024
#define HOMES_MAX 64
#define OTHER_NAMES_MAX 16

/* A search of the settings for one secret's homes. */
struct home_search {
    const struct finding_source *source;
    const struct finding *finding;
    struct found_homes *homes;
    enum {
        SOURCE_UNCHECKED,
        SOURCE_CONFIGURED,
        SOURCE_WATCHED
    } trust;
};

/* The settings that are looked for: those of a neighbour, or else a kind's home_env. */
struct wanted_settings {
    const struct neighbour *neighbour;
    const char *stem;
    const struct credential_kind *kind;
};

/* Whether the variable or file that holds the secret is as it was before watched code ran. */
static bool source_is_configured(struct home_search *search)
{
    const struct actor *actor = search->source->actor;
    const char *origin = search->source->origin;
    if (search->trust == SOURCE_UNCHECKED) {
        bool configured =
            !actor->sandbox->is_sealed || (text_starts_with(origin, "file:") &&
                                           sandbox_file_predates(actor, origin + strlen("file:")));
        search->trust = configured ? SOURCE_CONFIGURED : SOURCE_WATCHED;
    }
    return search->trust == SOURCE_CONFIGURED;
}

static void add_homes(const struct home_search *search, const struct strings *hosts, bool certain)
{
    const struct observer_shared *shared = search->source->actor->shared;
    struct strings *homes = certain ? &search->homes->certain : &search->homes->likely;
    array_each(host, hosts) {
        const char *safe = safe_home(shared, *host);
        if (homes->count < HOMES_MAX && !strings_contain(&search->homes->certain, safe))
            strings_add_once(homes, safe);
    }
}

static bool is_wanted(const struct wanted_settings *wanted, const char *name)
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
 * Whether a setting in a kind's home_env names a certain home. One in a file does not, since a
 * tool's default server is often a mirror. Nor does a variable that a tool ties to one particular
 * secret, as PGHOST is tied to PGPASSWORD.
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

static void use_setting(const struct home_search *search, const struct wanted_settings *wanted,
                        const struct setting *setting)
{
    const struct rules *rules = search->source->actor->shared->rules;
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

/* A quick test that rules most keys out: each secret of a large file is compared with every key. */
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
static const char *common_stem(const struct wanted_settings *wanted)
{
    if (!wanted->stem)
        return "";
    array_each(pattern, &wanted->neighbour->hosts) {
        if (!strchr(*pattern, '*'))
            return "";
    }
    return wanted->stem;
}

static void search_siblings(struct home_search *search, const struct wanted_settings *wanted)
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

static void search_settings(struct home_search *search, const struct wanted_settings *wanted)
{
    const struct observed_sandbox *sandbox = search->source->actor->sandbox;
    const struct setting_list *lists[] = {&sandbox->setup.settings, &sandbox->setup.step_settings};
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
    use_setting(search, &(struct wanted_settings){.neighbour = neighbour}, &setting);
}

static void search_by_name(struct home_search *search, const char *written)
{
    char name[SETTING_NAME_MAX];
    if (!written || !setting_name(name, written))
        return;
    array_each(neighbour, &search->source->actor->shared->rules->neighbourhood.neighbours) {
        _cleanup_(strings_free) struct strings tried = {0};
        array_each(pattern, &neighbour->secrets) {
            _cleanup_free_ char *stem = NULL;
            if (!neighbour_stem(*pattern, neighbour->host_in_name ? written : name, &stem) ||
                !strings_add_once(&tried, stem ?: ""))
                continue;
            if (neighbour->host_in_name)
                use_host_in_name(search, neighbour, stem);
            else
                search_settings(search, &(struct wanted_settings){neighbour, stem, NULL});
        }
    }
}

/*
 * A key in a configuration file is one more name for a secret, if it holds the secret's value or
 * refers to the secret's variable.
 */
static void search_by_other_names(struct home_search *search, fingerprint_t fingerprint)
{
    const char *label = search->finding->label;
    uint64_t reference = label ? setting_reference(label) : 0;
    size_t names = 0;
    array_each(setting, &search->source->actor->sandbox->setup.settings) {
        bool is_same = setting->secret == fingerprint || setting->reference == reference;
        if (setting->secret && is_same && names++ < OTHER_NAMES_MAX)
            search_by_name(search, setting->name);
    }
}

void homes_find(struct found_homes *homes, const struct finding_source *source,
                const struct finding *finding, fingerprint_t fingerprint)
{
    struct home_search search = {.source = source, .finding = finding, .homes = homes};
    add_homes(&search, &finding->homes, true);
    homes->bound = finding->homes.count;
    search_by_name(&search, finding->label);
    /* A secret inside a variable has that variable's neighbours too. */
    const char *variable =
        text_starts_with(source->origin, "env:") ? source->origin + strlen("env:") : NULL;
    if (!text_equal(variable, finding->label))
        search_by_name(&search, variable);
    search_by_other_names(&search, fingerprint);

    const struct credential_kind *kinds[] = {finding->kind, finding->declared};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (kinds[i] && kinds[i]->home_env.count)
            search_settings(&search, &(struct wanted_settings){.kind = kinds[i]});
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
