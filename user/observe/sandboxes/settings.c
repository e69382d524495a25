#include "observe/sandboxes/settings.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/text.h"
#include "secrets/discover.h"

#define SETTINGS_MAX 4096
#define HOSTS_MAX 16
#define VALUE_MAX 4096
#define LIST_SEPARATORS " \t,"

bool setting_name(char name[SETTING_NAME_MAX], const char *key)
{
    size_t len = 0;
    for (; key[len] && len < SETTING_NAME_MAX - 1; len++)
        name[len] = isalnum((unsigned char)key[len]) ? (char)toupper((unsigned char)key[len]) : '_';
    name[len] = '\0';
    return len && !key[len];
}

uint64_t setting_reference(const char *text)
{
    text += strspn(text, "${");
    return keyed_hash(text, strcspn(text, "}?:"));
}

/* restic puts its back end first, as in "s3:host/bucket". */
static const char *after_back_end(const char *text)
{
    size_t len = strspn(text, LETTERS "0123456789");
    return len && text[len] == ':' && isalpha((unsigned char)text[len + 1]) ? text + len + 1 : text;
}

static char *host_of(const char *text)
{
    struct address address;
    uint16_t port;
    if (strstr(text, "://") || address_parse(&address, text))
        return host_split(text, &port);

    _cleanup_(buffer_free) struct buffer url = {0};
    buffer_format(&url, "any://%s", after_back_end(text));
    _cleanup_free_ char *host = host_split(url.data, &port);
    /* "owner/project" is a path, where "registry.example/project" starts with a host. */
    bool is_path = host && strchr(text, '/') && !port && !strchr(host, '.');
    return is_path ? NULL : take_ptr(host);
}

static void add_host(struct setting *setting, const char *text)
{
    _cleanup_free_ char *host = host_of(text);
    if (host && host_is_well_formed(host) && setting->hosts.count < HOSTS_MAX)
        strings_add_once(&setting->hosts, host);
}

void setting_read_hosts(struct setting *setting, const char *value)
{
    if (strnlen(value, VALUE_MAX) == VALUE_MAX)
        return;
    size_t len = strspn(value, LETTERS "+");
    setting->scheme = xmemdup(value, text_starts_with(value + len, "://") ? len : 0);

    /* A password may hold a comma, and no piece of one must be taken for a host. */
    _cleanup_(buffer_free) struct buffer copy = {0};
    buffer_add_text(&copy, value);
    const char *separators = strchr(value, '@') ? "" : LIST_SEPARATORS;
    for (char *rest = copy.data, *item; (item = strsep(&rest, separators));)
        add_host(setting, item);
}

void setting_free(struct setting *setting)
{
    free(setting->name);
    free(setting->scheme);
    strings_free(&setting->hosts);
}

bool setting_is_home_env(const struct credential_kind *kind, const char *name)
{
    char pattern[SETTING_NAME_MAX];
    for (size_t i = 0; kind && i < kind->home_env.count; i++) {
        const char *written = kind->home_env.items[i];
        if (strpbrk(written, "*?") ? glob_text(written, name)
                                   : setting_name(pattern, written) && text_equal(pattern, name))
            return true;
    }
    return false;
}

static bool may_name_host(const struct rules *rules, const char *name)
{
    array_each(neighbour, &rules->neighbourhood.neighbours) {
        if (neighbour_names_host(neighbour, NULL, name))
            return true;
    }
    array_each(kind, &rules->credentials) {
        if (setting_is_home_env(kind, name))
            return true;
    }
    return false;
}

static bool may_name_secret(const struct rules *rules, const char *name)
{
    array_each(neighbour, &rules->neighbourhood.neighbours) {
        array_each(pattern, &neighbour->secrets) {
            if (glob_text(*pattern, name))
                return true;
        }
    }
    return false;
}

static void add_setting(struct setting_list *settings, const struct observer_shared *shared,
                        const char *key, const char *value, bool in_file)
{
    char name[SETTING_NAME_MAX];
    if (!*value || settings->count >= SETTINGS_MAX || !setting_name(name, key))
        return;

    struct setting setting = {.in_file = in_file};
    if (may_name_host(shared->rules, name)) {
        setting.name = xstrdup(name);
        setting_read_hosts(&setting, value);
    } else if (in_file && may_name_secret(shared->rules, name)) {
        setting.name = xstrdup(key);
        /* Cargo keeps a token with the scheme that it is sent with. */
        value += text_starts_with(value, "Bearer ") ? strlen("Bearer ") : 0;
        setting.secret = vault_fingerprint(shared->vault, value, strlen(value));
        setting.reference = setting_reference(value);
    }
    if (setting.hosts.count || setting.secret)
        *array_push(settings) = setting;
    else
        setting_free(&setting);
}

/* UV_INDEX="corp=URL" says what UV_INDEX_CORP_URL would. */
static void add_named_urls(struct setting_list *settings, const struct observer_shared *shared,
                           const char *name, const char *value)
{
    _cleanup_(buffer_free) struct buffer copy = {0};
    buffer_add_text(&copy, value);
    for (char *rest = copy.data, *url; (url = strsep(&rest, " "));) {
        const char *item = strsep(&url, "=");
        if (!url || !strstr(url, "://") || strchr(item, ':'))
            continue;
        _cleanup_free_ char *key = xformat("%s_%s_URL", name, item);
        add_setting(settings, shared, key, url, false);
    }
}

void setting_list_add_variable(struct setting_list *settings, const struct observer_shared *shared,
                               const char *name, const char *value)
{
    add_setting(settings, shared, name, value, false);
    if (strstr(value, "://"))
        add_named_urls(settings, shared, name, value);
}

/* uv's [[index]] tables are told apart by their "name", which its variables then hold. */
static void add_named_member(struct setting_list *settings, const struct observer_shared *shared,
                             const char *table, const char *name, const cJSON *member)
{
    _cleanup_free_ char *key = xformat("%s%.*s_%s", table, SETTING_NAME_MAX, name, member->string);
    add_setting(settings, shared, key, member->valuestring, true);
}

/* gh and glab list the servers that they are logged in to as keys. */
static void add_host_key(struct setting_list *settings, const struct observer_shared *shared,
                         const struct buffer *table, const char *host)
{
    _cleanup_free_ char *key = xmemdup(table->data, table->len - 1); /* without its '_' */
    add_setting(settings, shared, key, host, true);
}

/* key holds the prefix and the keys that lead to the node. */
static void add_members(struct setting_list *settings, const struct observer_shared *shared,
                        const cJSON *node, struct buffer *key)
{
    size_t len = key->len;
    const char *own_name = json_get_text(node, "name");
    for (const cJSON *member = node->child; member; member = member->next) {
        const char *name = member->string ?: "";
        bool is_setting = cJSON_IsString(member) && *name;
        if (is_setting && own_name)
            add_named_member(settings, shared, key->data, own_name, member);
        if (len && strchr(name, '.') && !(is_setting && *member->valuestring))
            add_host_key(settings, shared, key, name);
        buffer_add_text(key, name);
        if (is_setting) {
            add_setting(settings, shared, key->data, member->valuestring, true);
        } else if (member->child && key->len < SETTING_NAME_MAX) {
            buffer_add_text(key, *name ? "_" : "");
            add_members(settings, shared, member, key);
        }
        buffer_truncate(key, len);
    }
}

void setting_list_add_file(struct setting_list *settings, const struct observer_shared *shared,
                           const struct config_file *file, const char *text, size_t len)
{
    _cleanup_(json_wipe) cJSON *root = discover_parse(file->format, text, len);
    _cleanup_(buffer_free) struct buffer key = {0};
    buffer_add_text(&key, file->prefix);
    add_members(settings, shared, root, &key);
}

void setting_list_free(struct setting_list *settings)
{
    array_each(setting, settings)
        setting_free(setting);
    array_free(settings);
}
