#include "facts/scan.h"

#include "base/text.h"

bool scan_literal(struct json_scan *scan, const char *literal)
{
    bool found = scan_peek(scan) == *literal && text_starts_with(scan->at, literal);
    scan->at += found ? strlen(literal) : 0;
    return found;
}

static bool take_hex(struct json_scan *scan, int digits, uint64_t *out)
{
    uint64_t value = 0;
    for (; digits; digits--, scan->at++) {
        unsigned digit = *scan->at - '0', letter = (*scan->at | 0x20) - 'a';
        if (digit > 9 && letter > 5)
            return false;
        value = value << 4 | (digit <= 9 ? digit : letter + 10);
    }
    *out = value;
    return true;
}

static void put_character(struct json_scan *scan, uint32_t point)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *scan->strings++ = (char)(leads[more] | point >> 6 * more);
    while (more--)
        *scan->strings++ = (char)(0x80 | (point >> 6 * more & 0x3f));
}

static bool take_code_point(struct json_scan *scan)
{
    uint64_t point, low;
    if (!take_hex(scan, 4, &point) || !point)
        return false;
    if (point >= 0xd800 && point <= 0xdfff) {
        if (point >= 0xdc00 || !text_starts_with(scan->at, "\\u"))
            return false;
        scan->at += 2;
        if (!take_hex(scan, 4, &low) || low < 0xdc00 || low > 0xdfff)
            return false;
        point = ((point - 0xd7c0) << 10) + (low - 0xdc00);
    }
    put_character(scan, point);
    return true;
}

static bool take_escape(struct json_scan *scan)
{
    static const char letters[] = "\"\\/bfnrtu", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = scan->at[1] ? strchr(letters, scan->at[1]) : NULL;
    if (!letter)
        return false;
    scan->at += 2;
    if (*letter == 'u')
        return take_code_point(scan);
    *scan->strings++ = meanings[letter - letters];
    return true;
}

static bool take_multibyte(struct json_scan *scan)
{
    size_t size = utf8_char_len(scan->at, scan->end - scan->at);
    scan->strings = mempcpy(scan->strings, scan->at, size);
    scan->at += size;
    return size;
}

/* Most of a trace goes through this loop. */
static void take_plain(struct json_scan *scan)
{
    const char *at = scan->at;
    char *out = scan->strings;
    for (signed char c; (c = (signed char)*at) >= ' ' && c != '"' && c != '\\'; at++)
        *out++ = c;
    scan->at = at;
    scan->strings = out;
}

const char *scan_text(struct json_scan *scan, size_t *len)
{
    const char *text = scan->strings;
    if (!scan_char(scan, '"'))
        return NULL;
    for (take_plain(scan); *scan->at != '"'; take_plain(scan))
        if (!(*scan->at == '\\' ? take_escape(scan) : *scan->at & 0x80 && take_multibyte(scan)))
            return NULL;
    scan->at++;
    *len = scan->strings - text;
    *scan->strings++ = '\0';
    return text;
}

static bool take_decimal(struct json_scan *scan, uint64_t *out)
{
    const char *start = scan->at, *at = start;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return false;
    *out = value;
    scan->at = at;
    return at > start && (*start != '0' || at == start + 1);
}

bool scan_unsigned(struct json_scan *scan, uint64_t max, uint64_t *out)
{
    scan_peek(scan);
    return take_decimal(scan, out) && *out <= max && *scan->at != '.' && (*scan->at | 0x20) != 'e';
}

bool scan_signed(struct json_scan *scan, int32_t *out)
{
    uint64_t size;
    bool negative = scan_char(scan, '-');
    if (!take_decimal(scan, &size) || size > (uint64_t)INT32_MAX + negative)
        return false;
    *out = (int32_t)(negative ? -(int64_t)size : (int64_t)size);
    return true;
}

bool scan_digits(struct json_scan *scan, uint64_t *out)
{
    return scan_char(scan, '"') && take_decimal(scan, out) && *scan->at == '"' && scan->at++;
}

bool scan_hex(struct json_scan *scan, uint64_t *out)
{
    return scan_char(scan, '"') && take_hex(scan, 16, out) && *scan->at == '"' && scan->at++;
}
