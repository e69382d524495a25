/* Finding a container in its engine's files. tests/containers checks the real engines' files. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "observe/containers/bolt.h"
#include "observe/containers/identify.h"
#include "protocols/http/docker.h"
#include "scratch.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define PAGE 4096

/* "ORIGIN ID NAME IMAGE LABEL" for a cgroup, with the working directory as an engine's folder. */
static const char *identified(const char *cgroup)
{
    static char line[512];
    _cleanup_free_ char *folder = getcwd(NULL, 0);
    _cleanup_free_ char *json =
        xformat("{\"version\": 1, \"lists\": {\"container_folders\": \"%s\"}}", folder);
    _cleanup_(rules_free) struct rules *rules = NULL;
    assert_int_equal(rules_new(&rules) ?: rules_add_text(rules, "test", json, strlen(json)), 0);
    assert_int_equal(rules_finish(rules), 0);
    _cleanup_(container_free) struct container found = {0};
    const char *origin =
        (const char *[]){"none", "unverified", "root"}[container_identify(rules, cgroup, &found)];
    snprintf(line, sizeof(line), "%s %.4s %s %s %s", origin, found.id ?: "-", found.name ?: "-",
             found.image ?: "-", found.labels.count ? found.labels.items[0] : "-");
    return line;
}

static void a_cgroup_names_its_outermost_container(_unused_ void **state)
{
    static const char record[] =
        "{\"Name\": \"/web\", \"Config\": {\"Image\": \"nginx\", \"Labels\": {\"a\": \"b\"}}}";
    assert_int_equal(mkdir("containers", 0700) ?: mkdir("containers/" ID, 0700), 0);
    scratch_write("containers/" ID "/config.v2.json", record, strlen(record));
    static const char *const cases[][2] = {
        {"/system.slice/docker-" ID ".scope", "root 0123 web nginx a=b"},
        {"/docker/" ID, "root 0123 web nginx a=b"},
        {"/docker/" ID "/docker/" OTHER, "root 0123 web nginx a=b"},
        {"/docker/" OTHER "/docker/" ID, "unverified fedc - - -"},
        {"/user.slice/user-61999.slice/user@61999.service/docker-" ID ".scope",
         "unverified 0123 - - -"},
        {"/machine.slice/libpod-conmon-" ID ".scope", "none - - - -"},
        {"/system.slice/system.slice:docker:abcdefghijklmnopqrstuvwxy", "root abcd - - -"},
        {"/system.slice/abcdefghijklmnopqrstuvwxy.service", "none - - - -"},
        {"/default/web", "none - - - -"},
        {"/", "none - - - -"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(identified(cases[i][0]), cases[i][1]);
}

static void write_podman_database(const char *statements)
{
    sqlite3 *database;
    unlink("db.sql");
    assert_int_equal(sqlite3_open("db.sql", &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, statements, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

static void podmans_database_is_read_but_cannot_run_for_ever(_unused_ void **state)
{
    write_podman_database("CREATE TABLE ContainerConfig(ID TEXT PRIMARY KEY, JSON TEXT);"
                          "INSERT INTO ContainerConfig VALUES('" ID "', '{\"name\": \"db\","
                          "\"rootfsImageName\": \"redis\", \"labels\": {\"c\": \"d\"}}')");
    assert_string_equal(identified("/machine.slice/libpod-" ID ".scope/container"),
                        "root 0123 db redis c=d");
    write_podman_database("CREATE VIEW ContainerConfig AS WITH RECURSIVE n(ID, JSON) AS "
                          "(SELECT 1, 1 UNION ALL SELECT ID + 1, 1 FROM n) SELECT * FROM n");
    assert_string_equal(identified("/machine.slice/libpod-" ID ".scope"), "unverified 0123 - - -");
}

struct test_item {
    const char *key;
    struct slice value;
    bool is_bucket;
    uint64_t child;
};

static void add_page(struct buffer *out, const struct test_item *items, uint16_t count)
{
    uint16_t header[8] = {[4] = items->child ? 1 : 2, [5] = count};
    buffer_add(out, header, sizeof(header));
    uint32_t offset = count * 16;
    for (const struct test_item *item = items; item < items + count; item++) {
        uint32_t key_len = strlen(item->key);
        uint32_t leaf[] = {item->is_bucket, offset, key_len, item->value.len};
        uint32_t branch[] = {offset, key_len, item->child, 0};
        buffer_add(out, item->child ? branch : leaf, sizeof(leaf));
        offset += key_len + item->value.len - 16;
    }
    for (const struct test_item *item = items; item < items + count; item++) {
        buffer_add_text(out, item->key);
        buffer_add(out, item->value.data ?: "", item->value.len);
    }
}

static void end_page(struct buffer *file)
{
    size_t len = PAGE - file->len % PAGE;
    memset(buffer_extend(file, len), 0, len);
}

/* The newer of two transactions has the bucket "m" in two leaves, and in that the inline "x". */
static void make_bolt_file(struct buffer *file)
{
    for (uint32_t transaction = 1; transaction <= 2; transaction++) {
        uint32_t meta[20] = {
            [4] = 0xed0cdaed, 2, PAGE, [8] = transaction == 2 ? 2 : 4, [16] = transaction};
        buffer_add(file, meta, sizeof(meta));
        end_page(file);
    }
    _cleanup_(buffer_free) struct buffer inline_bucket = {0};
    buffer_add(&inline_bucket, (uint64_t[]){0, 0}, 16);
    add_page(&inline_bucket, &(struct test_item){"key", .value = slice_of("inner")}, 1);
    const uint64_t bucket[] = {3, 0};
    const struct test_item pages[][2] = {
        {{"a", .value = slice_of("1")}, {"m", {(const char *)bucket, 16}, .is_bucket = true}},
        {{"b", .child = 4}, {"w", .child = 5}},
        {{"b", .value = slice_of("2")}, {"c", .value = slice_of("3")}},
        {{"w", .value = slice_of("4")}, {"x", slice_of_buffer(&inline_bucket), .is_bucket = true}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
        add_page(file, pages[i], 2);
        end_page(file);
    }
}

static int list(const struct buffer *file, const char *const *path, struct buffer *text)
{
    scratch_write("bolt", file->data, file->len);
    _cleanup_close_ int fd = open("bolt", O_RDONLY);
    _cleanup_(bolt_entries_free) bolt_entries entries = {0};
    int err = bolt_list(fd, path, &entries);
    buffer_truncate(text, 0);
    array_each(entry, &entries)
        buffer_format(text, "%s=%s ", entry->key, buffer_text(&entry->value));
    return err;
}

static void a_bolt_bucket_is_listed(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer file = {0}, text = {0};
    make_bolt_file(&file);
    assert_int_equal(list(&file, (const char *[]){"m", NULL}, &text), 0);
    assert_string_equal(text.data, "b=2 c=3 w=4 x= ");
    assert_int_equal(list(&file, (const char *[]){"m", "x", NULL}, &text), 0);
    assert_string_equal(text.data, "key=inner ");
    assert_int_equal(list(&file, (const char *[]){"m", "c", NULL}, &text), -ENOENT);
    assert_int_equal(list(&file, (const char *[]){"m", "a", NULL}, &text), -ENOENT);
    assert_int_equal(list(&file, (const char *[]){"z", NULL}, &text), -ENOENT);
}

static void a_damaged_bolt_file_gives_an_error_or_a_list(_unused_ void **state)
{
    struct rng rng = {15};
    size_t refused = 0;
    for (int round = 0; round < 3000; round++) {
        _cleanup_(buffer_free) struct buffer file = {0}, text = {0};
        make_bolt_file(&file);
        for (size_t n = 1 + rng_below(&rng, 4); n--;)
            file.data[rng_below(&rng, 6) * PAGE + rng_below(&rng, 100)] =
                (char)rng_below(&rng, round % 2 ? 6 : 256);
        int err = list(&file, (const char *[]){"m", round % 3 ? NULL : "x", NULL}, &text);
        assert_true(!err || ((err == -ENOENT || err == -EBADMSG) && !text.len));
        refused += err == -EBADMSG;
    }
    assert_in_range(refused, 100, 2900);
}

static void requests_to_an_engine_are_told_apart(_unused_ void **state)
{
    static const struct {
        const char *method, *path;
        enum docker_call call;
        const char *container;
    } cases[] = {
        {"HEAD", "/_ping", DOCKER_LOCAL, ""},
        {"POST", "/v1.45/images/create", DOCKER_LOCAL, ""},
        {"POST", "/v1.45/containers/create", DOCKER_CONTAINER, ""},
        {"POST", "/v1.45/containers/web/start", DOCKER_START, "web"},
        {"POST", "/v5.0.0/libpod/containers/web/start", DOCKER_START, "web"},
        {"POST", "/containers/web/exec", DOCKER_CONTAINER, "web"},
        {"PUT", "/containers/web/archive", DOCKER_CONTAINER, "web"},
        {"GET", "/containers/web/archive", DOCKER_CONTAINER, ""},
        {"POST", "/v1.45/build", DOCKER_BUILD, ""},
        {"POST", "/v1.45/build/prune", DOCKER_LOCAL, ""},
        {"POST", "/moby.buildkit.v1.Control/Solve", DOCKER_BUILD, ""},
        {"POST", "/session", DOCKER_BUILD_INPUT, ""},
        {"POST", "/v1.45/images/host.test/team/app/push", DOCKER_REMOTE, ""},
        {"POST", "/v1.45/images/prune/app/push", DOCKER_REMOTE, ""},
        {"POST", "/v1.45/services/create", DOCKER_REMOTE, ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct slice container = {0};
        assert_int_equal(docker_classify(cases[i].method, cases[i].path, &container),
                         cases[i].call);
        assert_true(slice_is(container, cases[i].container));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_cgroup_names_its_outermost_container),
        scratch_test(podmans_database_is_read_but_cannot_run_for_ever),
        scratch_test(a_bolt_bucket_is_listed),
        scratch_test(a_damaged_bolt_file_gives_an_error_or_a_list),
        cmocka_unit_test(requests_to_an_engine_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
