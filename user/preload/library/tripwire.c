#include "preload/library/tripwire.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/core/libc.h"
#include "preload/library/detour.h"

#define JUMP 0xe9
#define NOP 0x90
#define STUB_SIZE 64

_Static_assert(SITES_MAX *STUB_SIZE <= DETOUR_PAGE, "all stubs must fit in one page");

static bool write_jump(uint8_t *at, const uint8_t *target)
{
    int32_t distance = target - (at + JUMP_SIZE);
    if (distance != target - (at + JUMP_SIZE))
        return false;
    memcpy(at + 1, &distance, sizeof(distance));
    *at = JUMP;
    return true;
}

/* Sets the flag, makes the move, and goes back. No other register changes, nor the CPU's flags. */
static bool write_stub(uint8_t *stub, struct move move, uint8_t *flag)
{
    static const uint8_t before[] = {
        0x48, 0x8d, 0x64, 0x24, 0x80, /* lea -128(%rsp), %rsp: past the red zone */
        0x50,                         /* push %rax */
        0xb0, 0x01,                   /* mov $1, %al */
        0xa2,                         /* mov %al, the address that follows */
    };
    static const uint8_t after[] = {
        0x58,                                           /* pop %rax */
        0x48, 0x8d, 0xa4, 0x24, 0x80, 0x00, 0x00, 0x00, /* lea 128(%rsp), %rsp */
    };
    stub = mempcpy(mempcpy(stub, before, sizeof(before)), &flag, sizeof(flag));
    stub = mempcpy(mempcpy(stub, after, sizeof(after)), move.at, move.len);
    return write_jump(stub, move.at + move.len);
}

static bool divert(struct move move, const uint8_t *stub)
{
    if (!protect(move.at, move.len, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    bool written = write_jump(move.at, stub);
    if (written)
        memset(move.at + JUMP_SIZE, NOP, move.len - JUMP_SIZE);
    protect(move.at, move.len, PROT_READ | PROT_EXEC);
    return written;
}

bool tripwires_install(const struct sites *sites, uint8_t *flag)
{
    uint8_t *page = detour_page_near(sites->moves[0].at);
    bool good = page;
    for (size_t i = 0; good && i < sites->count; i++)
        good = write_stub(page + i * STUB_SIZE, sites->moves[i], flag);
    good = good && protect(page, DETOUR_PAGE, PROT_READ | PROT_EXEC);
    for (size_t i = 0; good && i < sites->count; i++)
        good = divert(sites->moves[i], page + i * STUB_SIZE);
    return good;
}

bool tripwire_is_at(const uint8_t *move)
{
    return *move == JUMP;
}
