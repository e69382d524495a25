/* The eBPF sensor's table of files. What both sensors do is tested in tests/conformance. */
#include "support.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "sensor/loader.h"

static struct sensor *sensor;

static void add_up_overflows(const char *cause, uint64_t lost, void *total)
{
    *(uint64_t *)total += text_equal(cause, "sensor_files_full") ? lost : 0;
}

static bool has_room_for_a_file(uint64_t inode)
{
    uint64_t lost = 0;
    sensor->interest->watch_file(sensor, &(struct channel_id){.inode = inode});
    if (inode % 1024 == 0) {
        sensor->loader->maintain(sensor);
        sensor->source->report_losses(sensor, add_up_overflows, &lost);
    }
    return !lost;
}

static void a_table_that_is_full_of_bygone_files_makes_room(_unused_ void **state)
{
    if (!sensor) {
        print_message("SKIPPED: the eBPF sensor needs root\n");
        skip();
        return;
    }
    uint64_t inode = 1;
    while (has_room_for_a_file(inode))
        inode++;
    /* Sweeps are a second apart at least. */
    for (uint64_t end = clock_read(CLOCK_BOOTTIME) + MINUTE; !has_room_for_a_file(inode += 1024);)
        assert_true(clock_read(CLOCK_BOOTTIME) < end);
}

static int load(_unused_ void **state)
{
    if (geteuid())
        return 0;
    return ebpf_sensor_new(&sensor, &(struct sensor_options){.parent = getpid()});
}

static int unload(_unused_ void **state)
{
    sensor_free(&sensor);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_that_is_full_of_bygone_files_makes_room),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
