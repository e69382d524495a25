#include "preload/library/sites.h"

#include <string.h>
#include <sys/syscall.h>

#include "preload/core/libc.h"
#include "preload/library/unwind.h"
#include "preload/library/x86.h"

#define NUMBER_MAX 1024

/* execve() counts too, since the new program may not get the library. */
static bool lets_bytes_out(uint64_t number)
{
    static const uint16_t calls[] = {
        SYS_write,    SYS_writev,   SYS_pwrite64,        SYS_pwritev,
        SYS_pwritev2, SYS_socket,   SYS_connect,         SYS_sendto,
        SYS_sendmsg,  SYS_sendmmsg, SYS_sendfile,        SYS_splice,
        SYS_tee,      SYS_vmsplice, SYS_copy_file_range, SYS_process_vm_writev,
        SYS_execve,   SYS_execveat, SYS_io_submit,       SYS_io_uring_setup,
    };
    for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
        if (number == calls[i])
            return true;
    }
    return false;
}

#ifdef __x86_64__

#define RAX 0
#define RDI 7
#define REGISTERS 16
/* Decoding that starts at a wrong byte finds its way back within a few instructions. */
#define RUN_UP 128
#define WRAPPER_MAX 64

/* What was last put in a register. The code is read from top to bottom, and jumps are ignored. */
struct traced_value {
    enum {
        UNSET,
        CONSTANT,
        VARIABLE
    } kind;
    uint64_t number;
    struct move move; /* the instruction that loaded the number, if a jump fits in its place */
};

struct tracer {
    struct traced_value registers[REGISTERS + 1]; /* the last stands for memory */
    struct traced_value pushed;
    const uint8_t *loaded[REGISTERS + 1]; /* where a move last put something there */
};

/*
 * A compiler may load a call's number into a register once, far ahead of the loop that uses it. So
 * a register keeps its constant until it gets another. Only %eax can go back to being variable.
 */
static void put(struct tracer *tracer, unsigned target, struct traced_value value)
{
    if (target == RAX || (target != X86_MEMORY && value.kind == CONSTANT))
        tracer->registers[target] = value;
}

static struct traced_value constant(uint64_t number)
{
    return (struct traced_value){number < NUMBER_MAX ? CONSTANT : UNSET, number, {0}};
}

static struct traced_value moved_constant(const struct x86_instruction *move, const uint8_t *at)
{
    struct traced_value value = constant(move->immediate);
    if (move->len >= JUMP_SIZE)
        value.move = (struct move){(uint8_t *)at, move->len};
    return value;
}

static struct traced_value copy_of(const struct tracer *tracer, unsigned source)
{
    const struct traced_value *value = &tracer->registers[source];
    return value->kind == CONSTANT ? *value : (struct traced_value){.kind = VARIABLE};
}

static bool loads_variable(unsigned opcode)
{
    bool conditional_move = (opcode & ~0xfU) == (X86_TWO_BYTES | 0x40);
    bool widens = opcode == 0x63 || (opcode & ~9U) == (X86_TWO_BYTES | 0xb6);
    return conditional_move || widens || opcode == 0x8d /* lea */;
}

static void follow(struct tracer *tracer, const struct x86_instruction *next, const uint8_t *at)
{
    unsigned opcode = next->opcode;
    if (opcode == 0x89 || opcode == 0x8b || opcode == 0x63)
        tracer->loaded[opcode == 0x89 ? next->rm : next->reg] = at;
    if ((opcode & ~7U) == 0xb8) { /* mov $number, reg */
        put(tracer, next->reg, moved_constant(next, at));
    } else if (opcode == 0xc7) { /* mov $number, rm */
        put(tracer, next->rm, moved_constant(next, at));
    } else if (opcode == 0x89) { /* mov reg, rm */
        put(tracer, next->rm, copy_of(tracer, next->reg));
    } else if (opcode == 0x8b) { /* mov rm, reg */
        put(tracer, next->reg, copy_of(tracer, next->rm));
    } else if ((opcode == 0x31 || opcode == 0x33) && next->reg == next->rm) { /* xor */
        put(tracer, next->reg, constant(0));
    } else if (opcode == 0xb0 && next->reg == RAX) { /* mov $number, %al */
        put(tracer, RAX, constant(next->immediate));
    } else if (opcode == 0x6a || opcode == 0x68) { /* push $number */
        tracer->pushed = constant(next->immediate);
    } else if ((opcode & ~7U) == 0x58) { /* pop */
        put(tracer, next->reg, tracer->pushed);
        tracer->pushed = (struct traced_value){.kind = VARIABLE};
    } else if (loads_variable(opcode)) {
        put(tracer, next->reg, (struct traced_value){.kind = VARIABLE});
    } else if (opcode == 0xe8) { /* call */
        put(tracer, RAX, (struct traced_value){.kind = VARIABLE});
    }
}

static void add_move(struct sites *sites, struct move move)
{
    for (size_t i = 0; i < sites->count; i++) {
        if (sites->moves[i].at == move.at)
            return;
    }
    sites->moves[sites->count++] = move;
}

/* A function like syscall() moves the number and the first argument into place just before. */
static bool looks_like_wrapper(const struct tracer *tracer, const uint8_t *at)
{
    return tracer->registers[RAX].kind == VARIABLE && tracer->loaded[RAX] &&
           at - tracer->loaded[RAX] < WRAPPER_MAX && tracer->loaded[RDI] &&
           at - tracer->loaded[RDI] < WRAPPER_MAX;
}

/*
 * Outside a known function, the bytes may be data. They are never patched, and count as a call only
 * if the code before them looks like one.
 */
static void add_site(struct sites *sites, const struct tracer *tracer, const uint8_t *at,
                     bool in_function)
{
    const struct traced_value *number = &tracer->registers[RAX];
    if (number->kind != CONSTANT) {
        sites->untraced |= in_function || looks_like_wrapper(tracer, at);
    } else if (lets_bytes_out(number->number)) {
        if (in_function && number->move.at && sites->count < SITES_MAX)
            add_move(sites, number->move);
        else
            sites->untraced = true;
    }
}

static void trace(struct sites *sites, struct range code, bool in_function)
{
    struct tracer tracer = {.pushed.kind = VARIABLE};
    struct x86_instruction next;
    for (const uint8_t *at = code.start; at < code.end; at += next.len) {
        if (!x86_decode(&next, at, code.end)) {
            tracer = (struct tracer){.pushed.kind = VARIABLE};
            in_function = false;
            next.len = 1;
        } else if (next.opcode == (X86_TWO_BYTES | 0x05) &&
                   (in_function || at + next.len == code.end)) {
            add_site(sites, &tracer, at, in_function);
        } else if (next.opcode == 0xcd && next.immediate == 0x80) {
            sites->untraced |= in_function; /* its numbers are those of i386 */
        } else {
            follow(&tracer, &next, at);
        }
    }
}

/* The next two bytes that read `syscall` or `int $0x80`. Most lie inside other instructions. */
static const uint8_t *next_candidate(const uint8_t *at, const uint8_t *end)
{
    typedef uint8_t block __attribute__((vector_size(16), aligned(1), may_alias));
    typedef char signs __attribute__((vector_size(16)));
    for (; end - at > (ptrdiff_t)sizeof(block); at += sizeof(block)) {
        block first = *(const block *)at, second = *(const block *)(at + 1);
        int hits = __builtin_ia32_pmovmskb128(
            (signs)(((first == 0x0f) & (second == 0x05)) | ((first == 0xcd) & (second == 0x80))));
        if (hits)
            return at + __builtin_ctz(hits);
    }
    return memmem(at, end - at, "\x0f\x05", 2);
}

static void search(struct sites *sites, const struct dl_phdr_info *object, struct range segment)
{
    const struct unwind_table *table = unwind_table_of(object);
    segment = unwind_without_constants(segment, table);
    const uint8_t *at = segment.start;
    while (!sites->untraced && (at = next_candidate(at, segment.end))) {
        struct range code;
        bool in_function = unwind_find_function(object, table, at, &code) &&
                           code.start >= segment.start && code.end <= segment.end;
        if (!in_function)
            code = (struct range){at - MIN(at - segment.start, RUN_UP), at + 2};
        trace(sites, code, in_function);
        at = code.end;
    }
}

#else

#define SVC 0xd4000001
#define NUMBER_REGISTER 8
#define REGISTER_MASK 0x1f
/* Both masks ignore the bit that selects a 32-bit or a 64-bit register. */
#define IS_MOVE_NUMBER(word) (((word)&0x7fe00000) == 0x52800000)
#define IS_MOVE_REGISTER(word) (((word)&0x7fe0ffe0) == 0x2a0003e0)
#define RET 0xd65f03c0
#define RUN_UP 64

/* On arm64. Follows the number back from x8, through moves between registers. */
static void trace(struct sites *sites, const uint32_t *start, const uint32_t *call)
{
    uint32_t wanted = NUMBER_REGISTER;
    for (const uint32_t *at = call; at-- > call - MIN(call - start, RUN_UP) && *at != RET;) {
        if ((*at & REGISTER_MASK) != wanted)
            continue;
        if (IS_MOVE_NUMBER(*at)) {
            sites->untraced |= lets_bytes_out(*at >> 5 & 0xffff);
            return;
        }
        if (IS_MOVE_REGISTER(*at))
            wanted = *at >> 16 & REGISTER_MASK;
    }
    sites->untraced = true;
}

static void search(struct sites *sites, const struct dl_phdr_info *object _unused_,
                   struct range segment)
{
    const uint32_t *start = (const void *)segment.start, *end = (const void *)segment.end;
    for (const uint32_t *at = start; at + 1 <= end; at++) {
        if (*at == SVC)
            trace(sites, start, at);
    }
}

#endif

void sites_find(struct sites *sites, const struct dl_phdr_info *object)
{
    *sites = (struct sites){0};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uint8_t *start = (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (segment->p_flags & PF_R)
            search(sites, object, (struct range){start, start + segment->p_filesz});
        else
            sites->untraced = true;
    }
}
