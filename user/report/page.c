#include "report/page.h"

#include <sodium.h>
#include <string.h>

#define FILE_OF(name) ".incbin \"" PAGE_DIR "/" name "\"\n"
#define EMBED(symbol, files)                                                        \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection\n"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(page_body, FILE_OF("body.html"));
EMBED(page_style, FILE_OF("base.css") FILE_OF("sections.css"));
EMBED(page_script,
      FILE_OF("dom.js") FILE_OF("overview.js") FILE_OF("leaks.js") FILE_OF("timeline.js")
          FILE_OF("processes.js") FILE_OF("destinations.js") FILE_OF("main.js"));

static void add_hash(struct buffer *html, const char *directive, const char *source)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    char text[sodium_base64_ENCODED_LEN(sizeof(hash), sodium_base64_VARIANT_ORIGINAL)];
    crypto_hash_sha256(hash, (const unsigned char *)source, strlen(source));
    sodium_bin2base64(text, sizeof(text), hash, sizeof(hash), sodium_base64_VARIANT_ORIGINAL);
    buffer_format(html, "; %s 'sha256-%s'", directive, text);
}

/*
 * Escapes <, > and &, so that the data cannot end its <script> element. In JSON they occur only
 * inside strings, where an escape means the same.
 */
static void add_data(struct buffer *html, const char *json)
{
    while (*json) {
        size_t plain = strcspn(json, "<>&");
        buffer_add(html, json, plain);
        json += plain;
        if (*json)
            buffer_format(html, "\\u%04x", *json++);
    }
}

void page_write(struct buffer *html, const struct buffer *json)
{
    /*
     * The script treats the data only as text. In case it has a bug, the policy lets nothing else
     * run or load.
     */
    buffer_add_text(html, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                          "'none'; base-uri 'none'; form-action 'none'");
    add_hash(html, "style-src", page_style);
    add_hash(html, "script-src", page_script);
    buffer_format(html,
                  "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>credtrace report</title>\n<style>%s</style>\n</head>\n<body>\n%s"
                  "<script type=\"application/json\" id=\"data\">",
                  page_style, page_body);
    add_data(html, buffer_text(json));
    buffer_format(html, "</script>\n<script>%s</script>\n</body>\n</html>\n", page_script);
}
