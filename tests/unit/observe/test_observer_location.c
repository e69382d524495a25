/* Which programs count as installed software, by real folders in a scratch home. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "observe/observer_rig.h"

#define INSTALLED "\"installed\":true"
#define IN_PROJECT "\"in_project\":true"

static char *top; /* holds the home, and is below /tmp */

static int enter(void **state)
{
    return scratch_enter((void **)&top) ?: observer_rig_enter(state);
}

static int leave(void **state)
{
    return observer_rig_leave(state) ?: scratch_leave((void **)&top);
}

static void make_folder(const char *path)
{
    _cleanup_free_ char *folder = xformat("%s/", path);
    for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(folder, 0755);
    }
}

/* Returns the facts of an exec by this process. The path is relative to top, unless absolute. */
static const char *run(struct observer_rig *rig, const char *path, const char *directory)
{
    _cleanup_free_ char *paths = xformat("%s%s%s|%s/%s", *path == '/' ? "" : top,
                                         *path == '/' ? "" : "/", path, top, directory);
    _cleanup_free_ char *text = xformat("x|HOME=%s/home|PATH=/bin:%s/chosen/bin|", top, top);
    size_t len = strlen(text);
    for (char *bar = text; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    rig->pid = getpid();
    observer_rig_feed(rig, (struct event){.type = EVENT_ARGS}, "", text, len);
    struct process_event exec = {.args_size = 2, .total_size = len};
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .process = exec}, paths, "", 0);
    return observer_rig_facts(rig);
}

static void start(struct observer_rig *rig, const char *directory)
{
    observer_rig_start(rig, "box");
    /* A file's times come from the coarse clock. */
    for (uint64_t now = clock_read(CLOCK_REALTIME); clock_read(CLOCK_REALTIME_COARSE) <= now;)
        continue;
    run(rig, "/usr/bin/bash", directory);
}

static void a_tool_is_installed_anywhere_but_in_a_project(void **state)
{
    static const char *const installed[] = {"home/bin", "home/micromamba/envs/k8s/bin",
                                            "home/tools/lib/node_modules/x", "chosen/bin"};
    static const char *const others[] = {"home/project/bin", "home/project/app/tools",
                                         "home/clone/bin", "home/cache/node_modules/x", "left/bin"};
    make_folder("home/.git");
    make_folder("home/project/.git");
    make_folder("home/clone/.git");
    for (size_t i = 0; i < ARRAY_SIZE(installed); i++)
        make_folder(installed[i]);
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        make_folder(others[i]);
    assert_int_equal(chmod(".", 01777), 0);
    start(*state, "home/project/app");
    assert_int_equal(rmdir("home/project/.git"), 0);

    for (size_t i = 0; i < ARRAY_SIZE(installed); i++) {
        _cleanup_free_ char *path = xformat("%s/kubectl", installed[i]);
        assert_contains(run(*state, path, "home"), INSTALLED);
    }
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        _cleanup_free_ char *path = xformat("%s/kubectl", others[i]);
        assert_lacks(run(*state, path, "home"), INSTALLED);
    }
}

static void the_first_folder_is_a_project_unless_it_is_the_home(void **state)
{
    make_folder("home/project/bin");
    start(*state, "home/project");
    assert_contains(run(*state, "home/project/bin/kubectl", "home"), IN_PROJECT);

    struct observer_rig *rig = *state;
    observer_free(&rig->observer);
    start(rig, "home");
    assert_contains(run(rig, "home/project/bin/kubectl", "home/project"), INSTALLED);
}

static void a_folder_that_was_moved_is_not_installed(void **state)
{
    make_folder("home/project/tools");
    make_folder("home/go2/bin");
    start(*state, "home/project");
    assert_int_equal(rename("home/project/tools", "home/bin"), 0);
    scratch_write("home/bin/cover", "", 0);
    scratch_write("home/go2/bin/another-tool", "", 0);
    assert_lacks(run(*state, "home/bin/kubectl", "home"), INSTALLED);
    assert_contains(run(*state, "home/go2/bin/kubectl", "home"), INSTALLED);
}

static void a_project_may_be_in_an_install_folder(void **state)
{
    struct observer_rig *rig = *state;
    const struct programs *readers = &rules_kind(rig->rules, "kubernetes")->readers;
    assert_true(programs_match_at(readers, "/home/dev/bin/kubectl", NULL, LOCATION_INSTALLED));
    assert_false(programs_match_at(readers, "/home/dev/bin/kubectl", NULL, LOCATION_UNKNOWN));
    assert_true(programs_match_at(readers, "/usr/src/app/kubectl", NULL, LOCATION_UNKNOWN));
    assert_false(programs_match_at(readers, "/usr/src/app/kubectl", NULL, LOCATION_PROJECT));
}

#define location_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        location_test(a_tool_is_installed_anywhere_but_in_a_project),
        location_test(the_first_folder_is_a_project_unless_it_is_the_home),
        location_test(a_folder_that_was_moved_is_not_installed),
        location_test(a_project_may_be_in_an_install_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
