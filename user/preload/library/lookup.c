/* Name lookups. No wrapper sees the packets of libc's resolver, so its callers are reported. */
#include <arpa/inet.h>
#include <netdb.h>
#include <resolv.h>
#include <unistd.h>

#include "preload/core/variables.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define ADDRESSES_MAX 64
#define DOMAINS_SIZE 1024
#define UNKNOWN_DOMAIN " ?"

struct resolved_addresses {
    u8 addresses[ADDRESSES_MAX][16];
    size_t count;
};

static bool is_address(const char *name)
{
    char bare[INET6_ADDRSTRLEN];
    struct in6_addr v6;
    size_t len = MIN(strcspn(name, "%"), sizeof(bare) - 1);
    *(char *)mempcpy(bare, name, len) = '\0';
    return inet_aton(name, &(struct in_addr){0}) || inet_pton(AF_INET6, bare, &v6) == 1;
}

static bool is_name(const char *name)
{
    return watching() && name && *name && !is_address(name);
}

static void asking(const char *name)
{
    KEEP_ERRNO;
    if (is_name(name))
        report_text(&(struct preload_message){.type = MESSAGE_LOOKUP}, name);
}

static char *add_word(char *end, const char *limit, const char *word)
{
    bool fits = end + 1 + strlen(word) < limit;
    return fits ? stpcpy(stpcpy(end, " "), word) : end < limit ? stpcpy(end, UNKNOWN_DOMAIN) : end;
}

/*
 * Lists the search domains that this thread's resolver may have appended to the name.
 * UNKNOWN_DOMAIN stands for any that cannot be listed. Returns the end of the text.
 */
static char *list_search_domains(char *text, const char *name)
{
    const char *limit = text + DOMAINS_SIZE - sizeof(UNKNOWN_DOMAIN);
    *text = '\0';
    for (size_t i = 0; _res.options & RES_INIT && i < MAXDNSRCH && _res.dnsrch[i]; i++)
        text = add_word(text, limit, _res.dnsrch[i]);
    /* _res holds only the first six domains, and LOCALDOMAIN may have more. */
    text = add_word(text, limit, variable_get(environ, "LOCALDOMAIN") ?: "");
    if (!strchr(name, '.') && variable_get(environ, "HOSTALIASES"))
        text = add_word(text, limit, UNKNOWN_DOMAIN);
    return text;
}

static void report_answer(const char *name, struct resolved_addresses *answer)
{
    KEEP_ERRNO;
    struct iovec data = {answer->addresses, answer->count * sizeof(answer->addresses[0])};
    if (!answer->count || !is_name(name) || strlen(name) >= NS_MAXCDNAME)
        return;
    char text[NS_MAXCDNAME + DOMAINS_SIZE];
    char *end = list_search_domains(stpcpy(text, name) + 1, name);
    report_bytes(&(struct preload_message){.type = MESSAGE_NAME}, text, end + 1 - text,
                 (struct bytes){&data, 1, 0, data.iov_len});
}

static void report_addresses(const char *name, const struct addrinfo *entry)
{
    struct resolved_addresses answer = {0};
    for (; entry && answer.count < ADDRESSES_MAX; entry = entry->ai_next) {
        struct endpoint endpoint;
        /* An address comes once for each type of socket. */
        if (endpoint_from(&endpoint, entry->ai_addr, entry->ai_addrlen) &&
            (!answer.count ||
             memcmp(answer.addresses[answer.count - 1], endpoint.address, 16) != 0))
            memcpy(answer.addresses[answer.count++], endpoint.address, 16);
    }
    report_answer(name, &answer);
}

typedef int lookup_function(const char *name, const char *service, const struct addrinfo *hints,
                            struct addrinfo **found);

/*
 * The analyser distrusts an answer if watched code has set a search domain, since it may be for
 * another name. So a name with a dot in it is looked up once more, with the final dot that forbids
 * a search.
 */
static void confirm(const char *name, const struct addrinfo *hints, lookup_function *look_up)
{
    KEEP_ERRNO;
    char rooted[NS_MAXCDNAME];
    struct addrinfo *found;
    if (!is_name(name) || !variable_get(environ, "LOCALDOMAIN") || !strchr(name, '.') ||
        strlen(name) + 1 >= sizeof(rooted) || name[strlen(name) - 1] == '.')
        return;
    stpcpy(stpcpy(rooted, name), ".");
    if (look_up(rooted, NULL, hints, &found))
        return;
    report_addresses(rooted, found);
    freeaddrinfo(found);
}

WRAP(int, getaddrinfo, const char *name, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    if (!hints || !(hints->ai_flags & AI_NUMERICHOST))
        asking(name);
    int result = NEXT(getaddrinfo)(name, service, hints, found);
    report_addresses(name, result ? NULL : *found);
    if (!result)
        confirm(name, hints, NEXT(getaddrinfo));
    return result;
}

/* How a program learns that getaddrinfo_a() has an answer. */
WRAP(int, gai_error, struct gaicb *request)
{
    int result = NEXT(gai_error)(request);
    if (!result)
        report_addresses(request->ar_name, request->ar_result);
    return result;
}

WRAP(int, getaddrinfo_a, int mode, struct gaicb *requests[], int count, struct sigevent *notice)
{
    for (int i = 0; i < count; i++)
        asking(requests[i] ? requests[i]->ar_name : NULL);
    int result = NEXT(getaddrinfo_a)(mode, requests, count, notice);
    for (int i = 0; mode == GAI_WAIT && !result && i < count; i++) {
        if (requests[i])
            wrap_gai_error(requests[i]);
    }
    return result;
}

static struct hostent *answered(const char *name, struct hostent *host)
{
    struct resolved_addresses answer = {0};
    if (!host || (host->h_length != 4 && host->h_length != 16))
        return host;
    for (char **entry = host->h_addr_list; *entry && answer.count < ADDRESSES_MAX; entry++) {
        u8 *address = answer.addresses[answer.count++];
        address[10] = address[11] = 0xff;
        memcpy(address + 16 - host->h_length, *entry, host->h_length);
    }
    report_answer(name, &answer);
    return host;
}

WRAP(struct hostent *, gethostbyname, const char *name)
{
    asking(name);
    return answered(name, NEXT(gethostbyname)(name));
}

WRAP(struct hostent *, gethostbyname2, const char *name, int family)
{
    asking(name);
    return answered(name, NEXT(gethostbyname2)(name, family));
}

WRAP(int, gethostbyname_r, const char *name, struct hostent *host, char *room, size_t size,
     struct hostent **found, int *error)
{
    asking(name);
    int result = NEXT(gethostbyname_r)(name, host, room, size, found, error);
    answered(name, result ? NULL : *found);
    return result;
}

WRAP(int, gethostbyname2_r, const char *name, int family, struct hostent *host, char *room,
     size_t size, struct hostent **found, int *error)
{
    asking(name);
    int result = NEXT(gethostbyname2_r)(name, family, host, room, size, found, error);
    answered(name, result ? NULL : *found);
    return result;
}

WRAP(struct netent *, getnetbyname, const char *name)
{
    asking(name);
    return NEXT(getnetbyname)(name);
}

WRAP(int, getnetbyname_r, const char *name, struct netent *network, char *room, size_t size,
     struct netent **found, int *error)
{
    asking(name);
    return NEXT(getnetbyname_r)(name, network, room, size, found, error);
}

static void asking_in(const char *name, const char *domain)
{
    char whole[NI_MAXHOST];
    if (name && domain && strlen(name) + strlen(domain) + 1 < sizeof(whole)) {
        stpcpy(stpcpy(stpcpy(whole, name), "."), domain);
        name = whole;
    }
    asking(name);
}

/* Programs built before glibc 2.34 know the resolver's functions by their underscored names. */
#define WRAP_RESOLVER(function, ask, arguments, ...) \
    WRAP(int, function, __VA_ARGS__)                 \
    {                                                \
        ask;                                         \
        return NEXT(function) arguments;             \
    }                                                \
    WRAP(int, __##function, __VA_ARGS__)             \
    {                                                \
        ask;                                         \
        return NEXT(__##function) arguments;         \
    }

/* Each query function also has a res_n form, which takes the caller's own resolver state. */
#define WRAP_QUERY(verb, ask, arguments, ...)                \
    WRAP_RESOLVER(res_##verb, ask, (arguments), __VA_ARGS__) \
    WRAP_RESOLVER(res_n##verb, ask, (state, arguments), void *state, __VA_ARGS__)
#define WITH(...) __VA_ARGS__

WRAP_QUERY(query, asking(name), WITH(name, class, type, out, size), const char *name, int class,
           int type, u8 *out, int size)
WRAP_QUERY(search, asking(name), WITH(name, class, type, out, size), const char *name, int class,
           int type, u8 *out, int size)
WRAP_QUERY(querydomain, asking_in(name, domain), WITH(name, domain, class, type, out, size),
           const char *name, const char *domain, int class, int type, u8 *out, int size)
/* The first step for a program that sends a query of its own with res_send(). */
WRAP_QUERY(mkquery, asking(name), WITH(operation, name, class, type, data, len, record, out, size),
           int operation, const char *name, int class, int type, const u8 *data, int len,
           const u8 *record, u8 *out, int size)
