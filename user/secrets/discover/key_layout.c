#include "secrets/discover/key_layout.h"

#define OPENSSH_MAGIC "openssh-key-v1"
#define DER_VERSION_0 0x020100 /* an integer of one byte */
#define SCALAR_LEN 32
#define PGP_CHECKSUM_LEN 2

enum pgp_packet {
    PGP_SECRET_KEY = 5,
    PGP_SECRET_SUBKEY = 7,
};

enum der_tag {
    DER_OCTETS = 0x04,
    DER_SEQUENCE = 0x30,
};

struct der {
    uint8_t tag;
    struct slice content;
};

static bool take(struct slice *rest, size_t len, struct slice *out)
{
    if (len > rest->len)
        return false;
    *out = (struct slice){rest->data, len};
    *rest = slice_from(*rest, len);
    return true;
}

/* Big-endian, of at most four bytes. */
static bool take_number(struct slice *rest, size_t len, size_t *out)
{
    struct slice bytes;
    if (len > 4 || !take(rest, len, &bytes))
        return false;
    *out = 0;
    for (size_t i = 0; i < len; i++)
        *out = *out << 8 | (uint8_t)bytes.data[i];
    return true;
}

static bool take_ssh_strings(struct slice *rest, size_t count, struct slice *last)
{
    for (size_t len; count; count--) {
        if (!take_number(rest, 4, &len) || !take(rest, len, last))
            return false;
    }
    return true;
}

/* The private section repeats the public fields, then gives the private ones. */
static bool openssh_fields(struct slice section, struct slice *out)
{
    struct slice type, last;
    if (!take(&section, 8, &type) || !take_ssh_strings(&section, 1, &type))
        return false;

    if (slice_is(type, "ssh-ed25519")) {
        /* The seed, then the public key once more. */
        return take_ssh_strings(&section, 2, &last) && take(&last, SCALAR_LEN, out);
    }
    if (slice_is(type, "ssh-rsa")) {
        if (!take_ssh_strings(&section, 3, out) || !take_ssh_strings(&section, 3, &last))
            return false;
        *out = slice_between(out->data, slice_end(last));
        return true;
    }
    bool edwards = slice_starts(type, "sk-ssh"); /* a security key's handle follows a flags byte */
    if (edwards || slice_starts(type, "sk-"))
        return take_ssh_strings(&section, edwards ? 2 : 3, &last) && take(&section, 1, &last) &&
               take_ssh_strings(&section, 1, out);
    return take_ssh_strings(&section, slice_is(type, "ssh-dss") ? 5 : 3, out);
}

/* The layout is in PROTOCOL.key of OpenSSH's source. */
static struct slice openssh_private_part(struct slice key)
{
    struct slice rest = slice_from(key, sizeof(OPENSSH_MAGIC)), cipher, section, part;
    if (!take_ssh_strings(&rest, 1, &cipher) || !take_ssh_strings(&rest, 2, &section) ||
        !take(&rest, 4, &section) || !take_ssh_strings(&rest, 2, &section))
        return rest;
    return slice_is(cipher, "none") && openssh_fields(section, &part) ? part : section;
}

static bool take_der(struct slice *rest, struct der *out)
{
    size_t tag, len;
    if (!take_number(rest, 1, &tag) || !take_number(rest, 1, &len))
        return false;
    out->tag = tag;
    return (len < 0x80 || take_number(rest, len - 0x80, &len)) && take(rest, len, &out->content);
}

static bool der_private_part(struct slice key, bool nested, struct slice *out)
{
    struct der outer, items[9];
    if (!take_der(&key, &outer) || key.len)
        return false;
    if (outer.tag != DER_SEQUENCE) {
        *out = outer.content;
        return nested; /* a bare Ed25519 or DSA key inside PKCS #8 */
    }

    size_t count = 0;
    while (count < ARRAY_SIZE(items) && take_der(&outer.content, &items[count]))
        count++;

    if (count >= 2 && items[1].tag == DER_OCTETS) /* SEC 1, or encrypted PKCS #8 */
        *out = items[1].content;
    else if (count >= 3 && items[2].tag == DER_OCTETS) /* PKCS #8 */
        return !nested && der_private_part(items[2].content, true, out);
    else if (count == 9) /* PKCS #1: version, n, e, then the private numbers */
        *out = slice_between(items[3].content.data, slice_end(items[8].content));
    else if (count == 6) /* DSA: version, p, q, g, y, x */
        *out = items[5].content;
    else
        return false;
    return true;
}

/* RFC 9580, section 4.2. Keys have no partial lengths. */
static bool take_packet(struct slice *rest, size_t *type, struct slice *body)
{
    size_t tag, len, low;
    if (!take_number(rest, 1, &tag) || !(tag & 0x80))
        return false;
    if (!(tag & 0x40)) {
        *type = tag >> 2 & 0xf;
        return take_number(rest, (size_t)1 << (tag & 3), &len) && take(rest, len, body);
    }

    *type = tag & 0x3f;
    if (!take_number(rest, 1, &len))
        return false;
    if (len == 0xff)
        return take_number(rest, 4, &len) && take(rest, len, body);
    if (len >= 192 && take_number(rest, 1, &low))
        len = ((len - 192) << 8) + low + 192;
    return take(rest, len, body);
}

/* GnuPG writes a stub in place of private numbers that were left out, or that are on a card. */
static bool is_stub(struct slice tail)
{
    return memmem(tail.data, tail.len, "GNU\1", 4) || memmem(tail.data, tail.len, "GNU\2", 4);
}

/* A secret key's packet ends with the private numbers and a checksum. */
static bool openpgp_private_part(struct slice key, struct slice *out)
{
    size_t type;
    for (struct slice body; take_packet(&key, &type, &body);) {
        if ((type != PGP_SECRET_KEY && type != PGP_SECRET_SUBKEY) ||
            body.len < SCALAR_LEN + PGP_CHECKSUM_LEN)
            continue;
        struct slice tail = slice_from(body, body.len - SCALAR_LEN - PGP_CHECKSUM_LEN);
        if (!is_stub(tail))
            return take(&tail, SCALAR_LEN, out);
    }
    return false;
}

struct slice private_part(struct slice key)
{
    if (slice_starts(key, OPENSSH_MAGIC))
        return openssh_private_part(key);

    struct slice part;
    return der_private_part(key, false, &part) || openpgp_private_part(key, &part) ? part : key;
}

bool starts_like_private_key(struct slice bytes)
{
    if (slice_starts(bytes, OPENSSH_MAGIC))
        return true;
    /* A sequence that opens with version 0 or 1. Certificates and public keys open otherwise. */
    size_t tag, len, version;
    struct slice long_len;
    return take_number(&bytes, 1, &tag) && tag == DER_SEQUENCE && take_number(&bytes, 1, &len) &&
           take(&bytes, len < 0x80 ? 0 : len - 0x80, &long_len) &&
           take_number(&bytes, 3, &version) && version >> 1 == DER_VERSION_0 >> 1;
}

size_t private_key_size(struct slice bytes)
{
    if (!starts_like_private_key(bytes))
        return 0;

    struct slice rest = bytes, part;
    struct der outer;
    bool is_key;
    if (slice_starts(bytes, OPENSSH_MAGIC))
        is_key = take(&rest, sizeof(OPENSSH_MAGIC), &part) && take_ssh_strings(&rest, 3, &part) &&
                 take(&rest, 4, &part) && take_ssh_strings(&rest, 2, &part);
    else
        is_key = take_der(&rest, &outer) &&
                 der_private_part(slice_between(bytes.data, rest.data), false, &part);
    return is_key ? bytes.len - rest.len : 0;
}

static bool openssh_rsa_layout(struct slice key, struct rsa_layout *out)
{
    static const enum rsa_number order[] = {RSA_N, RSA_E, RSA_D, RSA_Q_INVERSE, RSA_P, RSA_Q};
    struct slice rest = slice_from(key, sizeof(OPENSSH_MAGIC)), cipher, public, section, type;
    if (!take_ssh_strings(&rest, 1, &cipher) || !slice_is(cipher, "none") ||
        !take_ssh_strings(&rest, 2, &type) || !take(&rest, 4, &type) ||
        !take_ssh_strings(&rest, 1, &public) || !take_ssh_strings(&rest, 1, &section) ||
        !take(&section, 8, &type) || !take_ssh_strings(&section, 1, &type) ||
        !slice_is(type, "ssh-rsa"))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        if (!take_ssh_strings(&section, 1, &out->numbers[order[i]]))
            return false;
    }
    return take_ssh_strings(&public, 2, &out->public_e) &&
           take_ssh_strings(&public, 1, &out->public_n);
}

/* The items of a sequence that is all of the bytes. Returns 0 if there are more than fit. */
static size_t take_sequence(struct slice bytes, struct der *items, size_t limit)
{
    struct der outer;
    if (!take_der(&bytes, &outer) || bytes.len || outer.tag != DER_SEQUENCE)
        return 0;
    size_t count = 0;
    while (count < limit && take_der(&outer.content, &items[count]))
        count++;
    return outer.content.len ? 0 : count;
}

bool rsa_layout_of(struct slice key, struct rsa_layout *out)
{
    *out = (struct rsa_layout){0};
    if (slice_starts(key, OPENSSH_MAGIC))
        return openssh_rsa_layout(key, out);
    struct der items[1 + RSA_NUMBERS];
    size_t count = take_sequence(key, items, ARRAY_SIZE(items));
    if (count >= 3 && items[2].tag == DER_OCTETS) /* PKCS #8 */
        count = take_sequence(items[2].content, items, ARRAY_SIZE(items));
    for (size_t i = 1; i < count; i++)
        out->numbers[i - 1] = items[i].content;
    return count == ARRAY_SIZE(items);
}

struct slice sole_private_part(struct slice key)
{
    struct slice part = {0};
    if (slice_starts(key, OPENSSH_MAGIC))
        return openssh_private_part(key);
    struct der items[6];
    size_t count = take_sequence(key, items, ARRAY_SIZE(items));
    /*
     * Within PKCS #8, a longer sequence is an RSA key's. One that opens with octets is a
     * post-quantum key's seed, which the expanded key follows.
     */
    if (count >= 3 && items[2].tag == DER_OCTETS && items[2].content.len &&
        *items[2].content.data == DER_SEQUENCE)
        count = take_sequence(items[2].content, items, ARRAY_SIZE(items));
    bool is_sole = count && items[0].tag != DER_OCTETS && der_private_part(key, false, &part);
    return is_sole ? part : (struct slice){0};
}
