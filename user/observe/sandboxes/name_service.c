#include "observe/sandboxes/name_service.h"

#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "observe/sandboxes/sandboxes.h"
#include "system/proc.h"
#include "system/untrusted.h"

#define HOSTS_FILE_MAX ((size_t)4 << 20)
#define HOSTS_MAX 4096
#define RESOLVERS_MAX 16
#define SPACE " \t\r"

struct name_service {
    ARRAY(struct address) resolvers;
    uint64_t resolvers_read; /* CLOCK_BOOTTIME */
    struct search_list search;
    struct table *hosts; /* of struct host_entry, by address */
};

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

struct name_service *name_service_new(void)
{
    struct name_service *service = xalloc(sizeof(*service));
    service->hosts = table_new(HOSTS_MAX, free_host_entry);
    return service;
}

void name_service_free(struct name_service **service)
{
    struct name_service *taken = take_ptr(*service);
    if (!taken)
        return;
    array_free(&taken->resolvers);
    search_list_free(&taken->search);
    table_free(&taken->hosts);
    free(taken);
}

struct search_list *sandbox_search_list(const struct observed_sandbox *sandbox)
{
    return &sandbox->setup.name_service->search;
}

/* Returns whether only root could have written the file. */
static bool read_system_file(pid_t pid, const char *path, struct buffer *text)
{
    _cleanup_close_ int found = untrusted_open_path(pid, path);
    _cleanup_close_ int fd = found < 0 ? found : untrusted_reopen(found);
    struct stat status;
    /* Only a world-readable file is read, or a link could make credtrace read a private one. */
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

static bool is_resolver(const struct name_service *service, const struct address *address)
{
    array_each(resolver, &service->resolvers) {
        if (address_equal(resolver, address))
            return true;
    }
    return false;
}

static void add_resolver(const struct actor *actor, char *text)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    struct address address;
    if (service->resolvers.count >= RESOLVERS_MAX || !parse_address(&address, text) ||
        is_resolver(service, &address))
        return;
    *array_push(&service->resolvers) = address;
    const struct egress_control *egress = actor->shared->egress;
    if (egress && egress->resolver_found)
        egress->resolver_found(egress->context, &address);
}

static void read_resolvers(const struct actor *actor, struct buffer *text)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    for (char *rest = text->data, *words, *word; (word = next_line(&rest, &words));) {
        if (text_equal(word, "nameserver"))
            add_resolver(actor, strtok_r(NULL, SPACE, &words));
    }
    if (!service->resolvers.count)
        add_resolver(actor, (char[]){"127.0.0.1"});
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

static void add_search_domains(struct observed_sandbox *sandbox, void *domains)
{
    array_each(domain, &sandbox_search_list(sandbox)->domains)
        table_put(domains, TEXT_KEY(*domain), *domain);
}

/* An enforced cgroup has one allowlist, which needs the search domains of all its sandboxes. */
static void share_search_domains(const struct actor *actor)
{
    const struct egress_control *egress = actor->shared->egress;
    if (!egress || !egress->search_domains_found)
        return;
    _cleanup_(table_free) struct table *domains = table_new(SIZE_MAX, NULL);
    sandboxes_each(actor->sandbox->owner, add_search_domains, domains);
    egress->search_domains_found(egress->context, domains);
}

static void read_resolv_conf(const struct actor *actor, pid_t pid, struct buffer *text)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    _cleanup_(buffer_free) struct buffer hostname = {0};
    read_hostname(pid, &hostname);
    search_list_read_file(&service->search, buffer_text(text), buffer_text(&hostname));
    array_each(domain, &service->search.domains)
        redactor_spare_host(vault_redactor(actor->shared->vault), *domain);
    share_search_domains(actor);
    read_resolvers(actor, text);
}

/*
 * A host's resolvers can change while a monitor runs. So for an unknown address resolv.conf is read
 * again, and believed if the watched code cannot have written it.
 */
bool sandbox_trusts_resolver(const struct actor *actor, const struct address *address)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    if (is_resolver(service, address))
        return true;
    if (actor->shared->has_one_sandbox || (actor->uid == 0 && actor->sandbox->output_is_exit) ||
        actor->shared->clock.boottime < service->resolvers_read + SECOND)
        return false;

    service->resolvers_read = actor->shared->clock.boottime;
    _cleanup_(buffer_free) struct buffer text = {0};
    if (!read_system_file((pid_t)actor->id.pid, "/etc/resolv.conf", &text))
        return false;
    service->resolvers.count = 0;
    read_resolv_conf(actor, (pid_t)actor->id.pid, &text);
    return is_resolver(service, address);
}

static void read_hosts(const struct actor *actor, struct buffer *text)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    const size_t names_max = 256;
    for (char *rest = text->data, *words, *word; (word = next_line(&rest, &words));) {
        struct address address;
        if (!parse_address(&address, word))
            continue;
        struct host_entry *entry =
            table_peek(service->hosts, KEY(address))
                ?: table_put(service->hosts, KEY(address), xalloc(sizeof(*entry)));
        entry->address = address;
        while (entry->names.count < names_max && (word = strtok_r(NULL, SPACE, &words))) {
            entry->reported &= !strings_add_once(&entry->names, word);
            /*
             * The redactor remembers a limited number of hosts to show, and a long file must not
             * push the homes out. The file's later names are added when they are used.
             */
            if (table_count(service->hosts) + entry->names.count <= names_max)
                redactor_spare_host(vault_redactor(actor->shared->vault), word);
        }
    }
}

void sandbox_name_address(const struct actor *actor, const struct address *address)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    struct host_entry *entry = table_peek(service->hosts, KEY(*address));
    if (!entry || entry->reported)
        return;
    entry->reported = true;
    /* Alerts show an address's newest name, which should be the file's first. */
    for (size_t i = entry->names.count; i-- > 0;) {
        const char *name = entry->names.items[i];
        struct name_fact fact = {.name = safe_home(actor->shared, name), .address = *address};
        emit(actor, &(struct fact){.type = FACT_NAME, .name = fact});
    }
}

bool sandbox_hosts_file_has(const struct observed_sandbox *sandbox, const char *name)
{
    table_each(item, sandbox->setup.name_service->hosts) {
        const struct host_entry *entry = table_value(item);
        array_each(known, &entry->names) {
            if (!strcasecmp(*known, name))
                return true;
        }
    }
    return false;
}

void sandbox_share_hosts(const struct actor *actor)
{
    struct name_service *service = actor->sandbox->setup.name_service;
    const struct egress_control *egress = actor->shared->egress;
    if (!egress || !egress->host_found)
        return;
    table_each(item, service->hosts) {
        const struct host_entry *entry = table_value(item);
        array_each(name, &entry->names)
            egress->host_found(egress->context, *name, &entry->address);
    }
}

void sandbox_add_name_service(const struct actor *actor, pid_t pid)
{
    _cleanup_(buffer_free) struct buffer resolvers = {0};
    _cleanup_(buffer_free) struct buffer hosts = {0};
    read_system_file(pid, "/etc/resolv.conf", &resolvers);
    read_system_file(pid, "/etc/hosts", &hosts);
    read_resolv_conf(actor, pid, &resolvers);
    read_hosts(actor, &hosts);
    sandbox_share_hosts(actor);
}

void sandbox_read_name_service(const struct actor *actor, pid_t pid, const char *environment,
                               size_t len)
{
    for (const char *at = environment; at < environment + len; at += strlen(at) + 1)
        search_list_read_variable(sandbox_search_list(actor->sandbox), at);
    sandbox_add_name_service(actor, pid);
}
