/* How a sandbox looks names up: its resolv.conf and its hosts file. */
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "system/proc.h"
#include "system/reach.h"

#define HOSTS_FILE_MAX ((size_t)4 << 20)
#define HOSTS_MAX 4096
#define RESOLVERS_MAX 16
#define SPACE " \t\r"

/* Returns whether only root could have written the file. */
static bool read_system_file(pid_t pid, const char *path, struct buffer *text)
{
    _cleanup_close_ int found = reach_path(pid, path);
    _cleanup_close_ int fd = found < 0 ? found : reach_reopen(found);
    struct stat status;
    /* A link to a file that others may not read must not be a way to read it. */
    if (fd < 0 || fstat(fd, &status) || !(status.st_mode & S_IROTH))
        return false;
    buffer_read_fd(text, fd, HOSTS_FILE_MAX);
    return !status.st_uid && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The first word of the next line that has one, or NULL. strtok_r() gives the rest from words. */
static char *next_line(char **text, char **words)
{
    for (char *line; (line = strsep(text, "\n"));) {
        line[strcspn(line, "#;")] = '\0';
        char *word = strtok_r(line, SPACE, words);
        if (word)
            return word;
    }
    return NULL;
}

static bool parse_address(struct address *address, char *text)
{
    if (text)
        text[strcspn(text, "%")] = '\0'; /* an IPv6 zone */
    return text && address_parse(address, text);
}

static void add_resolver(struct observer *observer, struct sandbox *sandbox, char *text)
{
    struct address address;
    if (sandbox->resolvers.count >= RESOLVERS_MAX || !parse_address(&address, text))
        return;
    *array_push(&sandbox->resolvers) = address;
    if (observer->options.egress)
        observer->options.egress->resolver_found(observer->options.egress->context, &address);
}

static void read_resolvers(struct observer *observer, struct sandbox *sandbox, struct buffer *text)
{
    sandbox->resolvers.count = 0;
    for (char *rest = text->data, *words, *word; (word = next_line(&rest, &words));) {
        if (text_equal(word, "nameserver"))
            add_resolver(observer, sandbox, strtok_r(NULL, SPACE, &words));
    }
    if (!sandbox->resolvers.count)
        add_resolver(observer, sandbox, (char[]){"127.0.0.1"});
}

/* A container has a host name of its own, which its runtime also writes to a file. */
static void read_hostname(pid_t pid, struct buffer *name)
{
    _cleanup_free_ char *ours = proc_link(getpid(), "ns/uts");
    _cleanup_free_ char *theirs = proc_link(pid, "ns/uts");
    char own[HOST_NAME_MAX + 1] = "";
    if (ours && theirs && !text_equal(ours, theirs))
        read_system_file(pid, "/etc/hostname", name);
    else if (!gethostname(own, sizeof(own) - 1))
        buffer_add_text(name, own);
}

/* An enforced cgroup has one allowlist, so it takes the domains of all its sandboxes. */
static void open_search_domains(struct observer *observer)
{
    _cleanup_(table_free) struct table *domains = table_new(SIZE_MAX, NULL);
    table_each(entry, observer->sandboxes) {
        const struct sandbox *sandbox = table_value(entry);
        array_each(domain, &sandbox->search.domains)
            table_put(domains, TEXT_KEY(*domain), *domain);
    }
    observer->options.egress->search_domains_found(observer->options.egress->context, domains);
}

static void read_resolv_conf(struct observer *observer, struct sandbox *sandbox, pid_t pid,
                             struct buffer *text)
{
    _cleanup_(buffer_free) struct buffer hostname = {0};
    read_hostname(pid, &hostname);
    search_list_read_file(&sandbox->search, buffer_text(text), buffer_text(&hostname));
    array_each(domain, &sandbox->search.domains)
        redactor_spare_host(observer->vault.redactor, *domain);
    if (observer->options.egress)
        open_search_domains(observer);
    read_resolvers(observer, sandbox, text);
}

static bool is_resolver(const struct sandbox *sandbox, const struct address *address)
{
    array_each(resolver, &sandbox->resolvers) {
        if (address_equal(resolver, address))
            return true;
    }
    return false;
}

/* A host's resolvers change under a monitor. That counts if watched code cannot have done it. */
bool sandbox_trusts_resolver(const struct actor *actor, uid_t uid, const struct address *address)
{
    struct sandbox *sandbox = actor->sandbox;
    struct observer *observer = actor->observer;
    if (is_resolver(sandbox, address))
        return true;
    if (observer->only || (uid == 0 && sandbox->output_is_exit) ||
        observer->boottime < sandbox->resolvers_read + SECOND)
        return false;

    sandbox->resolvers_read = observer->boottime;
    _cleanup_(buffer_free) struct buffer text = {0};
    if (read_system_file((pid_t)actor->id.pid, "/etc/resolv.conf", &text))
        read_resolv_conf(observer, sandbox, (pid_t)actor->id.pid, &text);
    return is_resolver(sandbox, address);
}

struct host_entry {
    struct address address;
    struct strings names;
    bool reported;
};

static void free_host_entry(void *value)
{
    struct host_entry *entry = value;
    strings_free(&entry->names);
    free(entry);
}

static void read_hosts(struct observer *observer, struct sandbox *sandbox, struct buffer *text)
{
    const size_t names_max = 256;
    sandbox->hosts = table_new(HOSTS_MAX, free_host_entry);
    for (char *rest = text->data, *words, *word; (word = next_line(&rest, &words));) {
        struct address address;
        if (!parse_address(&address, word))
            continue;
        struct host_entry *entry =
            table_peek(sandbox->hosts, KEY(address))
                ?: table_put(sandbox->hosts, KEY(address), xalloc(sizeof(*entry)));
        entry->address = address;
        while (entry->names.count < names_max && (word = strtok_r(NULL, SPACE, &words))) {
            strings_add(&entry->names, word);
            /* A long file must not push the homes out. Its other names are spared once used. */
            if (table_count(sandbox->hosts) + entry->names.count <= names_max)
                redactor_spare_host(observer->vault.redactor, word);
        }
    }
}

void sandbox_name_address(const struct actor *actor, const struct address *address)
{
    struct table *hosts = actor->sandbox->hosts;
    struct host_entry *entry = hosts ? table_peek(hosts, KEY(*address)) : NULL;
    if (!entry || entry->reported)
        return;
    entry->reported = true;
    /* Alerts show an address's newest name, which should be the file's first. */
    for (size_t i = entry->names.count; i-- > 0;) {
        const char *name = entry->names.items[i];
        struct name_fact fact = {.name = safe_home(actor->observer, name), .address = *address};
        emit(actor, &(struct fact){.type = FACT_NAME, .name = fact});
    }
}

bool sandbox_hosts_file_has(const struct sandbox *sandbox, const char *name)
{
    if (!sandbox->hosts)
        return false;
    table_each(item, sandbox->hosts) {
        const struct host_entry *entry = table_value(item);
        array_each(known, &entry->names) {
            if (!strcasecmp(*known, name))
                return true;
        }
    }
    return false;
}

void sandbox_open_hosts(struct observer *observer, const struct sandbox *sandbox)
{
    if (!observer->options.egress || !sandbox->hosts)
        return;
    table_each(item, sandbox->hosts) {
        const struct host_entry *entry = table_value(item);
        array_each(name, &entry->names)
            observer->options.egress->host_found(observer->options.egress->context, *name,
                                                 &entry->address);
    }
}

void sandbox_read_name_service(struct observer *observer, struct sandbox *sandbox, pid_t pid,
                               const char *environment, size_t len)
{
    for (const char *at = environment; at < environment + len; at += strlen(at) + 1)
        search_list_read_variable(&sandbox->search, at);

    _cleanup_(buffer_free) struct buffer resolvers = {0};
    _cleanup_(buffer_free) struct buffer hosts = {0};
    read_system_file(pid, "/etc/resolv.conf", &resolvers);
    read_system_file(pid, "/etc/hosts", &hosts);
    read_resolv_conf(observer, sandbox, pid, &resolvers);
    read_hosts(observer, sandbox, &hosts);
    sandbox_open_hosts(observer, sandbox);
}
