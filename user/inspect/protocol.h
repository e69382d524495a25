/* What the supervisor asks of the inspector. Each request comes with a descriptor of the file. */
#pragma once

enum inspection {
    INSPECT_HOOKS,    /* the reply's data is an array of struct hook_site */
    INSPECT_OBSTACLE, /* numbers[0]: whether the file gains privilege. The reply's data is text */
};
