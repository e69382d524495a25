#include "broker/net/names.h"

#include <arpa/nameser.h>

#include "base/table.h"
#include "base/text.h"
#include "broker/net/addresses.h"
#include "broker/net/dial.h"
#include "broker/net/hosts_file.h"
#include "broker/net/policy.h"
#include "broker/tap/tap.h"
#include "protocols/wire.h"

/* Past this, the name that has gone unused for longest gives up its address. */
#define NAMES_MAX 16384
#define HOSTS_IN_SUBNET 254 /* no address ends in 0 or 255, which some programs refuse */
#define ANSWER_SECONDS 60

#define FLAG_ANSWER 0x8000
#define FLAG_AUTHORITATIVE 0x0400
#define FLAG_RECURSION_DESIRED 0x0100
#define FLAG_RECURSION_AVAILABLE 0x0080
#define OPCODE_BITS 0x7800

struct made_up_names {
    struct broker_session *session;
    struct table *by_name; /* both lead to a struct made_up_name */
    struct table *by_address;
};

struct made_up_name {
    struct address address;
    char name[];
};

struct dns_question {
    uint16_t id;
    uint16_t flags;
    uint16_t type;
    struct buffer name; /* as valid UTF-8, in the letter case that it was sent in */
    struct wire bytes;  /* the whole question, which an answer repeats */
};

struct made_up_names *made_up_new(struct broker_session *session)
{
    struct made_up_names *names = xalloc(sizeof(*names));
    names->session = session;
    names->by_name = table_new(NAMES_MAX, free);
    names->by_address = table_new(NAMES_MAX, NULL);
    return names;
}

void made_up_free(struct made_up_names **names)
{
    if (!*names)
        return;
    table_free(&(*names)->by_address);
    table_free(&(*names)->by_name);
    free(take_ptr(*names));
}

static struct address next_address(const struct made_up_names *names)
{
    size_t count = table_count(names->by_name);
    if (count == NAMES_MAX)
        return ((struct made_up_name *)table_value(table_first(names->by_name)))->address;
    return address_from_v4(
        (uint8_t[]){MADE_UP_NETWORK, count / HOSTS_IN_SUBNET, 1 + count % HOSTS_IN_SUBNET});
}

static struct address make_up_address(struct made_up_names *names, const char *name)
{
    struct made_up_name *entry = table_get(names->by_name, TEXT_KEY(name));
    if (entry)
        return entry->address;
    entry = xalloc(sizeof(*entry) + strlen(name) + 1);
    entry->address = next_address(names);
    memcpy(entry->name, name, strlen(name) + 1);
    table_put(names->by_address, KEY(entry->address), entry);
    table_put(names->by_name, TEXT_KEY(name), entry);
    return entry->address;
}

const char *made_up_find(struct made_up_names *names, const struct address *address)
{
    const struct made_up_name *entry = table_peek(names->by_address, KEY(*address));
    if (entry)
        table_get(names->by_name, TEXT_KEY(entry->name));
    return entry ? entry->name : NULL;
}

/* The first name of a message has nothing to point back to, so it is never compressed. */
static int parse_question(struct dns_question *question, struct wire query)
{
    question->id = wire_number(&query, 2);
    question->flags = wire_number(&query, 2);
    if (question->flags & OPCODE_BITS)
        return ns_r_notimpl;
    if (wire_number(&query, 2) != 1)
        return ns_r_formerr;

    query.at = NS_HFIXEDSZ;
    for (struct wire label; (label = wire_vector(&query, 1)).len;) {
        if (label.len > NS_MAXLABEL || query.at - NS_HFIXEDSZ >= NS_MAXCDNAME)
            return ns_r_formerr;
        if (question->name.len)
            buffer_add_char(&question->name, '.');
        text_add_valid(&question->name, (const char *)label.data, label.len);
    }
    question->type = wire_number(&query, 2);
    uint32_t class = wire_number(&query, 2);
    if (query.overrun)
        return ns_r_formerr;
    question->bytes =
        (struct wire){.data = query.data + NS_HFIXEDSZ, .len = query.at - NS_HFIXEDSZ};
    return class == ns_c_in ? ns_r_noerror : ns_r_notimpl;
}

/* Such a name means the sandbox's own loopback, where its servers are. */
static bool find_on_loopback(const char *name, struct address *address)
{
    struct address_list listed = {0};
    if (!host_is_loopback(name) &&
        !(hosts_file_find(name, &listed) && address_is_loopback(&listed.items[0])))
        return false;
    *address = address_is_v4(&listed.items[0]) ? listed.items[0] : address_constant("127.0.0.1");
    return true;
}

static bool find_address(struct made_up_names *names, const char *name, struct address *address)
{
    const struct broker_session *session = names->session;
    if (address_parse(address, name))
        return false;
    if (!text_equal(name, "localhost") && (policy_allows_host(session, name, PORT_ANY) ||
                                           dialer_is_proxy(session->dialer, name, PORT_ANY))) {
        *address = make_up_address(names, name);
        return true;
    }
    return find_on_loopback(name, address);
}

/* Programs ask for the names of addresses that they use. The question carries nothing else. */
static bool is_reverse_lookup(const char *name)
{
    const char *suffix = name + strspn(name, DIGITS ".");
    return text_equal(suffix, "in-addr.arpa") && suffix - name <= INET_ADDRSTRLEN;
}

static int resolve(struct made_up_names *names, const struct dns_question *question,
                   uint16_t client_port, struct address *address)
{
    _cleanup_free_ char *name = xstrdup(buffer_text(&question->name));
    text_to_lower(name, strlen(name));
    if (find_address(names, name, address))
        return ns_r_noerror;
    if (*name && !is_reverse_lookup(name))
        tap_deny_lookup(names->session->tap, buffer_text(&question->name), client_port);
    return ns_r_nxdomain;
}

static uint8_t *put_words(uint8_t *at, const uint16_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, &(uint16_t){htons(words[i])}, sizeof(*words));
    return at;
}

static size_t write_answer(const struct dns_question *question, int result,
                           const struct address *address, uint8_t *answer)
{
    bool has_record = result == ns_r_noerror && question->type == ns_t_a;
    uint16_t flags = FLAG_ANSWER | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE | result |
                     (question->flags & (OPCODE_BITS | FLAG_RECURSION_DESIRED));
    const uint16_t header[] = {question->id, flags, question->bytes.len > 0, has_record, 0, 0};
    const uint16_t record[] = {
        NS_CMPRSFLGS << 8 | NS_HFIXEDSZ, ns_t_a, ns_c_in, 0, ANSWER_SECONDS, NS_INADDRSZ,
    };

    uint8_t *at = put_words(answer, header, ARRAY_SIZE(header));
    if (question->bytes.len)
        at = mempcpy(at, question->bytes.data, question->bytes.len);
    if (has_record) {
        at = put_words(at, record, ARRAY_SIZE(record));
        at = mempcpy(at, address_v4_bytes(address), NS_INADDRSZ);
    }
    return at - answer;
}

size_t made_up_answer(struct made_up_names *names, struct slice query, uint16_t client_port,
                      uint8_t answer[NAMES_ANSWER_MAX])
{
    struct wire wire = {.data = (const uint8_t *)query.data, .len = query.len};
    if (wire.len < NS_HFIXEDSZ || wire.data[2] & FLAG_ANSWER >> 8)
        return 0;
    struct dns_question question = {0};
    struct address address = {0};
    int result = parse_question(&question, wire);
    if (result == ns_r_noerror)
        result = resolve(names, &question, client_port, &address);
    buffer_free(&question.name);
    return write_answer(&question, result, &address, answer);
}
