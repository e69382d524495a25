#include "secrets/discover/names.h"

#include "base/slice.h"

#define WORDS_MAX 16

/* A name, split into its words. */
struct split_name {
    const struct rules *rules;
    struct slice items[WORDS_MAX];
    size_t count;
};

/* Of a name with too many words, the last ones are kept. */
static void add_word(struct split_name *words, struct slice word)
{
    if (words->count == WORDS_MAX)
        memmove(words->items, words->items + 1, --words->count * sizeof(word));
    words->items[words->count++] = word;
}

/* Adds "dbpassword" as the two words "db" and "password". */
static void add_joined_words(struct split_name *words, struct slice word)
{
    array_each(ending, &words->rules->lists[LIST_JOINED_WORDS].texts) {
        size_t len = strlen(*ending);
        if (word.len > len && slice_is(slice_tail(word, len), *ending) &&
            !list_has(words->rules, LIST_UNJOINED_WORDS, word)) {
            add_word(words, slice_take(&word, word.len - len));
            break;
        }
    }
    add_word(words, word);
}

/*
 * The words are the runs of letters, and the parts of "camelCase" and "APIKey". Words that only
 * name an encoding are left out, so that KEY_BASE64 reads as KEY.
 */
static void split_into_words(const char *name, struct split_name *words)
{
    for (const char *at = name; *(at += strcspn(at, LETTERS));) {
        size_t upper = strspn(at, UPPER), lower = strspn(at + upper, LOWER);
        struct slice word = {at, upper > 1 && lower > 1 ? upper - 1 : upper + lower};
        at += word.len;
        bool is_encoding = slice_is_any(word, "b|base") && !strncmp(at, "64", 2);
        if (!is_encoding && !slice_is_any(word, "encoded|json"))
            add_joined_words(words, word);
    }
}

static bool word_is_in(const struct split_name *words, size_t at, enum list_id list)
{
    return list_has(words->rules, list, words->items[at]);
}

static bool has_listed(const struct split_name *words, size_t from, enum list_id list)
{
    for (size_t i = from; i < words->count; i++) {
        if (word_is_in(words, i, list))
            return true;
    }
    return false;
}

static bool has_any(const struct split_name *words, size_t from, const char *wanted)
{
    for (size_t i = from; i < words->count; i++) {
        if (slice_is_any(words->items[i], wanted))
            return true;
    }
    return false;
}

/* The position of the last word, not counting variants such as "prod". It is never before first. */
static size_t find_last_noun(const struct split_name *words, size_t first)
{
    size_t last = words->count - 1;
    while (last > first && word_is_in(words, last, LIST_VARIANT_WORDS))
        last--;
    return last;
}

/* Caches and tables have keys too, so the word before "key" decides. */
static struct name_class classify_key_word(const struct split_name *words, size_t at, bool is_last)
{
    if (at && word_is_in(words, at - 1, LIST_SECRET_KEY_QUALIFIERS))
        return (struct name_class){.meaning = NAME_SECRET, .is_last = is_last};
    bool is_plain = at && (word_is_in(words, at - 1, LIST_PLAIN_QUALIFIERS) ||
                           word_is_in(words, at - 1, LIST_PLAIN_KEY_QUALIFIERS));
    if (is_plain || has_any(words, 0, "cache"))
        return (struct name_class){.meaning = NAME_NOT_SECRET};
    /* A list of "keys" is as often a list of names. */
    bool is_sure = at && is_last && !slice_is(words->items[at], "keys");
    return (struct name_class){.meaning = is_sure ? NAME_SECRET : NAME_AMBIGUOUS, .is_vague = true};
}

/* at is the position of the name's last word for a secret. */
static struct name_class classify_secret_word(const struct split_name *words, size_t at)
{
    struct slice word = words->items[at];
    size_t last_noun = find_last_noun(words, at);
    bool is_last = last_noun == at;
    /* Vault's AppRole calls its password a secret id. */
    bool is_secret_id = slice_is(word, "secret") && has_any(words, 0, "vault|approle|role") &&
                        has_any(words, at, "id");
    if ((has_listed(words, at + 1, LIST_PLAIN_WORDS) && !is_secret_id) ||
        word_is_in(words, last_noun, LIST_PLAIN_LAST_WORDS))
        return (struct name_class){.meaning = NAME_NOT_SECRET};

    struct name_class class = {.meaning = NAME_SECRET, .is_last = is_last};
    if (word_is_in(words, at, LIST_KEY_WORDS)) {
        class = classify_key_word(words, at, is_last);
    } else if (word_is_in(words, at, LIST_LOGIN_WORDS)) {
        class.meaning = is_last ? NAME_SECRET : NAME_AMBIGUOUS;
        class.is_login = true;
        class.is_credentials = slice_is_any(word, "credentials|creds");
    } else if (word_is_in(words, at, LIST_PASSWORD_WORDS)) {
        class.meaning = is_last ? NAME_PASSWORD : NAME_SECRET;
        return class;
    }
    class.is_open_ended = !is_last;
    return class;
}

struct name_class classify_name(const struct rules *rules, const char *name)
{
    struct split_name words = {.rules = rules};
    split_into_words(name, &words);
    if (is_known_setting(rules, name) || has_listed(&words, 0, LIST_PUBLIC_WORDS) ||
        list_matches(rules, LIST_BROWSER_VARIABLES, name))
        return (struct name_class){.meaning = NAME_NOT_SECRET};

    for (size_t at = words.count; at--;) {
        if (word_is_in(&words, at, LIST_PASSWORD_WORDS) ||
            word_is_in(&words, at, LIST_LOGIN_WORDS) || word_is_in(&words, at, LIST_SECRET_WORDS) ||
            word_is_in(&words, at, LIST_KEY_WORDS))
            return classify_secret_word(&words, at);
    }
    bool is_plain =
        has_listed(&words, 0, LIST_PLAIN_WORDS) || has_listed(&words, 0, LIST_PLAIN_QUALIFIERS);
    return (struct name_class){.meaning = is_plain ? NAME_NOT_SECRET : NAME_NEUTRAL};
}

bool is_known_setting(const struct rules *rules, const char *name)
{
    struct slice rest = slice_of(name);
    /* npm and Yarn export all of package.json, with the names of its scripts and dependencies. */
    if (slice_skip(&rest, "npm_package_"))
        return !slice_skip(&rest, "config_");
    return list_has(rules, LIST_PLAIN_VARIABLES, rest);
}

bool name_is_any(const char *name, const char *keys)
{
    for (struct slice rest = slice_of(keys); name && rest.len;) {
        if (keys_are_equal(slice_of(name), slice_cut(&rest, '|')))
            return true;
    }
    return false;
}

bool name_is_listed(const struct rules *rules, enum list_id list, const char *name)
{
    return name && list_has(rules, list, slice_of(name));
}
