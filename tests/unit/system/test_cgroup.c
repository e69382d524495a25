#include "support.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "system/cgroup.h"

static void note_process(pid_t pid, void *context)
{
    *(pid_t *)context = pid;
}

static void a_cgroup_is_made_found_entered_and_removed(_unused_ void **state)
{
    _cleanup_free_ char *name = xformat("credtrace-test-%d", getpid()), *outer = NULL;
    if (cgroup_make(&outer, name, false)) {
        print_message("SKIPPED: this user cannot make a cgroup\n");
        skip();
        return;
    }
    _cleanup_free_ char *inner = xformat("%s/with space", outer);
    assert_int_equal(mkdir(inner, 0755), 0);
    uint64_t id = 0;
    assert_int_equal(cgroup_id(inner, &id), 0);

    pid_t child = fork(), listed = 0;
    if (child == 0)
        _exit(pause());
    assert_false(cgroup_is_populated(outer));
    assert_int_equal(cgroup_enter(inner, child), 0);
    assert_true(cgroup_is_populated(outer));
    cgroup_each_process(outer, note_process, &listed);
    assert_int_equal(listed, child);

    _cleanup_free_ char *by_process = cgroup_path_of_process(child), *by_id = cgroup_path_of_id(id);
    _cleanup_free_ char *directory = cgroup_directory(by_process);
    assert_string_equal(by_id, by_process);
    assert_string_equal(directory, inner);

    assert_int_equal(cgroup_remove(outer), -EBUSY);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(cgroup_remove(outer), 0);
    assert_int_equal(cgroup_id(outer, &(uint64_t){0}), -ENOENT);
    assert_null(cgroup_path_of_id(id));
}

static void other_directories_are_no_cgroups(_unused_ void **state)
{
    assert_int_equal(cgroup_id("/proc", &(uint64_t){0}), -ENOTDIR);
    assert_null(cgroup_path_of_directory("/proc"));
    assert_null(cgroup_directory("/../outside"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_is_made_found_entered_and_removed),
        cmocka_unit_test(other_directories_are_no_cgroups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
