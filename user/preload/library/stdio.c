/*
 * stdio makes its system calls inside libc, where no wrapper sees them. But it makes them through
 * tables of functions, and the two entries that read and write can be pointed here. That covers
 * printf(), getline(), wide streams, C++ streams and the flush at exit alike.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "preload/core/report_socket.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

/* Positions in glibc's struct _IO_jump_t, which are part of its ABI. */
#define SLOT_READ 14
#define SLOT_WRITE 15
#define PAGE 4096

typedef ssize_t stream_call(FILE *stream, void *bytes, ssize_t len);

static stream_call *libc_read, *libc_write;

/* stdio writes a long file a page at a time. A new socket for each would cost more than the write.
 */
static bool is_long_file(const FILE *stream, const struct writing *writing)
{
    return writing->active && writing->message.descriptor.kind == CHANNEL_FILE &&
           writing->message.length >= PAGE && stream->_fileno > STDERR_FILENO;
}

WRAP(int, fclose, FILE *stream)
{
    int result = NEXT(fclose)(stream);
    KEEP_ERRNO;
    report_socket_release(stream);
    return result;
}

static ssize_t stream_read(FILE *stream, void *bytes, ssize_t len)
{
    ssize_t result = libc_read(stream, bytes, len);
    return observe_read(stream->_fileno, &(struct iovec){bytes, len}, 1, CURRENT_OFFSET, result);
}

static ssize_t stream_write(FILE *stream, void *bytes, ssize_t len)
{
    struct writing writing;
    struct iovec vector = {bytes, len};
    write_begin(&writing, stream->_fileno, &vector, 1, NULL, 0);
    if (__libc_single_threaded && is_long_file(stream, &writing))
        report_socket_hold(stream);
    ssize_t result = libc_write(stream, bytes, len);
    /* libc_write() returns how much it wrote even if it then failed, so only 0 means an error. */
    write_end(&writing, result ?: -1);
    return result;
}

/* glibc keeps the pointer to a stream's table of functions just after the FILE. */
static stream_call **table_of(FILE *stream)
{
    return *(stream_call ***)(stream + 1);
}

struct slot_range {
    stream_call **start, **end;
};

/* Finds the memory, read-only since relocation, that holds the table at span->start. */
static int find_tables(struct dl_phdr_info *object, size_t size _unused_, void *context)
{
    struct slot_range *span = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && (uintptr_t)span->start >= start &&
            (uintptr_t)span->start < end) {
            *span = (struct slot_range){(void *)roundup(start, sizeof(void *)), (void *)end};
            return 1;
        }
    }
    return 0;
}

/* There are tables for bytes, wide characters, popen() and more, and most of them have no name. */
static bool redirect_tables(void)
{
    stream_call **table = table_of(stdout);
    struct slot_range span = {.start = table};
    libc_read = symbol_next("_IO_file_read");
    libc_write = symbol_next("_IO_file_write");
    if (table[SLOT_READ] != libc_read || table[SLOT_WRITE] != libc_write ||
        !dl_iterate_phdr(find_tables, &span))
        return false;

    struct slot_range used = {table + SLOT_READ, table + SLOT_READ};
    for (stream_call **slot = span.start; slot + 1 < span.end; slot++) {
        if (slot[0] == libc_read && slot[1] == libc_write)
            used = (struct slot_range){MIN(used.start, slot), MAX(used.end, slot + 2)};
    }
    size_t size = (char *)used.end - (char *)used.start;
    if (!protect(used.start, size, PROT_READ | PROT_WRITE))
        return false;
    for (stream_call **slot = used.start; slot + 1 < used.end; slot++) {
        if (slot[0] == libc_read && slot[1] == libc_write) {
            slot[0] = stream_read;
            slot[1] = stream_write;
        }
    }
    return protect(used.start, size, PROT_READ);
}

void stdio_hook(void)
{
    if (!redirect_tables())
        report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_SENSOR},
                    "this libc's stdio cannot be watched");
}
