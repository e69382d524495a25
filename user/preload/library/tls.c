/*
 * Reports the plaintext that programs hand to OpenSSL and GnuTLS, however the library was loaded.
 */
#include <dlfcn.h>

#include "preload/library/detour.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

enum tls_function {
    SSL_WRITE,
    SSL_WRITE_EX,
    SSL_WRITE_EX2,
    SSL_WRITE_EARLY_DATA,
    GNUTLS_SEND,
    GNUTLS_SEND2,
    TLS_WRITES,
    BIO_NEW = TLS_WRITES,
    TLS_FUNCTIONS,
};

static const char *const names[TLS_FUNCTIONS] = {
    [SSL_WRITE] = "SSL_write",
    [SSL_WRITE_EX] = "SSL_write_ex",
    [SSL_WRITE_EX2] = "SSL_write_ex2",
    [SSL_WRITE_EARLY_DATA] = "SSL_write_early_data",
    [GNUTLS_SEND] = "gnutls_record_send",
    [GNUTLS_SEND2] = "gnutls_record_send2",
    [BIO_NEW] = "BIO_new",
};

/* All of them take at most five arguments, each an integer or a pointer. */
typedef long tls_call(void *session, const void *bytes, size_t len, uintptr_t d, uintptr_t e);

static tls_call *handed_out[TLS_FUNCTIONS]; /* real functions for which dlsym() gave wrappers */
static tls_call *built_in[TLS_FUNCTIONS];   /* real functions in the executable, behind detours */

static bool is_ours(enum tls_function function, const void *address);

static void *libc_dlsym(void *handle, const char *name)
{
    return CACHED_NEXT(__typeof__(&dlsym), "dlsym")(handle, name);
}

/* A process can hold several versions of a library. The caller means the one that it links to. */
static tls_call *linked_to(const void *caller, enum tls_function function)
{
    Dl_info object;
    void *handle =
        dladdr(caller, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? libc_dlsym(handle, names[function]) : NULL;
    if (handle)
        dlclose(handle);
    dlerror();
    return is_ours(function, found) ? NULL : found;
}

static tls_call *find_real(enum tls_function function, const void *caller)
{
    PER_THREAD struct {
        const void *caller;
        tls_call *real;
    } last[TLS_FUNCTIONS];

    if (last[function].caller != caller) {
        KEEP_ERRNO;
        last[function].real = linked_to(caller, function);
        last[function].caller = caller;
    }
    return last[function].real ?: handed_out[function] ?: (tls_call *)symbol_next(names[function]);
}

static ssize_t bytes_taken(enum tls_function function, long result, uintptr_t d, uintptr_t e)
{
    if (function == GNUTLS_SEND || function == GNUTLS_SEND2)
        return result;
    if (function == SSL_WRITE)
        return (int)result;
    const size_t *written = (const size_t *)(function == SSL_WRITE_EX2 ? e : d);
    return (int)result > 0 && written ? (ssize_t)*written : 0;
}

PER_THREAD bool inside; /* one of these functions may call another */

static long write_plaintext(enum tls_function function, tls_call *real, void *session,
                            const void *bytes, size_t len, uintptr_t d, uintptr_t e)
{
    if (!real)
        return function == SSL_WRITE || function >= GNUTLS_SEND ? -1 : 0;
    if (inside || !bytes)
        return real(session, bytes, len, d, e);

    struct writing writing;
    struct iovec plaintext = {(void *)bytes,
                              function == SSL_WRITE ? (size_t)MAX((int)len, 0) : len};
    write_begin_plaintext(&writing, session, &plaintext);
    inside = true;
    long result = real(session, bytes, len, d, e);
    inside = false;
    write_end(&writing, bytes_taken(function, result, d, e));
    return result;
}

#define WRAP_TLS(name, function)                                                             \
    WRAP(long, name, void *session, const void *bytes, size_t len, uintptr_t d, uintptr_t e) \
    {                                                                                        \
        tls_call *real = find_real(function, __builtin_return_address(0));                   \
        return write_plaintext(function, real, session, bytes, len, d, e);                   \
    }                                                                                        \
    static long detour_##name(void *session, const void *bytes, size_t len, uintptr_t d,     \
                              uintptr_t e)                                                   \
    {                                                                                        \
        return write_plaintext(function, built_in[function], session, bytes, len, d, e);     \
    }

WRAP_TLS(SSL_write, SSL_WRITE)
WRAP_TLS(SSL_write_ex, SSL_WRITE_EX)
WRAP_TLS(SSL_write_ex2, SSL_WRITE_EX2)
WRAP_TLS(SSL_write_early_data, SSL_WRITE_EARLY_DATA)
WRAP_TLS(gnutls_record_send, GNUTLS_SEND)
WRAP_TLS(gnutls_record_send2, GNUTLS_SEND2)

#define BIO_TYPE_SSL 0x207
#define BIO_C_GET_SSL 110

/* OpenSSL's BIO_METHOD, since version 1.1.1. Later ones have added to its end. */
struct bio_method {
    int type;
    const char *name;
    int (*write)(void *bio, const char *bytes, size_t len, size_t *written);
    void *other_transfers[5];
    long (*control)(void *bio, int command, long number, void *pointer);
    void *rest[7];
};

static const struct bio_method *real_method;

static int write_to_bio(void *bio, const char *bytes, size_t len, size_t *written)
{
    void *session = NULL;
    real_method->control(bio, BIO_C_GET_SSL, 0, (void *)&session);
    if (inside || !session)
        return real_method->write(bio, bytes, len, written);

    struct writing writing;
    write_begin_plaintext(&writing, session, &(struct iovec){(void *)bytes, len});
    inside = true;
    int result = real_method->write(bio, bytes, len, written);
    inside = false;
    write_end(&writing, result > 0 ? (ssize_t)*written : 0);
    return result;
}

/*
 * OpenSSL's BIO for TLS writes through a function that is not exported. So such a BIO gets a copy
 * of its method table, with write_to_bio() in it. BoringSSL and LibreSSL have other tables, and
 * their BIOs call SSL_write(). Only OpenSSL has BIO_meth_set_write_ex(), which tells them apart.
 */
static const struct bio_method *watched_method(const struct bio_method *method, const void *library)
{
    static struct bio_method copy;
    static bool ready;
    Dl_info info;
    struct link_map *object;
    if (!method || method->type != BIO_TYPE_SSL || !watching() ||
        !dladdr1(library, &info, (void **)&object, RTLD_DL_LINKMAP) ||
        !symbol_in(object, "BIO_meth_set_write_ex"))
        return method;

    const struct bio_method *first = NULL;
    if (!__atomic_compare_exchange_n(&real_method, &first, method, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return first == method && __atomic_load_n(&ready, __ATOMIC_ACQUIRE) ? &copy : method;
    copy = *method;
    copy.write = write_to_bio;
    __atomic_store_n(&ready, true, __ATOMIC_RELEASE);
    return &copy;
}

WRAP(long, BIO_new, void *method, const void *b, size_t c, uintptr_t d, uintptr_t e)
{
    tls_call *real = find_real(BIO_NEW, __builtin_return_address(0));
    return real ? real((void *)watched_method(method, real), b, c, d, e) : 0;
}

static const struct {
    tls_call *wrapper, *detour;
} ours[TLS_FUNCTIONS] = {
    [SSL_WRITE] = {wrap_SSL_write, detour_SSL_write},
    [SSL_WRITE_EX] = {wrap_SSL_write_ex, detour_SSL_write_ex},
    [SSL_WRITE_EX2] = {wrap_SSL_write_ex2, detour_SSL_write_ex2},
    [SSL_WRITE_EARLY_DATA] = {wrap_SSL_write_early_data, detour_SSL_write_early_data},
    [GNUTLS_SEND] = {wrap_gnutls_record_send, detour_gnutls_record_send},
    [GNUTLS_SEND2] = {wrap_gnutls_record_send2, detour_gnutls_record_send2},
    [BIO_NEW] = {wrap_BIO_new},
};

static bool is_ours(enum tls_function function, const void *address)
{
    return address == ours[function].wrapper;
}

/* Node has OpenSSL built in, and calls it without asking the loader. */
void tls_hook_executable(void)
{
    for (size_t i = 0; i < TLS_WRITES; i++) {
        void *own = symbol_in(main_object(), names[i]);
        if (own)
            built_in[i] = detour_install(own, ours[i].detour);
    }
}

static __attribute__((noinline)) void *find_tls_function(void *handle, enum tls_function function)
{
    void *found = libc_dlsym(handle, names[function]);
    /* A program that asks whether there is a TLS library must not find our wrapper instead. */
    if (is_ours(function, found)) {
        if (symbol_next(names[function]))
            return found;
        libc_dlsym(RTLD_NEXT, names[function]); /* fails, and leaves a message for dlerror() */
        return NULL;
    }
    if (!found || !watching() || (handed_out[function] && handed_out[function] != found))
        return found;
    handed_out[function] = found;
    return ours[function].wrapper;
}

/* The real dlsym() looks at its return address, so this must end in a tail call. */
WRAP(void *, dlsym, void *handle, const char *name)
{
    for (size_t i = 0; handle != RTLD_NEXT && i < TLS_FUNCTIONS; i++) {
        if (*name == *names[i] && !strcmp(name, names[i]))
            return find_tls_function(handle, i);
    }
    return NEXT(dlsym)(handle, name);
}
