/* Finds the system call instructions in loaded code by which bytes could leave a process. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SITES_MAX 64
#define JUMP_SIZE 5

/* An x86-64 instruction that loads a system call's number, and is long enough to become a jump. */
struct move {
    uint8_t *at;
    size_t len;
};

struct sites {
    struct move moves[SITES_MAX];
    size_t count;
    bool untraced; /* some call cannot get a tripwire: its number varies, or moves[] is full */
};

void sites_find(struct sites *sites, const struct dl_phdr_info *object);
