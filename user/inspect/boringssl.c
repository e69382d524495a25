/*
 * SSL_write() is recognised by the error codes that it reports. Those numbers are part of
 * BoringSSL's interface, so they stay the same from build to build, while the instructions change.
 */
#include "inspect/boringssl.h"

#include <string.h>

#define SSL_R_BAD_LENGTH 111
#define SSL_R_SSL_HANDSHAKE_FAILURE 215
#define SSL_R_UNINITIALIZED 226

#define MOV_EDX 0xba
#define MOV_ESI 0xbe
#define ARGUMENTS_SIZE 16
#define FUNCTION_ALIGNMENT 16
#define FUNCTION_SIZE_MAX 512
#define CANDIDATES_MAX 64

static const uint8_t names_library[] = {0xbf, 16, 0, 0, 0}; /* mov $ERR_LIB_SSL, %edi */
static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5}; /* push %rbp; mov %rsp, %rbp */

/*
 * Whether the code passes this reason to ERR_put_error(). The reason is the third argument, or the
 * second if the optimiser dropped an unused one.
 */
static bool passes_reason(const char *code, size_t len, uint8_t reason)
{
    const uint8_t third[] = {MOV_EDX, reason, 0, 0, 0}, second[] = {MOV_ESI, reason, 0, 0, 0};
    return memmem(code, len, third, sizeof(third)) || memmem(code, len, second, sizeof(second));
}

/*
 * Moves *at back to the start of the function around it. Returns whether that function also reports
 * SSL_write()'s two other errors.
 */
static bool is_in_write(const struct image *image, uint64_t *at)
{
    char code[2 * FUNCTION_SIZE_MAX];
    struct window window;
    uint64_t from = *at - *at % FUNCTION_ALIGNMENT - FUNCTION_SIZE_MAX;
    window_open(&window, image, from, sizeof(code));
    if (!window_read(&window, 0, code, sizeof(code)))
        return false;

    for (int start = FUNCTION_SIZE_MAX; start >= 0; start -= FUNCTION_ALIGNMENT) {
        if (memcmp(code + start, prologue, sizeof(prologue)) != 0)
            continue;
        *at = from + start;
        return passes_reason(code + start, FUNCTION_SIZE_MAX, SSL_R_UNINITIALIZED) &&
               passes_reason(code + start, FUNCTION_SIZE_MAX, SSL_R_SSL_HANDSHAKE_FAILURE);
    }
    return false;
}

static bool find_in_segment(const struct image *image, const GElf_Phdr *code, uint64_t *offset)
{
    struct window window;
    window_open(&window, image, code->p_offset, code->p_filesz);
    size_t candidates = 0;
    for (uint64_t at = 0; window_find(&window, &at, names_library, sizeof(names_library)); at++) {
        char arguments[ARGUMENTS_SIZE];
        if (!window_read(&window, at, arguments, sizeof(arguments)) ||
            !passes_reason(arguments, sizeof(arguments), SSL_R_BAD_LENGTH))
            continue;
        *offset = code->p_offset + at;
        if (is_in_write(image, offset))
            return true;
        if (++candidates == CANDIDATES_MAX)
            break;
    }
    return false;
}

bool boringssl_find_write(const struct image *image, uint64_t *offset)
{
    GElf_Phdr code;
    for (int i = 0;
         image->header.e_machine == EM_X86_64 && image_next_load(image, &i, PF_X, &code);) {
        if (find_in_segment(image, &code, offset))
            return true;
    }
    return false;
}
