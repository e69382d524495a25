#include "inspect/code.h"

#include <string.h>

#define STRING_MAX 512
/* The most references to one string that are followed. Each costs several reads of the file. */
#define LOADS_MAX 64
#define GUESS_REACH 1024
#define FRAMES_SIZE_MAX (8 << 20)

#define LEA 0x8d
#define LEA_SIZE 6 /* the opcode, the operand byte and the displacement; a prefix comes before */
#define OPERAND_MASK 0xc7
#define OPERAND_RIP 0x05

/* .eh_frame_hdr, with the encodings that every linker uses. Its table follows. */
struct unwind_header {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
};

static const struct unwind_header usual_header = {1, 0x1b, 0x03, 0x3b, 0, 0};

/* An entry of that table: a function's start and its entry in .eh_frame, relative to the header. */
struct frame_index_entry {
    int32_t start, frame;
};

/* The start of an entry in .eh_frame. */
struct frame_description {
    uint32_t length; /* of the rest */
    uint32_t common; /* 0 if the entry describes no function */
    int32_t start;   /* the function's address, relative to this field */
    uint32_t size;
};

/*
 * Finds the start of the C string around an offset. A searched text may be only the end of a path,
 * while code refers to the start of the whole path.
 */
static uint64_t start_of_string(const struct image *image, uint64_t offset)
{
    char before[STRING_MAX];
    size_t len = MIN(offset, sizeof(before));
    const char *nul =
        image_read(image, offset - len, before, len) ? memrchr(before, '\0', len) : NULL;
    return nul ? offset - (before + len - nul - 1) : offset;
}

static void find_strings_in(const struct image *image, const GElf_Phdr *segment,
                            struct mention *mentions, size_t count)
{
    struct window window;
    window_open(&window, image, segment->p_offset, segment->p_filesz);
    while (window_advance(&window, STRING_MAX)) {
        for (struct mention *mention = mentions; mention < mentions + count; mention++) {
            const char *found = mention->address
                                    ? NULL
                                    : memmem(window.bytes, window.len, mention->text, mention->len);
            if (!found)
                continue;
            uint64_t offset = window.start + window.at + (found - window.bytes);
            if (mention->text[0] == '/')
                offset = start_of_string(image, offset);
            mention->address = segment->p_vaddr + offset - segment->p_offset;
        }
    }
}

void code_find_strings(const struct image *image, struct mention *mentions, size_t count)
{
    /* Some linkers put the constants in the code's segment, and have no other for them. */
    GElf_Phdr segment;
    uint32_t flags = image_next_load(image, &(int){0}, 0, &segment) ? 0 : PF_X;
    for (int i = 0; image_next_load(image, &i, flags, &segment);)
        find_strings_in(image, &segment, mentions, count);
}

/*
 * Whether an entry of .eh_frame, itself loaded at `at`, covers address. If so, fills in function.
 */
static bool frame_covers(const struct image *image, const struct frame_description *frame,
                         uint64_t at, uint64_t address, struct function *function)
{
    uint64_t start = at + offsetof(struct frame_description, start) + frame->start;
    function->size = frame->size;
    return frame->common && address - start < frame->size &&
           image_code_offset(image, start, &function->offset);
}

/* Searches .eh_frame entry by entry, since GCC links static programs without the sorted table. */
static bool search_frames(const struct image *image, uint64_t address, struct function *function)
{
    GElf_Shdr section;
    if (!image_section(image, ".eh_frame", &section))
        return false;
    struct window window;
    window_open(&window, image, section.sh_offset, MIN(section.sh_size, FRAMES_SIZE_MAX));
    struct frame_description frame;
    for (uint64_t at = 0; window_read(&window, at, &frame, sizeof(frame)) && frame.length;
         at += sizeof(frame.length) + frame.length) {
        if (frame_covers(image, &frame, section.sh_addr + at, address, function))
            return true;
    }
    return false;
}

static bool search_table(const struct image *image, const GElf_Phdr *table, uint64_t address,
                         struct function *function)
{
    struct unwind_header header;
    if (!image_read(image, table->p_offset, &header, sizeof(header)) ||
        memcmp(&header, &usual_header, offsetof(struct unwind_header, frames)) != 0)
        return false;

    struct frame_index_entry entry, before = {0};
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!image_read(image, table->p_offset + sizeof(header) + middle * sizeof(entry), &entry,
                        sizeof(entry)))
            return false;
        if (table->p_vaddr + entry.start <= address) {
            before = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    struct frame_description frame;
    uint64_t offset;
    return before.frame && image_file_offset(image, table->p_vaddr + before.frame, &offset) &&
           image_read(image, offset, &frame, sizeof(frame)) &&
           frame_covers(image, &frame, table->p_vaddr + before.frame, address, function);
}

bool code_find_function(const struct image *image, uint64_t address, struct function *function)
{
    GElf_Phdr table;
    if (image_segment(image, PT_GNU_EH_FRAME, &table))
        return search_table(image, &table, address, function);
    return search_frames(image, address, function);
}

/*
 * Guesses a function's bounds from the nearest prologues. This is for Deno, which has no unwind
 * entries, but sets up a frame pointer in every function.
 */
static bool guess_function(const struct image *image, uint64_t address, struct function *function)
{
    static const char prologue[] = {0x55, 0x48, '\x89', '\xe5'}; /* push %rbp; mov %rsp, %rbp */
    char code[2 * GUESS_REACH];
    uint64_t offset;
    if (!image_code_offset(image, address, &offset) ||
        !image_read(image, offset - GUESS_REACH, code, sizeof(code)))
        return false;

    const char *next = memmem(code + GUESS_REACH, GUESS_REACH, prologue, sizeof(prologue));
    for (size_t back = sizeof(prologue); back <= GUESS_REACH; back++) {
        const char *start = code + GUESS_REACH - back;
        *function = (struct function){offset - back, (next ?: code + sizeof(code)) - start};
        if (memcmp(start, prologue, sizeof(prologue)) == 0)
            return true;
    }
    return false;
}

static void add_function(const struct image *image, struct mention *mention, uint64_t address)
{
    struct function function;
    if (mention->count == MENTIONS_MAX ||
        !(code_find_function(image, address, &function) ||
          (mention->may_guess && guess_function(image, address, &function))))
        return;
    if (!mention->count || mention->functions[mention->count - 1].offset != function.offset)
        mention->functions[mention->count++] = function;
}

struct mention_search {
    const struct image *image;
    struct window code;
    uint64_t address; /* of the window's first byte */
    size_t loads;
};

/*
 * Finds each `lea` that loads the string's address, and starts between from and to in the window.
 * The displacement of any such instruction has this third byte.
 */
static void find_loads_between(struct mention_search *search, struct mention *mention, size_t from,
                               size_t to, uint8_t third_byte)
{
    const uint8_t *bytes = (const uint8_t *)search->code.bytes;
    const uint8_t *at = bytes + from + LEA_SIZE - 2, *end = bytes + to + LEA_SIZE - 2;
    for (; search->loads < LOADS_MAX && (at = memchr(at, third_byte, end - at)); at++) {
        const uint8_t *lea = at + 2 - LEA_SIZE;
        if (lea[0] != LEA || (lea[1] & OPERAND_MASK) != OPERAND_RIP)
            continue;
        int32_t displacement;
        memcpy(&displacement, lea + 2, sizeof(displacement));
        uint64_t address = search->address + (lea - bytes);
        if (address + LEA_SIZE + displacement != mention->address)
            continue;
        search->loads++;
        add_function(search->image, mention, address);
    }
}

/*
 * Finds the instructions that load a string's address. The RIP-relative displacement to the string
 * falls by one with each byte of code, so its third byte stays the same for 64 KiB. Looking for
 * that byte with memchr() is much faster than decoding every instruction.
 */
static void find_loads(struct mention_search *search, struct mention *mention)
{
    for (size_t from = 0; from + LEA_SIZE <= search->code.len;) {
        uint32_t displacement = mention->address - (search->address + from + LEA_SIZE);
        size_t to = MIN(from + (displacement & 0xffff) + 1, search->code.len - LEA_SIZE + 1);
        find_loads_between(search, mention, from, to, displacement >> 16);
        from = to;
    }
}

void code_find_mentions(const struct image *image, struct mention *mentions, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= mentions[i].address != 0;
    if (!any || image->header.e_machine != EM_X86_64)
        return;

    struct mention_search search = {.image = image};
    GElf_Phdr segment;
    for (int index = 0; image_next_load(image, &index, PF_X, &segment);) {
        window_open(&search.code, image, segment.p_offset, segment.p_filesz);
        while (window_advance(&search.code, LEA_SIZE - 1)) {
            search.address = segment.p_vaddr + search.code.at;
            for (size_t i = 0; i < count; i++) {
                if (mentions[i].address)
                    find_loads(&search, &mentions[i]);
            }
        }
    }
}
