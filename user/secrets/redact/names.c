/*
 * Tells from the words in a name, such as "--db-password" or "apiKey", whether it names a secret.
 */
#include "secrets/redact/secret_names.h"

#define NAME_LEN_MAX 128

/* Cuts the next word off a name. Words end at signs and digits, and where a capital starts one. */
static struct slice next_word(const struct rules *rules, struct slice *name)
{
    *name = slice_from(*name, slice_span(*name, "-_." DIGITS));
    size_t capitals = slice_span(*name, UPPER);
    size_t small = slice_span(slice_from(*name, capitals), LOWER);
    size_t len = capitals > 1 ? capitals - (small > 0) : capitals + small;
    if (capitals > 1 && small &&
        list_has(rules, LIST_REDACT_ENDINGS, (struct slice){name->data + capitals, small}))
        len = capitals;
    struct slice word = {name->data, len};
    *name = slice_from(*name, len);
    return word;
}

static enum secrecy word_secrecy(const struct rules *rules, struct slice word,
                                 struct slice previous)
{
    array_each(ending, &rules->lists[LIST_REDACT_ENDINGS].texts) {
        struct slice tail = slice_tail(word, strlen(*ending));
        if ((*tail.data | 0x20) == (**ending | 0x20) && slice_is(tail, *ending))
            return list_has(rules, LIST_REDACT_UNRELATED_WORDS, word) ? SECRET_NOT : SECRET_SURELY;
    }
    if (list_has(rules, LIST_REDACT_WORDS, word) ||
        (slice_is(word, "key") && list_has(rules, LIST_REDACT_KEY_QUALIFIERS, previous)))
        return SECRET_SURELY;
    if (list_has(rules, LIST_REDACT_LIKELY_WORDS, word))
        return SECRET_LIKELY;
    return list_has(rules, LIST_REDACT_POSSIBLE_WORDS, word) ? SECRET_PERHAPS : SECRET_NOT;
}

enum secrecy name_secrecy(const struct rules *rules, struct slice name)
{
    bool is_option = slice_starts(name, "-");
    if (slice_starts(name, "-D")) /* a property of Java's */
        name = slice_from(name, 2);
    name = slice_tail(name, NAME_LEN_MAX);
    enum secrecy last = SECRET_NOT, earlier = SECRET_NOT;
    struct slice previous = {name.data, 0};
    for (struct slice word; (word = next_word(rules, &name)).len; previous = word) {
        if (is_option && !previous.len && list_has(rules, LIST_REDACT_SWITCH_WORDS, word))
            return SECRET_NOT;
        earlier = MAX(earlier, last);
        last = word_secrecy(rules, word, previous);
    }
    /* In "SHOP_TOKEN_PROD" and "--secret-string", the telling word is not the last. */
    bool qualifies =
        earlier == SECRET_SURELY && !list_has(rules, LIST_REDACT_PLAIN_LAST_WORDS, previous);
    return qualifies ? MAX(last, SECRET_LIKELY) : last;
}

bool name_announces_input(const struct rules *rules, struct slice name)
{
    bool secret = false, input = false;
    for (struct slice word; (word = next_word(rules, &name)).len;) {
        secret |= word_secrecy(rules, word, word) != SECRET_NOT;
        input |= slice_is(word, "stdin") || slice_is(word, "fd") || slice_is(word, "with");
    }
    return secret && input;
}
