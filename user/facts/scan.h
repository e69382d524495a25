/*
 * Reads JSON values from a line, one at a time. Building a cJSON tree for each fact would cost more
 * than all the rest of a replay. These functions only say whether the expected value was there.
 * json_parse() explains bad syntax.
 */
#pragma once

#include "base/memory.h"

/* A position in a line, which must end with a NUL. */
struct json_scan {
    const char *at;
    const char *end;
    char *strings; /* where the next string goes; has room for all the text */
};

/* Returns the next character that is no space, and moves up to it. */
static inline char scan_peek(struct json_scan *scan)
{
    while (*scan->at == ' ' || *scan->at == '\t' || *scan->at == '\r' || *scan->at == '\n')
        scan->at++;
    return *scan->at;
}

static inline bool scan_char(struct json_scan *scan, char wanted)
{
    bool found = scan_peek(scan) == wanted;
    scan->at += found;
    return found;
}

bool scan_literal(struct json_scan *scan, const char *literal);
/* Returns the string without its escapes, and its length, or NULL. */
const char *scan_text(struct json_scan *scan, size_t *len);
bool scan_unsigned(struct json_scan *scan, uint64_t max, uint64_t *out);
bool scan_signed(struct json_scan *scan, int32_t *out);
/* These read what json_digits() and json_hex() write. */
bool scan_digits(struct json_scan *scan, uint64_t *out);
bool scan_hex(struct json_scan *scan, uint64_t *out);
