#include "protocols/dns.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <errno.h>

#include "protocols/wire.h"

#define FLAG_ANSWER 0x8000
#define OPCODE_BITS 0x7800
#define RCODE_BITS 0x000f
#define JUMPS_MAX 32
#define ALIASES_MAX 16
#define RECORDS_MAX 256

struct dns_name {
    char text[DNS_NAME_SIZE];
    size_t len;
};

static bool add_label(struct dns_name *name, struct wire label)
{
    if (name->len + 1 + label.len >= DNS_NAME_SIZE)
        return false;
    if (name->len)
        name->text[name->len++] = '.';
    memcpy(name->text + name->len, label.data, label.len);
    name->len += label.len;
    return true;
}

/* The wire spans the whole message, since a name may end with a pointer to any part of it. */
static bool read_name(struct wire *wire, struct dns_name *name)
{
    struct wire elsewhere = *wire;
    name->len = 0;
    for (size_t jumps = 0; jumps <= JUMPS_MAX;) {
        uint32_t size = wire_number(wire, 1);
        if (!size)
            return !wire->overrun;
        if (size <= NS_MAXLABEL) {
            if (!add_label(name, wire_take(wire, size)))
                return false;
            continue;
        }
        size_t target = (size & ~NS_CMPRSFLGS) << 8 | wire_number(wire, 1);
        if (size < NS_CMPRSFLGS || wire->overrun || target >= wire->len)
            return false;
        wire = &elsewhere;
        wire->at = target;
        jumps++;
    }
    return false;
}

static bool same_name(const struct dns_name *a, const struct dns_name *b)
{
    size_t at = 0;
    while (at < MIN(a->len, b->len) &&
           tolower((uint8_t)a->text[at]) == tolower((uint8_t)b->text[at]))
        at++;
    return at == a->len && at == b->len;
}

/* Adds the name's addresses. If it is an alias, changes it to its target and returns true. */
static bool resolve(struct dns_message *message, struct wire wire, size_t count,
                    struct dns_name *name)
{
    struct dns_name owner;
    while (count-- && read_name(&wire, &owner)) {
        uint32_t type = wire_number(&wire, 2), class = wire_number(&wire, 2);
        wire_take(&wire, NS_INT32SZ); /* time to live */
        struct wire data = wire_vector(&wire, 2);
        if (wire.overrun || class != ns_c_in || !same_name(&owner, name))
            continue;

        if (type == ns_t_a && data.len == NS_INADDRSZ) {
            *array_push(&message->addresses) = address_from_v4(data.data);
        } else if (type == ns_t_aaaa && data.len == NS_IN6ADDRSZ) {
            memcpy(array_push(&message->addresses)->bytes, data.data, data.len);
        } else if (type == ns_t_cname && !message->addresses.count) {
            wire.at -= data.len;
            return read_name(&wire, name);
        }
    }
    return false;
}

int dns_parse(struct dns_message *out, const void *data, size_t len)
{
    *out = (struct dns_message){0};
    if (len < NS_HFIXEDSZ)
        return -EBADMSG;

    struct wire wire = {.data = data, .len = len};
    uint32_t id = wire_number(&wire, 2), flags = wire_number(&wire, 2);
    uint32_t questions = wire_number(&wire, 2), answers = wire_number(&wire, 2);
    struct dns_name name;
    wire.at = NS_HFIXEDSZ;
    if (flags & OPCODE_BITS || questions != 1 || !read_name(&wire, &name) ||
        wire_take(&wire, NS_QFIXEDSZ).len < NS_QFIXEDSZ)
        return -EBADMSG;

    out->id = id;
    out->is_answer = flags & FLAG_ANSWER;
    out->no_such_name = out->is_answer && (flags & RCODE_BITS) == ns_r_nxdomain;
    out->question_len = name.len;
    memcpy(out->question, name.text, name.len);

    bool unresolved = out->is_answer && !(flags & RCODE_BITS);
    for (size_t aliases = 0; unresolved && aliases <= ALIASES_MAX; aliases++)
        unresolved = resolve(out, wire, MIN(answers, RECORDS_MAX), &name);
    return 0;
}

void dns_message_free(struct dns_message *message)
{
    array_free(&message->addresses);
    explicit_bzero(message, sizeof(*message));
}
