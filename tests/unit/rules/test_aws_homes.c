/*
 * AWS's homes against every endpoint that botocore knows. BOTOCORE_DATA names the data folder of a
 * newer copy than the system's.
 */
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <zlib.h>

#include "base/glob.h"
#include "base/json.h"
#include "base/text.h"
#include "rules/rules.h"

static struct rules *rules;
static const char *data_folder;
static size_t checked, missing;

/* Newer copies compress their files, and zlib reads both. */
static bool read_data(const char *path, struct buffer *out)
{
    gzFile file = gzopen(path, "rbe");
    char piece[65536];
    for (int len; file && (len = gzread(file, piece, sizeof(piece))) > 0;)
        buffer_add(out, piece, len);
    return file && gzclose(file) == Z_OK;
}

static const char *value_of(const char *name, const char *region, const char *suffix)
{
    if (glob_text("*dualStackDnsSuffix", name))
        return "api.aws";
    if (glob_text("*dnsSuffix", name))
        return suffix;
    if (glob_text("*region", name))
        return region;
    return glob_text("service", name) ? "sts" : "a1";
}

/* Networks that are cut off from the internet, and hosts that the user gives. */
static bool is_out_of_scope(const char *pattern)
{
    return strstr(pattern, "url#") || strstr(pattern, "localhost") || strstr(pattern, "-iso") ||
           strstr(pattern, ".ic.gov") || strstr(pattern, ".sgov.gov") ||
           strstr(pattern, ".scloud") || strstr(pattern, ".adc-e.uk");
}

static void check(const char *pattern, const char *region, const char *suffix)
{
    if (is_out_of_scope(pattern))
        return;
    _cleanup_(buffer_free) struct buffer host = {0};
    for (const char *c = pattern; *c; c++) {
        if (*c != '{') {
            buffer_add_char(&host, *c);
            continue;
        }
        _cleanup_free_ char *name = xmemdup(c + 1, strcspn(c + 1, "}"));
        buffer_add_text(&host, value_of(name, region, suffix));
        c += strlen(name) + 1;
    }

    const struct credential_kind *kind = rules_kind(rules, "aws-session");
    checked++;
    if (!hosts_match(&kind->homes, host.data, NULL, 443) &&
        !hosts_match(&kind->tenants, host.data, NULL, 443)) {
        print_error("%s is no home\n", host.data);
        missing++;
    }
}

static void check_partition(const cJSON *partition)
{
    const char *suffix = json_get_text(partition, "dnsSuffix");
    const cJSON *service, *endpoint, *variant;
    cJSON_ArrayForEach(service, json_get(partition, "services")) {
        const char *usual = json_get_text(json_get(service, "defaults"), "hostname");
        cJSON_ArrayForEach(endpoint, json_get(service, "endpoints")) {
            const char *own = json_get_text(endpoint, "hostname");
            /* Any other entry without a host name stands for no place, such as "aws-global". */
            if (own || json_get(json_get(partition, "regions"), endpoint->string)) {
                _cleanup_free_ char *plain = xformat("%s.{region}.{dnsSuffix}", service->string);
                check(own ?: usual ?: plain, endpoint->string, suffix);
            }
            cJSON_ArrayForEach(variant, json_get(endpoint, "variants")) {
                if (json_get_text(variant, "hostname"))
                    check(json_get_text(variant, "hostname"), endpoint->string, suffix);
            }
        }
    }
}

static void every_listed_endpoint_is_a_home(_unused_ void **state)
{
    _cleanup_free_ char *path = xformat("%s/endpoints.json", data_folder);
    _cleanup_(buffer_free) struct buffer text = {0};
    if (!read_data(path, &text))
        fail_msg("cannot read %s: install python3-botocore", path);

    _cleanup_(json_free) cJSON *root = cJSON_Parse(text.data);
    const cJSON *partition;
    checked = missing = 0;
    cJSON_ArrayForEach(partition, json_get(root, "partitions")) {
        if (!strstr(json_get_text(partition, "partition"), "-iso"))
            check_partition(partition);
    }
    print_message("%zu endpoints\n", checked);
    assert_true(checked > 5000);
    assert_int_equal(missing, 0);
}

/* Each different value of a key, up to its first '/' after skip. */
static void find_values(const char *path, const char *key, const char *skip, struct strings *out)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    read_data(path, &text);
    for (const char *c = buffer_text(&text); (c = strstr(c, key));) {
        c += strlen(key);
        c += strspn(c, ": \"");
        if (!text_starts_with(c, skip))
            continue;
        c += strlen(skip);
        _cleanup_free_ char *value = xmemdup(c, strcspn(c, "/\""));
        strings_add_once(out, value);
    }
}

static const char *region_for(const char *pattern)
{
    if (text_ends_with(pattern, ".cn"))
        return "cn-north-1";
    return text_ends_with(pattern, ".eu") ? "eusc-de-east-1" : "eu-west-1";
}

static void check_rule_set(const char *path)
{
    _cleanup_(strings_free) struct strings hosts = {0};
    _cleanup_(strings_free) struct strings prefixes = {0};
    const char *name = strrchr(path, '/');
    _cleanup_free_ char *model =
        xformat("%.*s/service-2%s", (int)(name - path), path, strchr(name, '.'));
    find_values(path, "\"url\"", "https://", &hosts);
    /* An operation can put a label of its own in front. */
    strings_add(&prefixes, "");
    find_values(model, "\"hostPrefix\"", "", &prefixes);

    array_each(host, &hosts) {
        array_each(prefix, &prefixes) {
            _cleanup_free_ char *whole = xformat("%s%s", *prefix, *host);
            check(whole, region_for(whole), "amazonaws.com");
        }
    }
}

static void every_computed_endpoint_is_a_home(_unused_ void **state)
{
    _cleanup_free_ char *pattern = xformat("%s/*/*/endpoint-rule-set-1.json*", data_folder);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    checked = missing = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_rule_set(found.gl_pathv[i]);
    globfree(&found);
    print_message("%zu endpoints\n", checked);
    assert_true(checked > 1000);
    assert_int_equal(missing, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_listed_endpoint_is_a_home),
        cmocka_unit_test(every_computed_endpoint_is_a_home),
    };
    data_folder = getenv("BOTOCORE_DATA") ?: "/usr/lib/python3/dist-packages/botocore/data";
    if (rules_new(&rules))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rules_free(&rules);
    return failed;
}
