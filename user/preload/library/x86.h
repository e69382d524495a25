/* Takes x86-64 instructions apart, as far as it takes to step over them and to follow moves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define X86_TWO_BYTES 0x0f00 /* with the second byte: an opcode that starts with 0F */
#define X86_OTHER 0xffff     /* a longer opcode, or a vector instruction */
#define X86_MEMORY 16        /* in place of a register's number */

struct x86_instruction {
    size_t len;
    unsigned opcode;
    unsigned reg; /* ModRM's reg field, or else the register in the opcode's last three bits */
    unsigned rm;  /* ModRM's other operand */
    uint64_t immediate;
};

/* False if no valid instruction lies between code and end. */
bool x86_decode(struct x86_instruction *out, const uint8_t *code, const uint8_t *end);
