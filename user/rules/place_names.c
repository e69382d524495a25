#include "rules/place_names.h"

#include <stddef.h>

const char *const key_names[] = {
    "*auth*",
    "*key*",
    "*token*",
    "*secret*",
    "*pass*",
    "*pwd*",
    "*jwt*",
    "cookie",
    "*credential*",
    "*assertion*",
    "sig*",
    "*session*",
    "sec-websocket-protocol",
    NULL,
};

const char *const login_names[] = {
    "*token", "*secret",    "*password", "*passwd",        "*apikey", "*api?key",
    "*jwt",   "*assertion", "*auth",     "*authorization", NULL,
};

const char *const head_login_names[] = {"*key", "cookie", "sec-websocket-protocol", NULL};
