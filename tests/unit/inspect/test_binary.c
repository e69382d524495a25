/* Builds small programs and libraries with the real compilers, and looks into them. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "inspect/binary.h"
#include "support.h"

#define LIBRARY "cc -shared -nostdlib -xc -o built -"
#define PROGRAM "cc -xc -o built -"
#define GO "cat >main.go && GOCACHE=$PWD/cache GOPATH=$PWD/path go build -o built"
#define MAIN "int main(void) { return 0; }"
/* The function's code is its name, so that a site can be checked by what is there. */
#define FUNCTION(name)                                                               \
    "asm(\".text; .globl " name "; .type " name ", %function; " name ": .asciz \\\"" \
    "<" name ">\\\"; .size " name ", . - " name "\");"

static char directory[] = "/tmp/credtrace-binary-XXXXXX";

static int set_up(_unused_ void **state)
{
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int tear_down(_unused_ void **state)
{
    _cleanup_free_ char *command = xformat("rm -r %s", directory);
    return system(command);
}

static int build(const char *command, const char *source)
{
    unlink("built");
    FILE *compiler = popen(command, "we");
    assert_non_null(compiler);
    fputs(source, compiler);
    assert_int_equal(pclose(compiler), 0);
    return open("built", O_RDWR | O_CLOEXEC);
}

static const char *const type_names[] = {
    [PROBE_WRITE] = "",    [PROBE_WRITE_INT] = "int",        [PROBE_FREE] = "free",
    [PROBE_SEAL] = "seal", [PROBE_SEAL_SCATTER] = "scatter", [PROBE_SEAL_RING] = "ring",
};

static void expect_sites(const char *command, const char *source, const char *expected)
{
    _cleanup_close_ int fd = build(command, source);
    _cleanup_(buffer_free) struct buffer found = {0};
    struct hook_sites sites = {0};
    assert_int_equal(binary_find_hooks(fd, &sites), 0);
    array_each(site, &sites) {
        char code[64] = "";
        assert_true(pread(fd, code, sizeof(code) - 1, site->offset) > 0);
        buffer_format(&found, "%s%s", code, type_names[site->type]);
    }
    array_free(&sites);
    assert_string_equal(buffer_text(&found), expected);
}

static void each_write_passes_one_site(_unused_ void **state)
{
    expect_sites(LIBRARY, FUNCTION("SSL_write") FUNCTION("SSL_write_ex") FUNCTION("my_getenv"),
                 "<SSL_write>int<SSL_write_ex>");
    expect_sites(LIBRARY, FUNCTION("SSL_write_ex") FUNCTION("SSL_write_ex2"), "<SSL_write_ex2>");
    expect_sites(LIBRARY,
                 FUNCTION("SSL_write") FUNCTION("SSL_write_ex") FUNCTION("SSL_in_early_data"),
                 "<SSL_write>int");
    expect_sites(LIBRARY, FUNCTION("gnutls_record_send") FUNCTION("gnutls_record_send2"),
                 "<gnutls_record_send2>");
    expect_sites(LIBRARY, FUNCTION("SSL_write") FUNCTION("SSL_free"),
                 "<SSL_write>int<SSL_free>free");
}

static void functions_need_not_be_exported_but_must_be_defined(_unused_ void **state)
{
    expect_sites(PROGRAM " -no-pie", FUNCTION("SSL_write") MAIN, "<SSL_write>int");
    expect_sites(PROGRAM, "char *getenv(const char *); int main(void) { return !getenv(\"A\"); }",
                 "");
}

static void go_is_found_when_stripped(_unused_ void **state)
{
    _cleanup_close_ int fd = build(GO " -ldflags='-s -w' main.go",
                                   "package main\n"
                                   "import (\"crypto/tls\"; \"fmt\"; \"reflect\"; \"unsafe\")\n"
                                   "func main() {\n"
                                   "  code := reflect.ValueOf((*tls.Conn).Write).Pointer()\n"
                                   "  fmt.Printf(\"%s\", (*[128]byte)(unsafe.Pointer(code))[:])\n"
                                   "}\n");
    struct hook_sites sites = {0};
    assert_int_equal(binary_find_hooks(fd, &sites), 0);
    assert_int_equal(sites.count, 1);
    assert_int_equal(sites.items[0].type, PROBE_WRITE_GO);
    assert_string_equal(binary_preload_obstacle(fd), "Go");

    char at_site[96], function[128];
    assert_int_equal(pread(fd, at_site, sizeof(at_site), sites.items[0].offset), sizeof(at_site));
    array_free(&sites);
    close_fd(&fd);
    FILE *program = popen("./built", "re");
    assert_int_equal(fread(function, 1, sizeof(function), program), sizeof(function));
    pclose(program);
    assert_non_null(memmem(function, sizeof(function), at_site, sizeof(at_site)));
}

#ifdef __x86_64__
#define ERROR(reason) "mov $16, %edi; xor %esi, %esi; mov $" reason ", %edx;"
#define UNNAMED(errors) "asm(\".balign 16; push %rbp; mov %rsp, %rbp;" errors ".skip 600, 0xcc\");"

static void boringssl_is_known_by_its_errors(_unused_ void **state)
{
    _cleanup_close_ int fd =
        build(LIBRARY, FUNCTION("napi_get_version") UNNAMED(ERROR("111"))
                           UNNAMED("nop;" ERROR("215") ERROR("226") ERROR("111")));
    struct hook_sites sites = {0};
    assert_int_equal(binary_find_hooks(fd, &sites), 0);
    assert_int_equal(sites.count, 1);
    char code[5];
    assert_int_equal(pread(fd, code, sizeof(code), sites.items[0].offset), sizeof(code));
    assert_memory_equal(code, "\x55\x48\x89\xe5\x90", sizeof(code));
    array_free(&sites);
}

static void boringssl_may_lie_in_any_executable_segment(_unused_ void **state)
{
    _cleanup_close_ int fd = build(
        LIBRARY " -Wl,--section-start=.hot=0x800000",
        FUNCTION("napi_get_version") "asm(\".section .hot, \\\"ax\\\"; .skip 4096\");" UNNAMED(
            ERROR("215") ERROR("226") ERROR("111")));
    struct hook_sites sites = {0};
    assert_int_equal(binary_find_hooks(fd, &sites), 0);
    assert_int_equal(sites.count, 1);
    array_free(&sites);
}

/* A function with no name, which starts with its tag and has an entry for unwinding. */
#define STRIPPED(tag, code) \
    "asm(\".text; ." tag ": .cfi_startproc; .asciz \\\"<" tag ">\\\"; " code ".cfi_endproc\");"
#define STRING(label, text) \
    "asm(\".section .rodata; .byte 0; ." label ": .asciz \\\"" text "\\\"\");"
#define LOAD(label) "lea ." label "(%rip), %rcx;"
#define REASON(reason) "mov $" reason ", %edx;"
#define RUSTLS STRING("crate", "rustls-0.23.0/src/client/hs.rs")
#define AWS_LC                                                               \
    STRING("file", "/aws-lc/crypto/fipsmodule/cipher/aead.c")                \
    STRIPPED("open", LOAD("file") REASON("103") REASON("115") REASON("101")) \
    STRIPPED("other", REASON("103") REASON("115") REASON("117"))             \
    STRIPPED("seal", REASON("103") LOAD("file") REASON("115") REASON("117")) \
    STRIPPED("scatter", REASON("112") REASON("115") LOAD("file"))

static void aws_lc_is_hooked_only_for_rustls(_unused_ void **state)
{
    expect_sites(LIBRARY " -s", RUSTLS AWS_LC, "<seal>seal<scatter>scatter");
    expect_sites(LIBRARY " -s", AWS_LC, "");
}

static void aws_lc_is_found_when_built_for_size_and_without_unwinding(_unused_ void **state)
{
    expect_sites(
        LIBRARY " -s",
        RUSTLS STRING("file", "/cipher/aead.c") "asm(\".text; .skip 1024;"
                                                "push %rbp; mov %rsp, %rbp; .byte 0;" LOAD(
                                                    "file") "push $115; pop %rdx;"
                                                            "push $103; pop %rdx; push $117; pop "
                                                            "%rdx; .skip 1024\");",
        "\x55\x48\x89\xe5seal");
}

#define RING                                          \
    STRING("file", "ring-0.17.0/src/aead/aes_gcm.rs") \
    STRIPPED("init", "")                              \
    STRIPPED("aes", "")                               \
    STRIPPED("chacha", "")                            \
    STRIPPED("open", "")                              \
    "asm(\".section .data.rel.ro; .balign 8;"         \
    ".quad .init, .aes, .open, 16, 0;"                \
    ".quad .init, .open, .open, 24, 1;"               \
    ".quad .init, .aes + 1, .open, 32, 1;"            \
    ".quad .init, .chacha, .open, 32, 0x3fffffff80, 2\");"

static void ring_is_found_by_its_tables_however_they_are_relocated(_unused_ void **state)
{
    expect_sites(PROGRAM " -s -pie", RUSTLS RING MAIN, "<aes>ring<chacha>ring");
    expect_sites(PROGRAM " -s -no-pie", RUSTLS RING MAIN, "<aes>ring<chacha>ring");
    expect_sites(PROGRAM " -s -Wl,-z,pack-relative-relocs", RUSTLS RING MAIN,
                 "<aes>ring<chacha>ring");
}

#define OPENSSL                          \
    STRING("name", "ssl_write_internal") \
    STRIPPED("before", "") STRIPPED("writer", LOAD("name") LOAD("name"))

static void openssl_is_hooked_where_all_its_writes_pass(_unused_ void **state)
{
    expect_sites(LIBRARY, FUNCTION("SSL_write") OPENSSL, "<writer>");
    expect_sites(PROGRAM " -static -s", OPENSSL MAIN, "<writer>");
}

/* The code is read in pieces of 32 KiB. */
static void a_load_is_found_across_the_end_of_a_piece(_unused_ void **state)
{
    for (int padding = 32751; padding < 32759; padding++) {
        _cleanup_free_ char *source =
            xformat("%s asm(\".text; .skip %d\"); %s", STRING("name", "ssl_write_internal"),
                    padding, STRIPPED("writer", LOAD("name")));
        expect_sites(LIBRARY, source, "<writer>");
    }
}
#endif

static void obstacles_to_preloading_are_named(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {PROGRAM, "none"},
        {PROGRAM " -static", "static"},
        {PROGRAM " -Wl,--dynamic-linker=/lib/ld-musl.so.1", "other libc"},
        {"cat >built", "none"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_close_ int fd = build(cases[i][0], MAIN);
        assert_string_equal(binary_preload_obstacle(fd) ?: "none", cases[i][1]);
    }
}

static void a_damaged_file_gives_no_false_site(_unused_ void **state)
{
    _cleanup_close_ int fd = build(LIBRARY, FUNCTION("getenv"));
    for (off_t len = lseek(fd, 0, SEEK_END) - 1; len > 0; len -= 61) {
        struct hook_sites sites = {0};
        assert_int_equal(ftruncate(fd, len), 0);
        binary_find_hooks(fd, &sites);
        assert_int_equal(sites.count, 0);
    }
    assert_int_equal(binary_find_hooks(fd, &(struct hook_sites){0}), -ENOEXEC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_write_passes_one_site),
        cmocka_unit_test(functions_need_not_be_exported_but_must_be_defined),
        cmocka_unit_test(go_is_found_when_stripped),
#ifdef __x86_64__
        cmocka_unit_test(boringssl_is_known_by_its_errors),
        cmocka_unit_test(boringssl_may_lie_in_any_executable_segment),
        cmocka_unit_test(aws_lc_is_hooked_only_for_rustls),
        cmocka_unit_test(aws_lc_is_found_when_built_for_size_and_without_unwinding),
        cmocka_unit_test(ring_is_found_by_its_tables_however_they_are_relocated),
        cmocka_unit_test(openssl_is_hooked_where_all_its_writes_pass),
        cmocka_unit_test(a_load_is_found_across_the_end_of_a_piece),
#endif
        cmocka_unit_test(obstacles_to_preloading_are_named),
        cmocka_unit_test(a_damaged_file_gives_no_false_site),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
