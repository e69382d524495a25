#include "inspect/binary.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "inspect/boringssl.h"
#include "inspect/golang.h"
#include "inspect/rustls.h"
#include "inspect/symbols.h"

/*
 * Every write in OpenSSL passes through this internal function, even one through its BIO. Since
 * OpenSSL 3.0 the function's errors contain its name, which finds it in a stripped file.
 */
#define OPENSSL_WRITER "ssl_write_internal"
/*
 * A file that is larger than this and exports its TLS functions is hooked by those symbols alone.
 * Searching its code for OPENSSL_WRITER would be slow.
 */
#define LIBRARY_SIZE_MAX (32 << 20)

enum known_function {
    GETENV,
    SSL_WRITE,
    SSL_WRITE_EX,
    SSL_WRITE_EX2,
    SSL_FREE,
    GNUTLS_SEND,
    GNUTLS_SEND2,
    GNUTLS_DEINIT,
    WOLFSSL_WRITE,
    WOLFSSL_FREE,
    MBEDTLS_WRITE,
    MBEDTLS_FREE,
    /*
     * The functions from here on are not hooked. Their presence identifies a fork of OpenSSL, or
     * another stack.
     */
    BORINGSSL_SIGN,
    LIBRESSL_SIGN,
    NSS_SIGN,
    JAVA_SIGN,
    NODE_API_SIGN,
    FUNCTIONS,
};

static const struct {
    const char *name;
    enum probe_type type;
    enum tls_stack stack;
} functions[FUNCTIONS] = {
    [GETENV] = {"getenv", PROBE_GETENV},
    [SSL_WRITE] = {"SSL_write", PROBE_WRITE_INT, STACK_OPENSSL},
    [SSL_WRITE_EX] = {"SSL_write_ex", PROBE_WRITE, STACK_OPENSSL},
    [SSL_WRITE_EX2] = {"SSL_write_ex2", PROBE_WRITE, STACK_OPENSSL},
    [SSL_FREE] = {"SSL_free", PROBE_FREE},
    [GNUTLS_SEND] = {"gnutls_record_send", PROBE_WRITE, STACK_GNUTLS},
    [GNUTLS_SEND2] = {"gnutls_record_send2", PROBE_WRITE, STACK_GNUTLS},
    [GNUTLS_DEINIT] = {"gnutls_deinit", PROBE_FREE},
    [WOLFSSL_WRITE] = {"wolfSSL_write", PROBE_WRITE_INT, STACK_WOLFSSL},
    [WOLFSSL_FREE] = {"wolfSSL_free", PROBE_FREE},
    [MBEDTLS_WRITE] = {"mbedtls_ssl_write", PROBE_WRITE, STACK_MBEDTLS},
    [MBEDTLS_FREE] = {"mbedtls_ssl_free", PROBE_FREE},
    [BORINGSSL_SIGN] = {"SSL_in_early_data"},
    [LIBRESSL_SIGN] = {"SSL_CTX_use_certificate_chain_mem"},
    [NSS_SIGN] = {"SSL_ImportFD"},
    [JAVA_SIGN] = {"JLI_Launch"},
    [NODE_API_SIGN] = {"napi_get_version"},
};

/* The order matters: add_unnamed() searches for runs of adjacent entries in one pass. */
enum known_string {
    RUSTLS_STRING,
    OPENSSL_STRING,
    AWS_LC_STRING,
    RING_STRING,
    CLIENT_STRING,
    STRINGS,
};

void hook_sites_add(struct hook_sites *sites, enum probe_type type, uint64_t offset)
{
    array_each(known, sites) {
        if (known->offset == offset)
            return;
    }
    *array_push(sites) = (struct hook_site){type, offset};
}

/* Whether a function only calls another hooked one. Hooking both would report each write twice. */
static bool is_wrapper(const struct symbol *symbols, enum known_function function)
{
    if (function == GNUTLS_SEND)
        return symbols[GNUTLS_SEND2].address;
    if (function != SSL_WRITE_EX)
        return false;
    /*
     * OpenSSL's SSL_write_ex() calls SSL_write_ex2(). If it is no smaller than that function, the
     * compiler has inlined the call, and it needs its own hook.
     */
    return symbols[BORINGSSL_SIGN].address || symbols[LIBRESSL_SIGN].address ||
           symbols[SSL_WRITE_EX].size < symbols[SSL_WRITE_EX2].size;
}

static bool is_write(enum known_function function)
{
    return functions[function].type == PROBE_WRITE || functions[function].type == PROBE_WRITE_INT;
}

/* The set of stacks that have a write function among the symbols. */
static unsigned named_stacks(const struct symbol *symbols)
{
    unsigned stacks = 0;
    for (enum known_function i = 0; i < BORINGSSL_SIGN; i++)
        stacks |= symbols[i].address && is_write(i) ? 1U << functions[i].stack : 0;
    return stacks;
}

/*
 * Hooks functions by symbol. It skips the writes of stacks in `skipped`, which are hooked already.
 */
static void add_symbols(const struct image *image, const struct symbol *symbols, unsigned skipped,
                        struct hook_sites *sites)
{
    for (enum known_function i = 0; i < BORINGSSL_SIGN; i++) {
        unsigned stack = is_write(i) ? 1U << functions[i].stack : 0;
        uint64_t offset;
        if (!symbols[i].address || stack & skipped || is_wrapper(symbols, i) ||
            !image_code_offset(image, symbols[i].address, &offset))
            continue;
        hook_sites_add(sites, functions[i].type, offset);
        sites->hooked |= stack;
    }
}

static bool exports(const struct image *image, const char *function)
{
    struct symbol symbol = {.name = function};
    symbols_find(image, ".dynsym", &symbol, 1);
    return symbol.address;
}

static void add_rustls(const struct image *image, const struct mention *strings,
                       struct hook_sites *sites)
{
    size_t before = sites->count;
    rustls_add_aws_lc(image, &strings[AWS_LC_STRING], sites);
    bool missed = strings[AWS_LC_STRING].address && sites->count == before;
    if (strings[RING_STRING].address)
        rustls_add_ring(image, sites);
    /*
     * "rustls" may be a mere mention. The path of its handshake's source shows that it is built in.
     */
    sites->present |= strings[CLIENT_STRING].address ? 1 << STACK_RUSTLS : 0;
    sites->hooked |= sites->count > before && !missed ? 1 << STACK_RUSTLS : 0;
}

/*
 * Hooks the functions that mention OPENSSL_WRITER. If there are several, the compiler has inlined
 * it into its callers. One of those is SSL_write(), whose length is an int.
 */
static void add_openssl(const struct mention *writer, struct hook_sites *sites)
{
    for (size_t i = 0; i < writer->count; i++)
        hook_sites_add(sites, writer->count > 1 ? PROBE_WRITE_INT : PROBE_WRITE,
                       writer->functions[i].offset);
    sites->present |= writer->address ? 1 << STACK_OPENSSL : 0;
    sites->hooked |= writer->count ? 1 << STACK_OPENSSL : 0;
}

#define MENTION(literal, with_nul)                              \
    {                                                           \
        .text = (literal), .len = sizeof(literal) - !(with_nul) \
    }

/* Finds OpenSSL and rustls without symbols, by the strings that their code refers to. */
static void add_unnamed(const struct image *image, struct hook_sites *sites)
{
    struct mention strings[STRINGS] = {
        [OPENSSL_STRING] = MENTION(OPENSSL_WRITER, true),
        [AWS_LC_STRING] = MENTION(AWS_LC_AEAD_FILE, true),
        [RING_STRING] = MENTION(RING_AEAD_FILE, false),
        [CLIENT_STRING] = MENTION("/src/client/hs.rs", false),
        [RUSTLS_STRING] = MENTION("rustls", false),
    };
    code_find_strings(image, strings + RUSTLS_STRING, 2);
    /*
     * Ciphers are hooked only for rustls. AWS-LC's and BoringSSL's own TLS uses the same ciphers,
     * but is hooked at SSL_write().
     */
    if (strings[RUSTLS_STRING].address)
        code_find_strings(image, strings + AWS_LC_STRING, 3);
    strings[AWS_LC_STRING].may_guess = true;
    code_find_mentions(image, strings + OPENSSL_STRING, 2);

    add_openssl(&strings[OPENSSL_STRING], sites);
    if (strings[RUSTLS_STRING].address)
        add_rustls(image, strings, sites);
}

/*
 * Finds SSL_write() in Bun, which is stripped. The search is slow, so it is made only in JavaScript
 * runtimes. Those always export Node's API for add-ons.
 */
static bool add_bun(const struct image *image, const struct symbol *symbols,
                    struct hook_sites *sites)
{
    uint64_t offset;
    if (!symbols[NODE_API_SIGN].address || named_stacks(symbols) ||
        !boringssl_find_write(image, &offset))
        return false;
    hook_sites_add(sites, PROBE_WRITE_INT, offset);
    sites->hooked |= 1 << STACK_OPENSSL;
    return true;
}

static void add_go(const struct image *image, struct hook_sites *sites)
{
    uint64_t offset;
    if (!golang_built(image) || !golang_find(image, "crypto/tls.(*Conn).Write", &offset))
        return;
    hook_sites_add(sites, PROBE_WRITE_GO, offset);
    sites->hooked |= 1 << STACK_GO;
}

static bool is_large(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_size > LIBRARY_SIZE_MAX;
}

int binary_find_hooks(int fd, struct hook_sites *sites)
{
    _cleanup_(image_close) struct image image;
    int err = image_open(&image, fd);
    if (err)
        return err;
    if (!image_is_native(&image))
        return 0;

    struct symbol symbols[FUNCTIONS];
    for (enum known_function i = 0; i < FUNCTIONS; i++)
        symbols[i] = (struct symbol){.name = functions[i].name};
    symbols_find(&image, ".dynsym", symbols, FUNCTIONS);
    sites->exported = named_stacks(symbols);
    if (!sites->exported)
        symbols_find(&image, ".symtab", symbols, FUNCTIONS);

    if (!(sites->exported && is_large(fd)) && !add_bun(&image, symbols, sites))
        add_unnamed(&image, sites);
    add_symbols(&image, symbols, sites->hooked, sites);
    add_go(&image, sites);

    sites->present |= sites->hooked | (symbols[NSS_SIGN].address ? 1 << STACK_NSS : 0) |
                      (symbols[JAVA_SIGN].address ? 1 << STACK_JAVA : 0);
    return 0;
}

/* The loader ignores LD_PRELOAD for a program that gains an identity or capabilities. */
bool binary_gains_privilege(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static bool names_glibc(const struct image *image, const GElf_Phdr *interpreter)
{
    char path[PATH_MAX] = "";
    size_t len = MIN(interpreter->p_filesz, sizeof(path) - 1);
    return pread(image->fd, path, len, (off_t)interpreter->p_offset) > 0 &&
           text_starts_with(path_basename(path), "ld-linux");
}

const char *binary_obstacle(int fd, bool gains_privilege)
{
    _cleanup_(image_close) struct image image;
    int err = image_open(&image, fd);
    if (err == -ENOEXEC)
        return NULL;
    if (err || !image_is_native(&image))
        return "other libc";
    if (golang_built(&image))
        return "Go";

    /* glibc's loader, which can be run as a program, names no interpreter either. */
    GElf_Phdr interpreter;
    if (!image_segment(&image, PT_INTERP, &interpreter))
        return exports(&image, "_dl_allocate_tls") ? NULL : "static";
    if (!names_glibc(&image, &interpreter))
        return "other libc";
    return gains_privilege ? "set-uid" : NULL;
}

const char *binary_preload_obstacle(int fd)
{
    return binary_obstacle(fd, binary_gains_privilege(fd));
}
