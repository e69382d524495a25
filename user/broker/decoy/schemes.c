#include "broker/decoy/schemes.h"

#include "base/text.h"

#define AUTHORITY_MAX 4096

static bool has_url_of(struct slice text, const char *scheme, const char *home)
{
    for (const char *at; (at = slice_find(text, scheme));) {
        text = slice_between(at + strlen(scheme), slice_end(text));
        struct slice host = {text.data, MIN(text.len, AUTHORITY_MAX)};
        host.len = slice_span_not(host, "/?# \t\r\n\"<");
        while (slice_has_any(host, "@"))
            slice_cut(&host, '@');
        host.len = slice_span(host, LETTERS DIGITS ".-_:[]");
        if (slice_is(host, home))
            return true;
    }
    return false;
}

static bool is_configured_as(const struct holdings *holdings, const struct held_secret *secret,
                             const char *scheme, const char *home)
{
    array_each(held, &holdings->texts) {
        if ((held->type == HELD_VARIABLE || strings_contain(&secret->origins, held->origin)) &&
            has_url_of(slice_of_buffer(&held->text), scheme, home))
            return true;
    }
    return false;
}

void scheme_prefix_home(const struct holdings *holdings, const struct held_secret *secret,
                        char **home)
{
    static const char *const schemes[] = {"https://", "http://"};
    for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
        if (is_configured_as(holdings, secret, schemes[i], *home)) {
            _cleanup_free_ char *bare = *home;
            *home = xformat("%s%s", schemes[i], bare);
            return;
        }
    }
}
