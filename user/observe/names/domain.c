#include "observe/names/domain.h"

#include <libpsl.h>
#include <string.h>

const char *registered_domain(const char *name)
{
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
        if (psl_is_public_suffix2(psl_builtin(), dot + 1, PSL_TYPE_ICANN))
            break;
    }
    return name;
}

bool has_public_top_level(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot &&
           psl_is_public_suffix2(psl_builtin(), dot + 1, PSL_TYPE_ICANN | PSL_TYPE_NO_STAR_RULE);
}
