#include "rules/token_samples.h"

#include "base/buffer.h"

#define SIGNS NULL     /* its value has no home */
#define SELF_HOSTED "" /* only the user can name its home */
#define JWT "eyJ{u33}.eyJ{u80}.{u43}"
#define FLOW "invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig={u43}"

static const char *const alphabets[] = {
    ['a'] = ALNUM,
    ['b'] = (ALNUM "+/"),
    ['u'] = (ALNUM "-_"),
    ['h'] = "0123456789abcdef",
    ['H'] = "0123456789ABCDEF",
    ['d'] = "0123456789",
    ['l'] = "abcdefghijklmnopqrstuvwxyz0123456789",
    ['L'] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    ['t'] = "abcdefghijklmnopqrstuvwxyz234567",
    ['T'] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
};

static const struct token_format formats[] = {
#include "token_formats.inc"
};

const token_format_list token_formats = {formats, ARRAY_SIZE(formats)};

char *token_from_template(struct rng *rng, const char *template)
{
    struct buffer token = {0};
    for (const char *c = template; *c; c++) {
        if (*c != '{') {
            buffer_add_char(&token, *c);
            continue;
        }
        char random[512], *end;
        size_t len = strtoul(c + 2, &end, 10);
        buffer_add_text(&token, rng_text(rng, random, len, alphabets[(unsigned char)c[1]]));
        c = end;
    }
    return buffer_take(&token);
}
