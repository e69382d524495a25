/* Searches this process's own memory for bytes that the observer keeps, and after it has let go. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/guarded.h"
#include "base/text.h"
#include "observe/observer_rig.h"
#include "secrets/mask.h"

/* A larger mapping is a sanitizer's shadow. */
#define MAPPING_MAX ((size_t)256 << 20)
#define MARKER_LEN 24

struct marker_copies {
    size_t guarded; /* in mappings that are left out of core dumps */
    size_t locked;
    size_t elsewhere;
};

/* The one copy that the test has, beside those in buffers, which are wiped. */
static char marker[MARKER_LEN + 1];
static char window[1 << 16];

static size_t count_in_range(uintptr_t start, uintptr_t end)
{
    size_t count = 0;
    for (uintptr_t at = start; at + MARKER_LEN <= end; at += sizeof(window) - MARKER_LEN + 1) {
        struct iovec to = {window, MIN(sizeof(window), end - at)};
        struct iovec from = {(void *)at, to.iov_len}; /* NOLINT(performance-no-int-to-ptr) */
        if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)to.iov_len)
            break;
        count += memmem(window, to.iov_len, marker, MARKER_LEN) != NULL;
    }
    return count;
}

static bool is_the_tests_own(uintptr_t start, uintptr_t end)
{
    const void *own[] = {marker, window, window + sizeof(window) - 1, __builtin_frame_address(0)};
    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        if ((uintptr_t)own[i] >= start && (uintptr_t)own[i] < end)
            return true;
    }
    return false;
}

static struct marker_copies find_copies(void)
{
    struct marker_copies copies = {0};
    FILE *smaps = fopen("/proc/self/smaps", "re");
    assert_non_null(smaps);
    uintptr_t start = 0, end = 0;
    for (char line[512], *rest; fgets(line, sizeof(line), smaps);) {
        uintptr_t number = strtoull(line, &rest, 16);
        if (*rest == '-') {
            start = number;
            end = strtoull(rest + 1, NULL, 16);
        }
        if (!text_starts_with(line, "VmFlags:") || !strstr(line, " wr") ||
            end - start > MAPPING_MAX || is_the_tests_own(start, end))
            continue;
        size_t count = count_in_range(start, end);
        *(strstr(line, " dd") ? &copies.guarded : &copies.elsewhere) += count;
        copies.locked += strstr(line, " lo") ? count : 0;
    }
    fclose(smaps);
    return copies;
}

static bool may_lock(void)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur >= 8 << 20;
}

static void assert_guarded(void)
{
    struct marker_copies copies = find_copies();
    assert_int_not_equal(copies.guarded, 0);
    assert_int_equal(copies.elsewhere, 0);
    if (may_lock())
        assert_int_equal(copies.locked, copies.guarded);
}

static void assert_wiped(void)
{
    struct marker_copies copies = find_copies();
    assert_int_equal(copies.guarded + copies.elsewhere, 0);
}

static struct observer_rig *start(void **state)
{
    static struct rng rng = {11};
    rng_text(&rng, marker, MARKER_LEN, ALNUM);
    observer_rig_start(*state, "run");
    observer_rig_exec(*state, 1, "program|", "");
    return *state;
}

static void feed_marker(struct observer_rig *rig, struct event event, const char *before)
{
    _cleanup_(buffer_free) struct buffer data = {0};
    buffer_add_text(&data, before);
    buffer_add_text(&data, marker);
    observer_rig_feed(rig, event, "", data.data, data.len);
}

static struct event write_to(enum channel_kind kind)
{
    struct channel channel = {.id.inode = 9, .kind = kind, .peer.port = 80};
    return (struct event){.type = EVENT_WRITE, .write = {.channel = channel, .frame_at = NO_FRAME}};
}

static void assert_guarded_until_the_end(struct observer_rig *rig)
{
    assert_guarded();
    observer_free(&rig->observer);
    assert_wiped();
}

static void the_search_finds_a_copy_on_the_heap(void **state)
{
    start(state);
    char *volatile copy = xstrdup(marker);
    assert_int_equal(find_copies().elsewhere, 1);
    free(copy);
}

static void plaintext_that_waits_for_its_socket(void **state)
{
    struct observer_rig *rig = start(state);
    struct event plaintext = write_to(CHANNEL_NONE);
    plaintext.flags = EVENT_PLAINTEXT;
    plaintext.write.session = 1;
    feed_marker(rig, plaintext, "GET / HTTP/1.1\r\nCookie: ");
    assert_guarded_until_the_end(rig);
}

static void half_a_head(void **state)
{
    struct observer_rig *rig = start(state);
    feed_marker(rig, write_to(CHANNEL_TCP), "GET / HTTP/1.1\r\nCookie: ");
    assert_guarded_until_the_end(rig);
}

static void half_a_body(void **state)
{
    struct observer_rig *rig = start(state);
    feed_marker(rig, write_to(CHANNEL_TCP), "POST / HTTP/1.1\r\nContent-Length: 900\r\n\r\n");
    assert_guarded_until_the_end(rig);
}

static void the_variables_of_an_exec_under_way(void **state)
{
    struct observer_rig *rig = start(state);
    feed_marker(rig, (struct event){.type = EVENT_ARGS}, "NAME=");
    assert_guarded();
    observer_rig_feed(rig, (struct event){.type = EVENT_EXIT}, "", "", 0);
    assert_wiped();
}

static void what_a_suspect_reads_from_a_pipe(void **state)
{
    struct observer_rig *rig = start(state);
    _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
    observer_rig_run(rig, 1, "/usr/bin/python3", "python3|", variables);
    feed_marker(rig, (struct event){.type = EVENT_INPUT, .write.channel.kind = CHANNEL_PIPE}, "");
    assert_guarded_until_the_end(rig);
}

static void output_that_a_masker_keeps(void **state)
{
    struct observer_rig *rig = start(state);
    struct masker *masker = masker_new(observer_vault(rig->observer), false);
    struct buffer shown = {0};
    masker_feed(masker, marker, MARKER_LEN, MASK_MORE, &shown);
    buffer_free(&shown);
    assert_guarded();
    masker_free(&masker);
    assert_wiped();
}

/* Each way in which the pool keeps a block: cut from a slab, mapped and reused, or unmapped. */
static void blocks_of_every_size(void **state)
{
    start(state);
    for (size_t size = MARKER_LEN; size < 1 << 20; size *= 5) {
        char *block = guarded_block_new(size);
        memcpy(block + size - MARKER_LEN, marker, MARKER_LEN);
        assert_guarded();
        guarded_block_free(block);
        assert_wiped();
    }
}

int main(void)
{
    guarded_pool_enable();
    const struct CMUnitTest tests[] = {
        observer_test(the_search_finds_a_copy_on_the_heap),
        observer_test(blocks_of_every_size),
        observer_test(plaintext_that_waits_for_its_socket),
        observer_test(half_a_head),
        observer_test(half_a_body),
        observer_test(the_variables_of_an_exec_under_way),
        observer_test(what_a_suspect_reads_from_a_pipe),
        observer_test(output_that_a_masker_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
