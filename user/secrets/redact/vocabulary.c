/*
 * The words that the rule files spell. They are no secrets. Rules are matched against redacted
 * text, so a path or an argument must keep these words however random they look.
 */
#include "rules/builtin.h"
#include "secrets/redact/internal.h"

#define WORDS_MAX (1 << 18)
#define HASHED_MAX 128

static uint64_t word_key(struct slice word)
{
    char lower[HASHED_MAX];
    size_t len = MIN(word.len, sizeof(lower));
    for (size_t i = 0; i < len; i++)
        lower[i] = (char)(word.data[i] | 0x20);
    uint64_t key = keyed_hash(lower, len) + word.len;
    explicit_bzero(lower, len);
    return key;
}

static void add_words(struct redactor *redactor, const char *json)
{
    struct slice text = slice_of(json);
    for (struct slice word; (word = next_run(&text)).len;) {
        uint64_t key = word_key(word);
        if (!table_peek(redactor->vocabulary, KEY(key)) &&
            table_count(redactor->vocabulary) < WORDS_MAX)
            table_put(redactor->vocabulary, KEY(key), redactor);
    }
}

void vocabulary_build(struct redactor *redactor)
{
    table_free(&redactor->vocabulary);
    redactor->vocabulary = table_new(WORDS_MAX, NULL);
    /* The built-in lists are left out. They spell common passwords, such as "changeme". */
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        if (!strstr(file->name, "lists-"))
            add_words(redactor, file->json);
    }
    array_each(document, &redactor->rules->documents)
        add_words(redactor, *document);
}

bool vocabulary_has(const struct redactor *redactor, struct slice text)
{
    size_t count = 0;
    for (struct slice word; (word = next_run(&text)).len; count++) {
        uint64_t key = word_key(word);
        if (!table_peek(redactor->vocabulary, KEY(key)))
            return false;
    }
    return count;
}
