/* Looks into executables and libraries. They are untrusted: the work on each is bounded. */
#pragma once

#include "base/array.h"
#include "probes.h"

struct hook_site {
    enum probe_type type;
    uint64_t offset; /* in the file */
};

/* The TLS stacks that a file can have built in. */
enum tls_stack {
    STACK_OPENSSL, /* and its forks */
    STACK_GNUTLS,
    STACK_WOLFSSL,
    STACK_MBEDTLS,
    STACK_GO,
    STACK_RUSTLS,
    STACK_NSS,
    STACK_JAVA,
    TLS_STACKS,
};

struct hook_sites {
    struct hook_site *items;
    size_t count;
    size_t capacity;
    /* Sets of 1 << enum tls_stack. */
    unsigned present;  /* the file shows signs of these */
    unsigned hooked;   /* the sites capture the plaintext of these */
    unsigned exported; /* the write functions of these are dynamic symbols */
};

/* Adds a site, unless there is one at that offset. */
void hook_sites_add(struct hook_sites *sites, enum probe_type type, uint64_t offset);

/* Finds where to put uprobes, such that each write passes exactly one. Logs nothing. */
int binary_find_hooks(int fd, struct hook_sites *sites);

/*
 * Why a library in LD_PRELOAD cannot see into an executable: "static", "Go", "set-uid" or
 * "other libc". NULL if it can, or if the file is not ELF.
 */
const char *binary_preload_obstacle(int fd);
/*
 * binary_preload_obstacle() in two steps. The supervisor calls the first, which depends on the
 * caller's user and parses nothing. The inspector calls the second, which parses the file.
 */
bool binary_gains_privilege(int fd);
const char *binary_obstacle(int fd, bool gains_privilege);

/* The libraries that a file needs, and where it tells the dynamic loader to look for them. */
struct binary_links {
    struct strings needed;
    char *search_path; /* RUNPATH or else RPATH, as the file has it; or NULL */
};

/* Returns -ENOEXEC unless the file is ELF for this machine. */
int binary_find_links(int fd, struct binary_links *links);
void binary_links_free(struct binary_links *links);
