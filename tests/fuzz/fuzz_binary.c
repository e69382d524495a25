/* The input is an executable or a library. */
#include "inspect/binary.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    _cleanup_close_ int fd = fuzz_file(data, len);
    struct hook_sites sites = {0};
    require(binary_find_hooks(fd, &sites) == 0 || !sites.count);
    array_free(&sites);
    fuzz_touch_text(binary_preload_obstacle(fd));
    require(!fuzz_lines_logged());
    return 0;
}
