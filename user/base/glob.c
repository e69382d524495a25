#include "base/glob.h"

#include <ctype.h>
#include <string.h>

/*
 * On a mismatch only the latest '*' takes one more character. Going back to an earlier '*' could
 * find no other match.
 */
static bool match(const char *pattern, size_t pattern_len, const char *text, size_t len, bool fold)
{
    size_t p = 0, t = 0, after_star = 0, star_took = 0;
    while (t < len) {
        int want = p < pattern_len ? (unsigned char)pattern[p] : -1;
        int have = (unsigned char)text[t];
        if (want == '*') {
            after_star = ++p;
            star_took = t;
        } else if (want == '?' || want == have || (fold && tolower(want) == tolower(have))) {
            p++;
            t++;
        } else if (after_star) {
            p = after_star;
            t = ++star_took;
        } else {
            return false;
        }
    }
    while (p < pattern_len && pattern[p] == '*')
        p++;
    return p == pattern_len;
}

bool glob_text(const char *pattern, const char *text)
{
    return match(pattern, strlen(pattern), text, strlen(text), true);
}

static const char *next_component(const char *path)
{
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

static bool is_any_depth(const char *pattern)
{
    return strncmp(pattern, "**", 2) == 0 && (pattern[2] == '/' || !pattern[2]);
}

/* The same walk as match(), a component at a time. */
bool glob_path(const char *pattern, const char *path)
{
    bool anchored = *pattern == '/';
    if (anchored && *path != '/')
        return false;
    pattern += strspn(pattern, "/");
    path += strspn(path, "/");

    const char *after_star = anchored ? NULL : pattern, *star_took = path;
    while (*path) {
        if (is_any_depth(pattern)) {
            after_star = pattern = next_component(pattern);
            star_took = path;
        } else if (match(pattern, strcspn(pattern, "/"), path, strcspn(path, "/"), false)) {
            pattern = next_component(pattern);
            path = next_component(path);
        } else if (after_star) {
            pattern = after_star;
            path = star_took = next_component(star_took);
        } else {
            return false;
        }
    }
    while (is_any_depth(pattern))
        pattern = next_component(pattern);
    return !*pattern;
}
