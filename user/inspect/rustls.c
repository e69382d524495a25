/*
 * rustls is hooked at its ciphers, because Rust functions have no stable form: they are inlined,
 * and their arguments move. AWS-LC's ciphers are C functions, and ring calls its ciphers through a
 * table of pointers, which fixes their signature.
 */
#include "inspect/rustls.h"

#include <string.h>

#define CIPHER_R_BUFFER_TOO_SMALL 103
#define CIPHER_R_INVALID_OPERATION 112
#define CIPHER_R_OUTPUT_ALIASES_INPUT 115
#define CIPHER_R_TOO_LARGE 117
#define MOV_EDX 0xba
#define PUSH_BYTE 0x6a
#define POP_RDX 0x5a
#define FUNCTION_SIZE_MAX 1024

/* A few versions of ring in one program, with three algorithms each. */
#define ALGORITHMS_MAX 16
#define RELOCATED_MAX (16 << 20)

#if defined(__aarch64__)
#define RELATIVE R_AARCH64_RELATIVE
#else
#define RELATIVE R_X86_64_RELATIVE
#endif

/* ring::aead::Algorithm, in versions 0.16 and 0.17. */
struct algorithm {
    uint64_t init, seal, open;
    uint64_t key_len;
    uint64_t last[2]; /* the id; version 0.16 has the longest input before it */
};

enum algorithm_id {
    AES_128_GCM,
    AES_256_GCM,
    CHACHA20_POLY1305,
};

/* The reason is ERR_put_error()'s third argument. Code built for size pushes and pops it. */
static bool reports(const char *code, size_t len, uint8_t reason)
{
    const uint8_t passes[] = {MOV_EDX, reason, 0, 0, 0};
    const uint8_t passes_briefly[] = {PUSH_BYTE, reason, POP_RDX};
    return memmem(code, len, passes, sizeof(passes)) ||
           memmem(code, len, passes_briefly, sizeof(passes_briefly));
}

void rustls_add_aws_lc(const struct image *image, const struct mention *file,
                       struct hook_sites *sites)
{
    for (const struct function *one = file->functions; one < file->functions + file->count; one++) {
        char code[FUNCTION_SIZE_MAX];
        size_t len = MIN(one->size, sizeof(code));
        if (!image_read(image, one->offset, code, len) ||
            !reports(code, len, CIPHER_R_OUTPUT_ALIASES_INPUT))
            continue;
        if (reports(code, len, CIPHER_R_BUFFER_TOO_SMALL) && reports(code, len, CIPHER_R_TOO_LARGE))
            hook_sites_add(sites, PROBE_SEAL, one->offset);
        else if (reports(code, len, CIPHER_R_INVALID_OPERATION))
            hook_sites_add(sites, PROBE_SEAL_SCATTER, one->offset);
    }
}

/*
 * Applies the relative relocations in .rela.dyn to a copy of the data at this address. A file with
 * packed relocations, or at a fixed address, has its pointers in place already.
 */
static void relocate(const struct image *image, uint64_t address, uint64_t *words, size_t count)
{
    GElf_Shdr table;
    if (!image_section(image, ".rela.dyn", &table))
        return;
    struct window window;
    window_open(&window, image, table.sh_offset, table.sh_size);
    Elf64_Rela entry;
    for (uint64_t at = 0; window_read(&window, at, &entry, sizeof(entry)); at += sizeof(entry)) {
        uint64_t index = (entry.r_offset - address) / sizeof(*words);
        if (ELF64_R_TYPE(entry.r_info) == RELATIVE && index < count)
            words[index] = entry.r_addend;
    }
}

static bool has_key_and_id(const struct algorithm *algorithm)
{
    /*
     * In ring 0.16, last[0] is the longest input and last[1] is the id. That length is recognised
     * by being a little under 2^32 blocks, of 16 or 64 bytes.
     */
    uint64_t gigablocks = algorithm->last[0] >> 32;
    uint8_t id = algorithm->last[gigablocks == 15 || gigablocks == 63];
    if (algorithm->key_len == 16)
        return id == AES_128_GCM;
    return algorithm->key_len == 32 && (id == AES_256_GCM || id == CHACHA20_POLY1305);
}

static bool is_inside_function(const struct image *image, uint64_t address, uint64_t offset)
{
    struct function function;
    return code_find_function(image, address, &function) && offset != function.offset;
}

static bool points_to_code(const struct image *image, const struct algorithm *algorithm)
{
    uint64_t offset;
    return image_code_offset(image, algorithm->init, &offset) &&
           image_code_offset(image, algorithm->seal, &offset) &&
           image_code_offset(image, algorithm->open, &offset);
}

/*
 * Searches the constants for ring's struct algorithm, and hooks each seal function. A false match
 * does no harm, because the probe checks the arguments of each call.
 */
void rustls_add_ring(const struct image *image, struct hook_sites *sites)
{
    GElf_Shdr data;
    if (!image_section(image, ".data.rel.ro", &data))
        return;
    size_t count = MIN(data.sh_size, RELOCATED_MAX) / sizeof(uint64_t);
    size_t span = sizeof(struct algorithm) / sizeof(uint64_t);
    _cleanup_free_ uint64_t *words = xalloc((count + span) * sizeof(*words));
    if (!image_read(image, data.sh_offset, words, count * sizeof(*words)))
        return;
    relocate(image, data.sh_addr, words, count);

    for (size_t i = 0, found = 0; i < count && found < ALGORITHMS_MAX; i++) {
        struct algorithm algorithm;
        uint64_t offset;
        memcpy(&algorithm, words + i, sizeof(algorithm));
        if (!has_key_and_id(&algorithm) || !points_to_code(image, &algorithm))
            continue;
        found++;
        if (image_code_offset(image, algorithm.seal, &offset) &&
            !is_inside_function(image, algorithm.seal, offset))
            hook_sites_add(sites, PROBE_SEAL_RING, offset);
    }
}
