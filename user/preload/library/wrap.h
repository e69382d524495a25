/* Macros that define wrappers. A wrapper calls the real function once, with the same arguments. */
#pragma once

#include "preload/core/libc.h"
#include "preload/core/report.h"

/* Exports a function under libc's name for it, whatever libc's headers make of that name. */
#define WRAP(type, name, ...)                                                            \
    __attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name); \
    type wrap_##name(__VA_ARGS__)

/* The function that the program would have called. */
#define NEXT(name) CACHED_NEXT(__typeof__(&wrap_##name), #name)

/* Another name for a function that libc itself has under both. */
#define ALIAS(other, name)                                      \
    extern __typeof__(wrap_##name) wrap_##other __asm__(#other) \
        __attribute__((alias(#name), visibility("default")))

#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))

/* The parts of the library that have something to do before main(). */
void sanitizer_restart(char **args, char **environment);
void raw_calls_start(const char *executable, const char *first_argument);
void stdio_hook(void);
void tls_hook_executable(void);
void environment_hide(char **environment);
/* Runs when the program exits. */
void raw_calls_finish(void);
