/*
 * The input's first line names a file format, or is "variable", "metadata" or "bulk". The rest is
 * the content.
 */
#include "base/text.h"
#include "secrets/discover.h"
#include "secrets/discover/bulk.h"
#include "support.h"

static void check(const struct finding *finding, _unused_ void *context)
{
    require(finding->kind && finding->len);
    fuzz_touch(finding->value, finding->len);
    fuzz_touch(finding->random, finding->random_len);
    fuzz_touch(finding->around, finding->around_len);
    fuzz_touch_text(finding->label);
    fuzz_touch_text(finding->key_id);
    fuzz_touch_text(finding->subject);
    array_each(home, &finding->homes)
        fuzz_touch_text(*home);
}

/* Reads the text as the catalogue's first file of this format. */
static void read_file(const struct rules *rules, const char *format, const char *text, size_t len)
{
    array_each(kind, &rules->credentials) {
        array_each(file, &kind->files) {
            if (text_equal(file_format_names[file->format], format)) {
                struct flaw flaw;
                discover_file(rules, kind, file, text, len, &flaw, check, NULL);
                fuzz_touch_text(flaw.cause);
                return;
            }
        }
    }
}

/* Searches the text as data that a process sends, and as a file that the catalogue lacks. */
static void read_bulk(const struct rules *rules, const char *text, size_t len)
{
    discover_bulk(rules, text, len, check, NULL);
    require(discover_unfinished_key(text, len) <= len);
    discover_unlisted_file(rules, "/srv/settings", text, len, check, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    const char *text = memchr(data, '\n', len);
    if (!text)
        return 0;
    _cleanup_free_ char *format = xmemdup(data, text++ - (const char *)data);
    len -= text - (const char *)data;
    _cleanup_free_ char *value = xmemdup(text, len);

    if (text_equal(format, "variable"))
        discover_variable(fuzz_rules(), "SERVICE_TOKEN", value, check, NULL);
    else if (text_equal(format, "metadata"))
        discover_metadata(fuzz_rules(), text, len, check, NULL);
    else if (text_equal(format, "bulk"))
        read_bulk(fuzz_rules(), text, len);
    else
        read_file(fuzz_rules(), format, text, len);
    holds_opaque_blob(text, len);
    require(!fuzz_lines_logged());
    return 0;
}
