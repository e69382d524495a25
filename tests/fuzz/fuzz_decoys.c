/* The input's first line is a secret. The rest is a text in which it is replaced by its decoy. */
#include "broker/decoy/make.h"
#include "broker/decoy/rewrite.h"
#include "support.h"

static bool rewrite(struct slice text, struct slice from, struct slice to, size_t *seen)
{
    struct substitution one = {.from = from, .to = to};
    _cleanup_(buffer_free) struct buffer out = {0};
    bool differs = rewrite_text(text, &(struct substitutions){&one, 1, 0}, &out);
    fuzz_touch(out.data, out.len);
    *seen = one.seen;
    return differs;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct slice text = {(const char *)data, len}, real = slice_cut(&text, '\n');
    if (!real.len || memchr(real.data, '\0', real.len))
        return 0;
    _cleanup_free_ char *decoy = decoy_make(fuzz_rules(), real);
    require(strlen(decoy) == real.len);

    size_t seen;
    require(!rewrite(text, real, real, &seen));
    require(!rewrite(text, real, slice_of(decoy), &seen) || seen);
    rewrite(text, real, slice_from(slice_of(decoy), real.len / 2), &seen);
    require(!fuzz_lines_logged());
    return 0;
}
