/*
 * Finds lists of small numbers, single characters or short groups of hex. Such a list may spell a
 * secret one character at a time.
 */
#include "protocols/content/classify/classify.h"

#define LIST_MIN 16 /* bytes that it could hold */
#define LIST_LEN_MIN (2 * LIST_MIN - 1)
#define DISTINCT_MIN 7
#define NUMBER_LEN_MAX 4
#define HEX_GROUP_MAX 17
#define COUNT_MIN 4
#define SEPARATOR_MAX 24 /* an indented JSON array has a line for each number */

enum {
    NUMBERS = 1,
    SINGLES = 2,
    HEX_GROUPS = 4,
};

struct list_item {
    size_t start, end;
    size_t digits;
    unsigned kinds;  /* of list that it fits */
    bool is_decimal; /* and not binary */
    uint32_t value;
    uint8_t separator; /* what stands before it: the first character that is not blank, or ' ' */
};

struct number_list {
    struct list_item last;
    unsigned kinds;
    size_t count, digits;
    size_t changes; /* of the separator */
    size_t decimals;
    size_t rises; /* how many items are above the one before */
    uint64_t seen;
};

static inline lanes letter_lanes(const uint8_t *at)
{
    return lanes_between(lanes_at(at) | 0x20, 'a', 'z');
}

/* Neither a word nor binary data starts here. */
static inline lanes list_lanes(const uint8_t *at)
{
    lanes bytes = lanes_at(at);
    lanes word = lanes_between(bytes | 0x20, 'g', 'w') & letter_lanes(at + 1);
    return ~word & lanes_between(bytes, 0, 0x7f);
}

static size_t skip_separator(struct byte_view text, size_t at, size_t end, uint8_t *separator)
{
    *separator = ' ';
    for (size_t first = at; at < end && !is_alnum(text.data[at]); at++) {
        uint8_t c = text.data[at];
        bool is_blank = c == ' ' || c == '\t' || c == '\r' || c == '\n';
        if (*separator == ' ' && !is_blank && (c != '-' || at == first)) /* else a minus sign */
            *separator = c;
    }
    return at;
}

static struct list_item read_item(struct byte_view text, size_t at, size_t end)
{
    struct list_item item = {.kinds = NUMBERS | SINGLES | HEX_GROUPS};
    item.start = at = skip_separator(text, at, end, &item.separator);
    if (at + 2 < end && !memcmp(text.data + at, "0x", 2) && is_alnum(text.data[at + 2])) {
        item.kinds = HEX_GROUPS;
        at += 2;
    }
    uint8_t highest = 0;
    for (; at < end && is_alnum(text.data[at]); at++, item.digits++) {
        uint8_t c = text.data[at];
        item.kinds &= SINGLES | (is_digit(c) ? NUMBERS : 0) |
                      (digit_values[ENCODING_HEX][c] != NO_DIGIT ? HEX_GROUPS : 0);
        item.value = item.value * 75 + c;
        highest = MAX(highest, c);
    }
    item.end = at;
    item.is_decimal = item.kinds & NUMBERS && highest > '1';
    item.kinds &= (item.digits == 1 ? SINGLES : 0) | (item.digits <= NUMBER_LEN_MAX ? NUMBERS : 0) |
                  (item.digits <= HEX_GROUP_MAX ? HEX_GROUPS : 0);
    item.kinds = item.digits ? item.kinds : 0;
    return item;
}

static bool list_add(struct number_list *list, struct list_item item)
{
    unsigned kinds = list->kinds & item.kinds;
    if (item.digits != list->last.digits && MAX(item.digits, list->last.digits) > 2)
        kinds &= ~HEX_GROUPS;
    /* Dates, decimals and addresses change their separators all the time. */
    size_t changes = list->changes + (list->count > 1 && item.separator != list->last.separator);
    if (!kinds || item.start - list->last.end > SEPARATOR_MAX || 4 * changes > list->count + 8)
        return false;

    list->kinds = kinds;
    list->changes = changes;
    list->count++;
    list->decimals += item.is_decimal;
    list->digits += item.digits;
    list->rises += item.value >= list->last.value;
    list->seen |= UINT64_C(1) << (item.value * 0x9e3779b1U >> 26);
    list->last = item;
    return true;
}

static size_t list_size(const struct number_list *list)
{
    return list->kinds & (NUMBERS | SINGLES) ? list->count : MAX(list->count, list->digits / 2);
}

/* A list that only counts upwards, or repeats a few values, cannot hold a secret. */
static bool could_hide_text(const struct number_list *list)
{
    if (list->kinds == HEX_GROUPS && list->decimals + 1 == list->count)
        return false; /* large numbers, such as times */
    size_t distinct = __builtin_popcountll(list->seen);
    return list->count >= COUNT_MIN && list_size(list) >= LIST_MIN &&
           distinct >= MIN(DISTINCT_MIN, list->count * 2 / 3) &&
           (list->count < 2 * COUNT_MIN || 8 * list->rises < 7 * (list->count - 1));
}

/* Reads the list that starts with an item. Returns where to look for the next. */
static size_t read_list(struct classification *result, struct list_item first, size_t end)
{
    struct number_list list = {first, first.kinds, .count = 1, .digits = first.digits};
    while (list.kinds && list_add(&list, read_item(result->text, list.last.end, end)))
        continue;
    result->examined += list.last.end - first.start;
    if (could_hide_text(&list)) {
        classification_add(result, (struct region){first.start, list.last.end, list_size(&list),
                                                   .suspicion = SUSPICION_DOUBTFUL});
        return list.last.end;
    }
    /* The last item may be the first of a list of another kind. */
    return list.count > 1 ? list.last.start : first.end;
}

void find_lists(struct classification *result, size_t start, size_t end)
{
    struct byte_view text = result->text;
    for (size_t at = start; (at = bytes_find(text, at, end, LIST_LEN_MIN, list_lanes)) < end;) {
        size_t stop = bytes_skip(text, at, end, list_lanes);
        if (bytes_count(text, at, stop, alnum_lanes) < LIST_MIN)
            at = stop;
        result->examined += stop - at;
        while (at > start && at < stop && is_alnum(text.data[at - 1]) && is_alnum(text.data[at]))
            at++;
        while (at + LIST_LEN_MIN <= stop)
            at = read_list(result, read_item(text, at, stop), stop);
        at = stop;
    }
}
