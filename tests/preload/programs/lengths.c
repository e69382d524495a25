/* Reads one x86-64 instruction a line, in hex, and prints those whose length is decoded wrongly. */
#include <stdio.h>
#include <stdlib.h>

#include "preload/library/x86.h"

int main(void)
{
    for (char line[128]; fgets(line, sizeof(line), stdin);) {
        uint8_t code[64] = {0};
        size_t len = 0;
        for (char *at = line, *end; code[len] = strtoul(at, &end, 16), end != at; at = end)
            len++;
        struct x86_instruction instruction;
        if (!x86_decode(&instruction, code, code + sizeof(code)) || instruction.len != len)
            fputs(line, stdout);
    }
    return 0;
}
