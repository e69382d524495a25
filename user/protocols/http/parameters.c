#include "protocols/http/parameters.h"

struct slice parameter_value(struct slice list, char separator, const char *name)
{
    while (list.len) {
        struct slice value = slice_cut(&list, separator);
        if (!slice_is(slice_trim_ascii(slice_cut(&value, '=')), name))
            continue;
        value = slice_trim_ascii(value);
        return slice_skip(&value, "\"") ? slice_cut(&value, '"') : value;
    }
    return (struct slice){0};
}
