#include "preload/library/detour.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/core/libc.h"

#ifdef __x86_64__

#define NEAR_JUMP 5
#define FAR_JUMP 14
#define CODE_SIZE 24
#define SEARCH_STEP (1L << 20)
#define SEARCH_REACH (1L << 30)

static bool is_endbr(const uint8_t *code)
{
    return !memcmp(code, "\xf3\x0f\x1e\xfa", 4);
}

static bool is_push(const uint8_t *code)
{
    return (code[code[0] == 0x41] & 0xf8) == 0x50;
}

/* The length of an instruction that functions start with and that can be moved, or else 0. */
static size_t movable_length(const uint8_t *code)
{
    if (is_endbr(code))
        return 4;
    size_t prefix = (code[0] & 0xf0) == 0x40; /* REX */
    uint8_t opcode = code[prefix];
    bool registers = code[prefix + 1] >= 0xc0;

    if (is_push(code))
        return prefix + 1;
    if (registers && (opcode == 0x89 || opcode == 0x8b || opcode == 0x63 || opcode == 0x31 ||
                      opcode == 0x85)) /* mov, movsxd, xor, test */
        return prefix + 2;
    if (registers && opcode == 0x83) /* arithmetic with a byte */
        return prefix + 3;
    if (registers && opcode == 0x81) /* with four bytes */
        return prefix + 6;
    return 0;
}

/* The page is put below the program, where it cannot get in the way of the heap. */
uint8_t *detour_page_near(const uint8_t *function)
{
    long start = (long)function & -SEARCH_STEP;
    for (long at = start; at > 0 && start - at < SEARCH_REACH; at -= SEARCH_STEP) {
        long page = sys(mmap, at, DETOUR_PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0L);
        if (page == at)
            return (uint8_t *)page;
        if (page != -1)
            sys(munmap, page, DETOUR_PAGE);
    }
    return NULL;
}

static void write_far_jump(uint8_t *at, const void *target)
{
    static const uint8_t through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(mempcpy(at, through_next_word, sizeof(through_next_word)), &target, sizeof(target));
}

/*
 * Reads a function's first bytes from the file, since a tracer may have put a breakpoint in memory.
 */
static bool read_code(const uint8_t *function, uint8_t out[CODE_SIZE])
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    uintptr_t address = (uintptr_t)function - main_object()->l_addr;
    long len = 0;
    int fd = sys(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        size_t into = address - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && into < segments[i].p_filesz)
            len = sys(pread64, fd, out, CODE_SIZE, segments[i].p_offset + into);
    }
    sys(close, fd);
    return len == CODE_SIZE && !memcmp(out + 1, function + 1, CODE_SIZE - 1);
}

/*
 * A uprobe, such as the eBPF sensor's, can be put on the first instruction at any time, and then
 * resumes at the second. So the jump replaces the second instruction. The first has run by then,
 * and must be one whose effect can be undone.
 */
void *detour_install(void *function, void *replacement)
{
    static const uint8_t undo_push[] = {0x48, 0x83, 0xc4, 0x08}; /* add $8, %rsp */
    uint8_t code[CODE_SIZE];
    if (!read_code(function, code) || (!is_push(code) && !is_endbr(code)))
        return NULL;

    size_t first = movable_length(code), moved = first;
    for (size_t len; moved < first + NEAR_JUMP; moved += len) {
        len = movable_length(code + moved);
        if (!len)
            return NULL;
    }
    uint8_t *jump = (uint8_t *)function + first, *page = detour_page_near(function);
    if (!page)
        return NULL;

    uint8_t *original = page + sizeof(undo_push) + FAR_JUMP;
    write_far_jump(mempcpy(page, undo_push, is_push(code) ? sizeof(undo_push) : 0), replacement);
    write_far_jump(mempcpy(original, code, moved), (uint8_t *)function + moved);
    if (!protect(page, DETOUR_PAGE, PROT_READ | PROT_EXEC) ||
        !protect(jump, NEAR_JUMP, PROT_READ | PROT_WRITE | PROT_EXEC))
        return NULL;

    int32_t distance = page - (jump + NEAR_JUMP);
    jump[0] = 0xe9;
    memcpy(jump + 1, &distance, sizeof(distance));
    protect(jump, NEAR_JUMP, PROT_READ | PROT_EXEC);
    return original;
}

#else

uint8_t *detour_page_near(const uint8_t *function _unused_)
{
    return NULL;
}

void *detour_install(void *function _unused_, void *replacement _unused_)
{
    return NULL;
}

#endif
