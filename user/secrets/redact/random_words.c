/*
 * Hides words that look random. For each alphabet that secrets are drawn from, it searches for a
 * range that is likelier as a random draw from that alphabet than as ordinary text. looks_random()
 * leads to alerts, and so says no when in doubt. This file hides when in doubt.
 */
#include <pthread.h>

#include "protocols/randomness.h"
#include "secrets/redact/internal.h"

#define BITS(count) ((int)((count)*2)) /* costs count in half bits */
#define CAPITAL_COST BITS(1.5)
#define SEPARATOR_COST BITS(5.5)
#define JOINT_COST BITS(10)
#define DASH_COST BITS(3)
#define SYMBOLS_COST BITS(7)
#define WORD_COST_MAX BITS(5.5)
#define GIBBERISH_COST_MIN BITS(6.5)
#define RANGE_DROP BITS(16) /* this much ordinary text ends a range */
/* A name needs more evidence than other text, and a word that is random throughout needs less. */
#define NAME_MARGIN BITS(4)
#define WHOLE_WORD_MARGIN BITS(5)
/* The shortest guess: with nothing joined to it, as part of a longer word, and in a name. */
#define LONE_WORD_MIN 8
#define WORD_MIN 10
#define NAME_WORD_MIN 12
#define NUMBER_MIN 15 /* digits: a time or an account's id has fewer */
#define LONE_NUMBER_MIN 12
#define SEPARATORS "/._-"

enum {
    IS_LOWER = 1,
    IS_UPPER = 2,
    IS_DIGIT = 4,
    IS_DASH = 8,
    IS_BASE64_SIGN = 16,
    IS_SYMBOL = 32,
    IS_LETTER = IS_LOWER | IS_UPPER,
};

struct alphabet {
    unsigned classes;
    int cost;     /* of a character that is drawn from it */
    int evidence; /* how much likelier a range must be as such a draw */
};

static const struct alphabet alphabets[] = {
    {IS_LOWER, BITS(5), BITS(13)},
    {IS_UPPER, BITS(5), BITS(15)},
    {IS_LOWER | IS_DIGIT | IS_DASH, BITS(5), BITS(16)},
    {IS_UPPER | IS_DIGIT | IS_DASH, BITS(5), BITS(16)},
    {IS_LETTER | IS_DIGIT | IS_DASH | IS_BASE64_SIGN, BITS(6), BITS(14)},
    {IS_LETTER | IS_DIGIT | IS_DASH | IS_BASE64_SIGN | IS_SYMBOL, BITS(6.5), BITS(18)},
};

/* A part of the text, and how much likelier it is as a random draw. */
struct random_range {
    size_t start, end;
    int weight;
};

struct word_search {
    const struct redactor *redactor;
    struct redaction *redaction;
    const char *text; /* the redaction's, with the randomness that is expected blanked */
    enum text_kind kind;
};

/* Filled once. The costs are for alphabets of both letter cases, and then for those of one. */
static uint8_t byte_classes[256];
static uint8_t pair_costs[2][128][128];

static unsigned class_of(char c)
{
    return byte_classes[(uint8_t)c];
}

static bool has_one_case(const struct alphabet *alphabet)
{
    return (alphabet->classes & IS_LETTER) != IS_LETTER;
}

static unsigned classes_in(struct slice text)
{
    unsigned classes = 0;
    for (size_t i = 0; i < text.len; i++)
        classes |= class_of(text.data[i]);
    return classes;
}

/* Command lines have more capitals, separators and punctuation than the model's text had. */
static int adjusted_cost(bool one_case, char first, char second)
{
    int cost = ordinary_pair_cost(first, second);
    int folded = ordinary_pair_cost((char)tolower(first), (char)tolower(second));
    if (isalnum(first) && isalnum(second)) {
        if (one_case) /* where two words are joined, any pair may stand */
            return MIN(folded, JOINT_COST);
        return isupper(first) ? MIN(cost, folded + CAPITAL_COST) : cost;
    }
    if (one_case)
        return DASH_COST;
    if (strchr(SEPARATORS, first) || strchr(SEPARATORS, second))
        return MIN(cost, SEPARATOR_COST);
    return isalnum(first) || isalnum(second) ? cost : MIN(cost, SYMBOLS_COST);
}

static void fill_tables(void)
{
    for (int c = '!'; c <= '~'; c++) {
        unsigned sign = c == '-' ? IS_DASH : strchr("+/_", c) ? IS_BASE64_SIGN : IS_SYMBOL;
        byte_classes[c] = islower(c)   ? IS_LOWER
                          : isupper(c) ? IS_UPPER
                          : isdigit(c) ? IS_DIGIT
                                       : sign;
        for (int next = '!'; next <= '~'; next++) {
            pair_costs[false][c][next] = adjusted_cost(false, (char)c, (char)next);
            pair_costs[true][c][next] = adjusted_cost(true, (char)c, (char)next);
        }
    }
}

void words_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
}

static int pair_cost(bool one_case, const char *pair)
{
    return pair_costs[one_case][pair[0] & 0x7f][pair[1] & 0x7f];
}

/* By how much the pairs of letters cost more than so much each. */
static int excess_cost(struct slice letters, int each)
{
    int excess = 0;
    for (size_t i = 1; i < letters.len; i++)
        excess += pair_cost(true, letters.data + i - 1) - each;
    return excess;
}

bool is_pronounceable(struct slice letters)
{
    return excess_cost(letters, WORD_COST_MAX) <= 0;
}

bool is_gibberish(struct slice letters)
{
    return excess_cost(letters, GIBBERISH_COST_MIN) > 0;
}

static bool stands_alone(const struct redaction *redaction, size_t start, size_t end)
{
    return (!start || is_nul_or(redaction->text[start - 1], BORDERS)) &&
           (end == redaction->len || is_nul_or(redaction->text[end], BORDERS));
}

static size_t least_len(const struct word_search *search, size_t start, size_t end)
{
    if (search->kind == TEXT_ID || search->kind == TEXT_NAME)
        return search->kind == TEXT_ID ? MATCH_LEN : NAME_WORD_MIN;
    return stands_alone(search->redaction, start, end) ? LONE_WORD_MIN : WORD_MIN;
}

/* A path keeps its slashes, and the words that rules look for in it. */
static void hide_guess(const struct word_search *search, size_t start, size_t end)
{
    const char *text = search->redaction->text;
    size_t dash = start - (start && text[start - 1] == '-');
    if (end > dash + 2 && !memcmp(text + dash, "-p", 2) &&
        (!dash || is_nul_or(text[dash - 1], " ")))
        start = dash + 2; /* the option that the password is joined to */
    struct slice guess = {text + start, end - start};
    while (guess.len) {
        struct slice part =
            search->kind == TEXT_FREE ? slice_cut(&guess, '\0') : slice_cut(&guess, '/');
        if (!vocabulary_has(search->redactor, part) ||
            (search->kind == TEXT_FREE && classes_in(part) & IS_SYMBOL))
            redaction_hide(search->redaction, part, HIDDEN_GUESS);
    }
}

/* A word, an abbreviation such as "srv", or a version such as "v1". */
static bool is_ordinary_run(struct slice run)
{
    if ((run.len == 2 && *run.data == 'v' && isdigit((uint8_t)run.data[1])) ||
        (run.len == 3 && slice_has_only(run, LOWER)))
        return true;
    return run.len >= 3 && is_pronounceable(run) &&
           (slice_has_only(slice_from(run, 1), LOWER) ||
            (run.len > 3 && slice_has_only(run, UPPER))) &&
           !isdigit((uint8_t)*run.data);
}

/* Moves an edge, by steps of 1 or -1, over the signs and runs that could be more of a secret. */
static size_t widen(const struct word_search *search, unsigned classes, size_t edge, int step)
{
    const char *text = search->redaction->text;
    size_t limit = step > 0 ? search->redaction->len : 0, back = step < 0;
    for (size_t at = edge;; edge = at) {
        while (at != limit && class_of(text[at - back]) & classes & ~(IS_LETTER | IS_DIGIT))
            at += step;
        size_t run_edge = at;
        while (at != limit && is_letter_or_digit(text[at - back]))
            at += step;
        struct slice run = {text + MIN(at, run_edge), MAX(at, run_edge) - MIN(at, run_edge)};
        if (!run.len)
            return run_edge != edge && !is_nul_or(text[run_edge - 1 + back], BORDERS "/-")
                       ? run_edge
                       : edge;
        if (is_ordinary_run(run) || classes_in(run) & ~classes ||
            (search->kind != TEXT_FREE && vocabulary_has(search->redactor, run)))
            return edge;
    }
}

/*
 * A range may begin or end in the word beside a secret, as in "--value=SECRET". That word stays
 * visible.
 */
static void trim_words(const char *text, size_t *start, size_t *end)
{
    struct slice rest = {text + *start, *end - *start}, first = next_run(&rest), last = first;
    if (is_ordinary_run(first) && slice_span(rest, "=:/.-_") && rest.len > LONE_WORD_MIN)
        *start = rest.data + 1 - text;
    for (struct slice run; (run = next_run(&rest)).len;)
        last = run;
    if (last.data > text + *start + LONE_WORD_MIN && is_ordinary_run(last) &&
        strchr("@/.-_", last.data[-1]))
        *end = last.data - 1 - text;
}

/* Returns where the search goes on. */
static size_t hide_if_random(const struct word_search *search, const struct alphabet *alphabet,
                             struct random_range range)
{
    const char *text = search->text;
    size_t start = range.start, end = range.end;
    while (start < end && is_nul_or(text[start], BORDERS SEPARATORS))
        start++;
    while (start < end && is_nul_or(text[end - 1], BORDERS SEPARATORS))
        end--;
    unsigned classes = classes_in((struct slice){text + start, end - start});
    bool is_mixed = (classes & IS_LETTER) == IS_LETTER;
    /*
     * Source code scores as random because of its punctuation. So a range needs letters, and needs
     * both cases if the alphabet has both.
     */
    if (has_one_case(alphabet) ? !(classes & IS_LETTER) : !is_mixed)
        return range.end;

    size_t len = end - start;
    while (start && is_letter_or_digit(text[start]) && is_letter_or_digit(text[start - 1]))
        start--;
    while (end < search->redaction->len && is_letter_or_digit(text[end - 1]) &&
           is_letter_or_digit(text[end]))
        end++;
    bool is_whole = search->kind == TEXT_FREE && end - start >= WORD_MIN &&
                    len + 3 >= end - start && stands_alone(search->redaction, start, end);
    int needed = alphabet->evidence + (search->kind != TEXT_FREE ? NAME_MARGIN : 0);
    if (range.weight < needed - (is_whole ? WHOLE_WORD_MARGIN : 0) ||
        end - start < least_len(search, start, end))
        return range.end;

    unsigned joined = is_mixed && search->kind == TEXT_FREE && classes & IS_SYMBOL
                          ? alphabet->classes
                          : alphabet->classes & ~IS_SYMBOL;
    trim_words(text, &start, &end);
    end = widen(search, joined, end, 1);
    hide_guess(search, widen(search, joined, start, -1), end);
    return MAX(end, range.end);
}

/* Finds each range of greatest weight, as Kadane's algorithm for the maximum subarray does. */
static void search_alphabet(const struct word_search *search, const struct alphabet *alphabet)
{
    const char *text = search->text;
    size_t len = search->redaction->len;
    struct random_range best = {0};
    int sum = 0;
    for (size_t at = 1, start = 0; at <= len; at++) {
        bool inside = at < len && class_of(text[at - 1]) & alphabet->classes &&
                      class_of(text[at]) & alphabet->classes;
        sum = inside ? sum + pair_cost(has_one_case(alphabet), text + at - 1) - alphabet->cost : 0;
        if (sum > best.weight)
            best = (struct random_range){start, at + 1, sum};
        if (sum > 0 && sum > best.weight - RANGE_DROP)
            continue;
        if (best.weight >= alphabet->evidence - WHOLE_WORD_MARGIN)
            at = MAX(at, hide_if_random(search, alphabet, best));
        best = (struct random_range){0};
        start = at;
        sum = 0;
    }
}

/*
 * The model of ordinary text was counted on data that is full of hashes and numbers. So hex and
 * long numbers need a search of their own.
 */
static void search_hex(const struct word_search *search)
{
    struct slice text = {search->text, search->redaction->len};
    for (struct slice run; (run = next_run(&text)).len;) {
        size_t start = run.data - search->text, end = start + run.len;
        if (run.len == 8 && run.len + text.len >= UUID_LEN && looks_like_hash(run.data, UUID_LEN)) {
            hide_guess(search, start, start + UUID_LEN);
            continue;
        }
        size_t least = least_len(search, start, end);
        if (slice_has_only(run, DIGITS))
            least = least == LONE_WORD_MIN ? LONE_NUMBER_MIN : NUMBER_MIN;
        if (run.len >= least &&
            (slice_has_only(run, DIGITS "abcdef") || slice_has_only(run, DIGITS "ABCDEF")))
            hide_guess(search, start, end);
    }
}

/*
 * A short token has too few characters for the model to decide, but its letter case changes at
 * random.
 */
static void search_random_case(const struct word_search *search)
{
    struct slice run;
    for (struct slice text = {search->text, search->redaction->len}; text.len;
         text = slice_from(text, run.len + 1)) {
        run = (struct slice){text.data, slice_span(text, LETTERS DIGITS "+-_")};
        size_t start = run.data - search->text, end = start + run.len;
        size_t least = slice_span(run, "-+") ? NAME_WORD_MIN : least_len(search, start, end);
        if (run.len < least || !has_random_case(run))
            continue;
        trim_words(search->text, &start, &end);
        hide_guess(search, start, end);
    }
}

void hide_random_words(const struct redactor *redactor, struct redaction *redaction,
                       enum text_kind kind)
{
    if (redaction->len < LONE_WORD_MIN)
        return;
    _cleanup_(buffer_free) struct buffer copy = {0};
    buffer_add(&copy, redaction->text, redaction->len);
    blank_ordinary_ids(redactor, redaction_text(redaction), copy.data);
    for (size_t i = 0; redaction->hidden && i < copy.len; i++) {
        /* Or the words beside a secret would be hidden with it. */
        if (redaction->hidden[i] == HIDDEN_SECRET)
            copy.data[i] = ' ';
    }

    struct word_search search = {redactor, redaction, copy.data, kind};
    bool has_capitals = classes_in(slice_of_buffer(&copy)) & IS_UPPER;
    for (const struct alphabet *at = alphabets; at < alphabets + ARRAY_SIZE(alphabets); at++) {
        /*
         * Ordinary ids are random in one letter case and have punctuation, so those alphabets are
         * not tried on an id.
         */
        bool ids_use_it = has_one_case(at) || at->classes & IS_SYMBOL;
        if ((has_capitals || !(at->classes & IS_UPPER)) && (kind != TEXT_ID || !ids_use_it))
            search_alphabet(&search, at);
    }
    if (has_capitals)
        search_random_case(&search);
    if (kind != TEXT_ID)
        search_hex(&search);
}
