#include "secrets/redact/short_values.h"

#include "secrets/redact/parts.h"

/* A longer value is known by this much of its start. */
#define HASHED_MAX 63

/* Values that differ only in letter case, or past HASHED_MAX, share one entry. */
struct short_value {
    size_t holders;
    size_t len;
    uint64_t spelling; /* the hash of the exact bytes, or 0 once there are several */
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

static size_t head_bit(const char *text)
{
    uint32_t head = 0;
    for (size_t i = 0; i < SHORT_HEAD; i++)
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

uint64_t short_values_add(struct short_values *values, struct slice value)
{
    size_t hashed = MIN(value.len, HASHED_MAX);
    uint64_t key = folded_hash(value.data, hashed), spelling = keyed_hash(value.data, hashed);
    struct short_value *entry = table_peek(values->hashes, KEY(key))
                                    ?: table_put(values->hashes, KEY(key), xalloc(sizeof(*entry)));
    entry->spelling = !entry->holders || entry->spelling == spelling ? spelling : 0;
    entry->holders++;
    entry->len = MAX(entry->len, value.len);
    values->lengths |= 1ULL << hashed;
    if (value.len >= SHORT_HEAD)
        values->heads[head_bit(value.data) / 8] |= 1 << head_bit(value.data) % 8;
    return key;
}

void short_values_remove(struct short_values *values, uint64_t key)
{
    struct short_value *entry = table_peek(values->hashes, KEY(key));
    if (entry && !--entry->holders)
        table_remove(values->hashes, KEY(key));
}

static size_t look_up(const struct short_values *values, struct slice text, size_t len, bool exact)
{
    if (!(values->lengths >> len & 1))
        return 0;
    uint64_t key = folded_hash(text.data, len);
    const struct short_value *entry = table_peek(values->hashes, KEY(key));
    if (!entry || (exact && entry->spelling && entry->spelling != keyed_hash(text.data, len)))
        return 0;
    return MIN(entry->len, text.len);
}

/* A value of a few characters counts only where no letter or digit touches it. */
static size_t tiny_value_at(const struct short_values *values, struct slice text, size_t at)
{
    if (at && is_letter_or_digit(text.data[at - 1]))
        return 0;
    text = slice_from(text, at);
    for (size_t len = MIN(text.len, SHORT_HEAD - 1); len; len--) {
        if ((len == text.len || !is_letter_or_digit(text.data[len])) &&
            look_up(values, text, len, true))
            return len;
    }
    return 0;
}

size_t short_value_at(const struct short_values *values, struct slice text, size_t at, bool exact)
{
    struct slice rest = slice_from(text, at);
    size_t bit = rest.len >= SHORT_HEAD ? head_bit(rest.data) : 0, found = 0;
    if (values->heads[bit / 8] >> bit % 8 & 1) {
        for (size_t len = MIN(rest.len, HASHED_MAX); len >= SHORT_HEAD && !found; len--)
            found = look_up(values, rest, len, exact);
    }
    bool any_tiny = values->lengths % (1 << SHORT_HEAD);
    return found || !any_tiny ? found : tiny_value_at(values, text, at);
}
