#include "secrets/redact/short_values.h"

#include <sodium.h>

#include "secrets/redact/internal.h"

/* Only this much of a longer value is hashed. */
#define HASHED_MAX 63
/*
 * Only values of these lengths are also stored in base64. The base64 of a shorter one would occur
 * by chance, and that of a longer one is hidden anyway for looking random.
 */
#define ENCODED_MIN 6
#define ENCODED_MAX 24
#define FORMS_MAX 6 /* three alignments, in two alphabets */

/* Values that differ only in letter case, or past HASHED_MAX, share one entry. */
struct short_value {
    size_t holders;
    size_t len;
    uint64_t spelling;         /* the hash of the exact bytes, or 0 once there are several */
    bool is_form;              /* it is only a value's base64 */
    uint64_t forms[FORMS_MAX]; /* the keys of its own base64, or 0 */
};

static char fold(char c)
{
    if (c == '+')
        return ' ';
    return (unsigned)(c - 'A') < 26 ? (char)(c | 0x20) : c;
}

static uint64_t folded_hash(const char *text, size_t len)
{
    char folded[HASHED_MAX];
    for (size_t i = 0; i < len; i++)
        folded[i] = fold(text[i]);
    uint64_t hash = keyed_hash(folded, len) | 1;
    explicit_bzero(folded, len);
    return hash;
}

static size_t prefix_bit(const char *text)
{
    uint32_t head = 0;
    for (size_t i = 0; i < SHORT_PREFIX; i++)
        head = head << 8 | (uint8_t)fold(text[i]);
    return head * 0x9e3779b1U >> 16;
}

void short_values_init(struct short_values *values)
{
    /* Whoever adds values bounds their number, and none may be evicted while it is known. */
    *values = (struct short_values){.hashes = table_new(SIZE_MAX, free)};
}

void short_values_free(struct short_values *values)
{
    table_free(&values->hashes);
}

static uint64_t add_entry(struct short_values *values, struct slice value, bool is_form)
{
    size_t hashed = MIN(value.len, HASHED_MAX);
    uint64_t key = folded_hash(value.data, hashed), spelling = keyed_hash(value.data, hashed);
    struct short_value *entry = table_peek(values->hashes, KEY(key))
                                    ?: table_put(values->hashes, KEY(key), xalloc(sizeof(*entry)));
    entry->spelling = !entry->holders || entry->spelling == spelling ? spelling : 0;
    entry->is_form = is_form && (!entry->holders || entry->is_form);
    entry->holders++;
    entry->len = MAX(entry->len, value.len);
    values->lengths |= 1ULL << hashed;
    if (value.len >= SHORT_PREFIX)
        values->prefixes[prefix_bit(value.data) / 8] |= 1 << prefix_bit(value.data) % 8;
    return key;
}

/* Base64 in a header's or a host's name loses its letter case, and can then not be decoded. */
static void add_forms(struct short_values *values, struct slice value, uint64_t *keys)
{
    char bytes[ENCODED_MAX + 2] = {0}, text[2 * ENCODED_MAX];
    memcpy(bytes + 2, value.data, value.len);
    for (size_t i = 0; i < FORMS_MAX; i++) {
        size_t before = i % 3, len = before + value.len;
        sodium_bin2base64(text, sizeof(text), (uint8_t *)bytes + 2 - before, len,
                          i < 3 ? sodium_base64_VARIANT_ORIGINAL : sodium_base64_VARIANT_URLSAFE);
        /* The digits that hold no bit of a neighbour. */
        keys[i] = add_entry(values,
                            slice_between(text + howmany(before * 8, 6), text + len * 8 / 6), true);
    }
    explicit_bzero(bytes, sizeof(bytes));
    explicit_bzero(text, sizeof(text));
}

uint64_t short_values_add(struct short_values *values, struct slice value)
{
    uint64_t key = add_entry(values, value, false);
    struct short_value *entry = table_peek(values->hashes, KEY(key));
    if (!entry->forms[0] && value.len >= ENCODED_MIN && value.len <= ENCODED_MAX)
        add_forms(values, value, entry->forms);
    return key;
}

void short_values_remove(struct short_values *values, uint64_t key)
{
    struct short_value *entry = table_peek(values->hashes, KEY(key));
    if (!entry || --entry->holders)
        return;
    for (size_t i = 0; i < FORMS_MAX && entry->forms[i]; i++)
        short_values_remove(values, entry->forms[i]);
    table_remove(values->hashes, KEY(key));
}

static size_t look_up(const struct short_values *values, struct slice text, size_t len, bool exact)
{
    if (!(values->lengths >> len & 1))
        return 0;
    uint64_t key = folded_hash(text.data, len);
    const struct short_value *entry = table_peek(values->hashes, KEY(key));
    if (!entry || (exact && entry->is_form) ||
        (exact && entry->spelling && entry->spelling != keyed_hash(text.data, len)))
        return 0;
    return MIN(entry->len, text.len);
}

/* A value of a few characters counts only where no letter or digit touches it. */
static size_t tiny_value_at(const struct short_values *values, struct slice text, size_t at)
{
    if (at && is_letter_or_digit(text.data[at - 1]))
        return 0;
    text = slice_from(text, at);
    for (size_t len = MIN(text.len, SHORT_PREFIX - 1); len; len--) {
        if ((len == text.len || !is_letter_or_digit(text.data[len])) &&
            look_up(values, text, len, true))
            return len;
    }
    return 0;
}

size_t short_value_at(const struct short_values *values, struct slice text, size_t at, bool exact)
{
    struct slice rest = slice_from(text, at);
    size_t bit = rest.len >= SHORT_PREFIX ? prefix_bit(rest.data) : 0, found = 0;
    if (values->prefixes[bit / 8] >> bit % 8 & 1) {
        for (size_t len = MIN(rest.len, HASHED_MAX); len >= SHORT_PREFIX && !found; len--)
            found = look_up(values, rest, len, exact);
    }
    bool any_tiny = values->lengths % (1 << SHORT_PREFIX);
    return found || !any_tiny ? found : tiny_value_at(values, text, at);
}
