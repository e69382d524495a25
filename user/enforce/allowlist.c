/* Writes the allowlist into the kernel's maps. See include/policy.h. */
#include "base/log.h"
#include "enforce/state.h"
#include "engine/sandbox/containers.h"
#include "policy.h"
#include "wire.h"

/* Past this many rows of search domains, a new domain reuses the row of one that is unused. */
#define IDLE_ROWS_MAX 64

/*
 * Loopback always counts as internal, whatever the rules say. Otherwise a public name that resolves
 * to it would open this machine's own services.
 */
static const char *const own_networks[] = {"127.0.0.0/8", "0.0.0.0/8", "::/127"};

/*
 * An entry's value is the number of the policy that last listed it. After a reload,
 * drop_old_networks() deletes the entries that still have an older number.
 */
static void add_network(const struct ebpf *ebpf, const struct bpf_map *map, u32 list,
                        const struct host_pattern *network)
{
    struct network_key key = {BITS_BEFORE_ADDRESS + network->bits, list, network->port, {0}};
    memcpy(key.address, network->network.bytes, sizeof(key.address));
    if (bpf_map_update_elem(bpf_map__fd(map), &key, &ebpf->shared->policy, BPF_ANY))
        log_line(LOG_LEVEL_WARNING, errno, "cannot add a network to the allowlist's tables");
}

static void drop_old_networks(const struct ebpf *ebpf, const struct bpf_map *map)
{
    int fd = bpf_map__fd(map);
    ARRAY(struct network_key) old = {0};
    struct network_key key;
    u8 policy;
    for (void *last = NULL; !bpf_map_get_next_key(fd, last, &key); last = &key) {
        if (!bpf_map_lookup_elem(fd, &key, &policy) && policy != ebpf->shared->policy)
            *array_push(&old) = key;
    }
    array_each(item, &old)
        bpf_map_delete_elem(fd, item);
    array_free(&old);
}

static void set_internal(const struct ebpf *ebpf, const struct hosts *internal)
{
    const struct bpf_map *map = ebpf->hooks->maps.internal_networks;
    _cleanup_(hosts_free) struct hosts all = {0};
    hosts_add_all(&all, internal);
    for (size_t i = 0; i < ARRAY_SIZE(own_networks); i++)
        hosts_add(&all, own_networks[i]);
    array_each(pattern, &all) {
        pattern->port = 0;
        if (!pattern->name)
            add_network(ebpf, map, COMMON_LIST, pattern);
    }
    drop_old_networks(ebpf, map);
}

/*
 * Turns a host pattern into the kernel's form. The kernel's matcher has no '+' wildcard, so '+'
 * becomes '*', and the number of dots is fixed to keep it within one label.
 */
static struct allowed_name describe_name(const struct allowed_host *host,
                                         const struct hosts *internal)
{
    const struct host_pattern *pattern = host->pattern;
    const char *text = pattern->name;
    struct allowed_name name = {.list = host->list, .port = pattern->port};
    for (size_t i = 0; text[i] && i < sizeof(name.pattern) - 1; i++) {
        name.pattern[i] = (char)(text[i] == '+' ? '*' : text[i]);
        name.literal_len += name.pattern[i] != '*';
        name.dots += text[i] == '.';
    }
    name.internal =
        (!name.dots && *text != '*') || hosts_match(internal, text, NULL, pattern->port);
    if (!strchr(text, '+') || *text == '*')
        name.dots = 0;
    name.id = keyed_hash(&name, sizeof(name));
    return name;
}

/*
 * Closes the addresses that were opened by a name which has left the allowlist. The others stay
 * open throughout, so that a reload does not disturb their connections.
 */
static void close_unlisted(struct ebpf *ebpf, const struct table *listed)
{
    const struct bpf_map *opened = ebpf->hooks->maps.opened;
    int fd = bpf_map__fd(opened);
    ARRAY(struct opened_address) closed = {0};
    struct opened_address opening;
    u64 id;
    for (void *last = NULL; !bpf_map_get_next_key(fd, last, &opening); last = &opening) {
        if (!bpf_map_lookup_elem(fd, &opening, &id) && !table_peek(listed, KEY(id)))
            *array_push(&closed) = opening;
    }
    array_each(item, &closed)
        kernel_table_remove(ebpf, opened, item);
    array_free(&closed);
}

/*
 * The pattern for an allowed name with a search domain appended, as a resolver asks for it. It
 * shares the name's id, so the addresses that it opens are closed when that name leaves the
 * allowlist.
 */
static struct allowed_name describe_search_form(const struct allowed_host *host, const char *domain,
                                                const struct hosts *internal)
{
    _cleanup_free_ char *text = xformat("%s.%s", host->pattern->name, domain);
    if (strlen(text) >= DNS_NAME_MAX)
        return (struct allowed_name){.dots = UINT16_MAX}; /* too long: it matches no name */

    struct host_pattern longer = {.name = text, .port = host->pattern->port};
    struct allowed_name name = describe_name(host, internal);
    struct allowed_name form = describe_name(&(struct allowed_host){&longer, host->list}, internal);
    form.internal |= name.internal;
    form.id = name.id;
    return form;
}

static int names_fd(const struct enforcer *enforcer)
{
    return bpf_map__fd(enforcer->ebpf->hooks->maps.allowed_names);
}

static u32 count_names(const struct enforcer *enforcer)
{
    u32 count = 0;
    array_each(host, &enforcer->allowed)
        count += host->pattern->name != NULL;
    return MIN(count, ALLOWED_NAMES_MAX);
}

/*
 * Writes the patterns for one search domain. The kernel's table of names has a first row for the
 * allowed names themselves, and then a row for each search domain. Rows never move, so a query that
 * the kernel is checking meanwhile cannot miss its pattern.
 */
static void set_search_row(struct enforcer *enforcer, size_t row)
{
    const char *domain = enforcer->search_domains.items[row];
    size_t width = count_names(enforcer), end = (row + 2) * width;
    if (end > NAME_PATTERNS_MAX) {
        log_warning("--enforce takes %d names, counting each once more for each search "
                    "domain: lookups under %s are denied",
                    NAME_PATTERNS_MAX, domain);
        return;
    }
    u32 at = end - width;
    array_each(host, &enforcer->allowed) {
        if (!host->pattern->name || at == end)
            continue;
        struct allowed_name form = describe_search_form(host, domain, enforcer->internal);
        bpf_map_update_elem(names_fd(enforcer), &at, &form, BPF_ANY);
        at++;
    }
}

static void publish_rows(struct enforcer *enforcer)
{
    size_t width = count_names(enforcer), rows = 1 + enforcer->search_domains.count;
    enforcer->ebpf->shared->allowed_names =
        width ? MIN(rows, NAME_PATTERNS_MAX / width) * width : 0;
}

/*
 * Picks the row for a new search domain. A domain that no sandbox uses keeps its row until room
 * runs short, because the next sandbox may well use it again.
 */
static size_t choose_row(struct enforcer *enforcer, const struct table *in_use)
{
    struct strings *rows = &enforcer->search_domains;
    bool has_room = rows->count < IDLE_ROWS_MAX &&
                    (rows->count + 2) * count_names(enforcer) <= NAME_PATTERNS_MAX;
    for (size_t row = 0; !has_room && row < rows->count; row++) {
        if (!table_peek(in_use, TEXT_KEY(rows->items[row])))
            return row;
    }
    array_push(rows);
    return rows->count - 1;
}

void enforcer_search_domains(struct enforcer *enforcer, const struct table *domains)
{
    table_each(entry, domains) {
        if (strings_contain(&enforcer->search_domains, table_key(entry)))
            continue;
        size_t row = choose_row(enforcer, domains);
        free(enforcer->search_domains.items[row]);
        enforcer->search_domains.items[row] = xstrdup(table_key(entry));
        set_search_row(enforcer, row);
    }
    publish_rows(enforcer);
}

static void set_names(struct enforcer *enforcer)
{
    _cleanup_(table_free) struct table *listed = table_new(ALLOWED_NAMES_MAX, NULL);
    u32 count = 0;
    array_each(host, &enforcer->allowed) {
        if (!host->pattern->name)
            continue;
        if (count == ALLOWED_NAMES_MAX) {
            log_warning("--enforce takes %d names: %s and those after it are denied",
                        ALLOWED_NAMES_MAX, host->pattern->name);
            break;
        }
        struct allowed_name name = describe_name(host, enforcer->internal);
        bpf_map_update_elem(names_fd(enforcer), &count, &name, BPF_ANY);
        table_put(listed, KEY(name.id), host);
        count++;
    }
    for (size_t row = 0; row < enforcer->search_domains.count; row++)
        set_search_row(enforcer, row);
    publish_rows(enforcer);
    close_unlisted(enforcer->ebpf, listed);
}

/* A list keeps its id through a reload, so that its containers' connections are not disturbed. */
static u32 list_id(const struct container_allowlist *allowlist)
{
    return (u32)keyed_hash(TEXT_KEY(allowlist->selector)) ?: 1;
}

static void add_list(struct enforcer *enforcer, u32 list, const struct hosts *hosts)
{
    const struct ebpf *ebpf = enforcer->ebpf;
    array_each(pattern, hosts) {
        *array_push(&enforcer->allowed) = (struct allowed_host){pattern, list};
        if (!pattern->name)
            add_network(ebpf, ebpf->hooks->maps.allowed_networks, list, pattern);
    }
}

void enforcer_allow(struct enforcer *enforcer, const struct rules *rules)
{
    enforcer->ebpf->shared->policy++;
    enforcer->rules = rules;
    enforcer->internal = rules_group(rules, "internal");
    set_internal(enforcer->ebpf, enforcer->internal);
    array_free(&enforcer->allowed);
    add_list(enforcer, COMMON_LIST, &rules->allow);
    array_each(allowlist, &rules->container_allowlists)
        add_list(enforcer, list_id(allowlist), &allowlist->hosts);
    set_names(enforcer);
}

void enforcer_add_container(struct enforcer *enforcer, uint64_t cgroup,
                            const struct container *container)
{
    struct ebpf *ebpf = enforcer->ebpf;
    struct own_lists own = {0};
    size_t count = 0;
    array_each(allowlist, &enforcer->rules->container_allowlists) {
        if (container_has_allowlist(container, allowlist) && count++ < OWN_LISTS_MAX)
            own.ids[count - 1] = list_id(allowlist);
    }
    if (count > OWN_LISTS_MAX)
        log_warning("%zu allowlists select one container, and --enforce takes the first %d", count,
                    OWN_LISTS_MAX);
    const struct bpf_map *map = ebpf->hooks->maps.container_lists;
    if (bpf_map_update_elem(bpf_map__fd(map), &cgroup, &own, BPF_EXIST) && count)
        kernel_table_add(ebpf, map, &cgroup, &own);
}

void enforcer_close_rest(struct enforcer *enforcer)
{
    struct ebpf *ebpf = enforcer->ebpf;
    drop_old_networks(ebpf, ebpf->hooks->maps.allowed_networks);
}

void enforcer_trust_resolver(struct enforcer *enforcer, const struct address *address)
{
    struct endpoint resolver = {.port = DNS_PORT};
    memcpy(resolver.address, address->bytes, sizeof(resolver.address));
    if (bpf_map_update_elem(bpf_map__fd(enforcer->ebpf->hooks->maps.resolvers), &resolver, &(u8){1},
                            BPF_ANY))
        log_line(LOG_LEVEL_WARNING, errno, "cannot allow another resolver");
}

static bool is_internal(const struct ebpf *ebpf, const struct address *address)
{
    struct network_key key = {.bits = BITS_BEFORE_ADDRESS + 128};
    memcpy(key.address, address->bytes, sizeof(key.address));
    return !bpf_map_lookup_elem(bpf_map__fd(ebpf->hooks->maps.internal_networks), &key, &(u8){0});
}

static bool allows_name(const struct allowed_host *host, const char *name)
{
    struct hosts one = {.items = (struct host_pattern *)host->pattern, .count = 1};
    return host->pattern->name && hosts_match(&one, name, NULL, host->pattern->port);
}

/* Opens the address just as a DNS answer for the name would have, had the kernel seen one. */
void enforcer_keep_open(struct enforcer *enforcer, const char *name, const struct address *address)
{
    struct ebpf *ebpf = enforcer->ebpf;
    array_each(host, &enforcer->allowed) {
        if (!allows_name(host, name))
            continue;
        struct allowed_name allowed = describe_name(host, enforcer->internal);
        struct opened_address opening = {.peer.port = host->pattern->port, .list = host->list};
        memcpy(opening.peer.address, address->bytes, sizeof(opening.peer.address));
        if (allowed.internal || !is_internal(ebpf, address))
            kernel_table_add(ebpf, ebpf->hooks->maps.opened, &opening, &allowed.id);
    }
}

void enforcer_open_address(struct enforcer *enforcer, const char *name,
                           const struct address *address)
{
    struct ebpf *ebpf = enforcer->ebpf;
    array_each(host, &enforcer->allowed) {
        struct host_pattern one = {.network = *address, .bits = 128, .port = host->pattern->port};
        if (allows_name(host, name))
            add_network(ebpf, ebpf->hooks->maps.allowed_networks, host->list, &one);
    }
}
