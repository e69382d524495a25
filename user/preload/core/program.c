#include "preload/core/program.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "preload/core/descriptor.h"
#include "preload/core/libc.h"

#define SCRIPT_DEPTH 5 /* as in the kernel */
#define DEFAULT_PATH "/bin:/usr/bin"

extern const ElfW(Ehdr) __ehdr_start; /* our own header, from the linker */

struct program_head {
    union {
        ElfW(Ehdr) elf;
        char bytes[2048];
    };
    size_t len;
};

static bool is_executable(const char *path)
{
    struct descriptor file;
    return S_ISREG(describe_file(&file, AT_FDCWD, path)) && !sys(faccessat, AT_FDCWD, path, X_OK);
}

/* Whether the loader may ignore LD_PRELOAD. Who owns a set-uid program is not considered. */
static bool gains_privilege(int fd, unsigned mode)
{
    long user = sys(geteuid);
    return user != sys(getuid) || mode & S_ISUID ||
           (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) ||
           (user && sys(fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

/* Reads the start of a segment, and puts a NUL after it. */
static void read_segment(int fd, const struct program_head *head, const ElfW(Phdr) * segment,
                         char *out, size_t size)
{
    size_t len = MIN(segment->p_filesz, size - 1);
    memset(out, 0, size);
    if (segment->p_offset < head->len && len <= head->len - segment->p_offset)
        memcpy(out, head->bytes + segment->p_offset, len);
    else
        sys(pread64, fd, out, len, segment->p_offset);
}

static enum program_kind inspect_elf(int fd, const struct program_head *head)
{
    const ElfW(Ehdr) *elf = &head->elf;
    if (elf->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        elf->e_machine != __ehdr_start.e_machine)
        return PROGRAM_FOREIGN;

    enum program_kind kind = PROGRAM_STATIC;
    bool go = false;
    for (size_t i = 0; i < elf->e_phnum; i++) {
        ElfW(Phdr) segment;
        char start[256];
        size_t at = elf->e_phoff + i * sizeof(segment);
        if (at <= head->len - sizeof(segment))
            memcpy(&segment, head->bytes + at, sizeof(segment));
        else if (sys(pread64, fd, &segment, sizeof(segment), at) != sizeof(segment))
            return PROGRAM_PLAIN;
        if (segment.p_type != PT_INTERP && segment.p_type != PT_NOTE)
            continue;

        read_segment(fd, head, &segment, start, sizeof(start));
        if (segment.p_type == PT_NOTE)
            go |= memmem(start, sizeof(start), "\4\0\0\0Go\0\0", 8) != NULL;
        else if (strstr(start, "/ld-linux") || strstr(start, "/ld64.so") || strstr(start, "/ld.so"))
            kind = PROGRAM_PLAIN;
        else
            kind = sys(faccessat, AT_FDCWD, start, X_OK) ? PROGRAM_PLAIN : PROGRAM_FOREIGN;
    }
    return go && kind == PROGRAM_PLAIN ? PROGRAM_GO : kind;
}

/* Cuts the interpreter out of a "#!" line. */
static const char *interpreter_of(struct program_head *head)
{
    char *name = head->bytes + 2;
    name += strspn(name, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    return name;
}

/* Sets interpreter if the file is a script. */
static enum program_kind inspect_file(int fd, unsigned mode, struct program_head *head,
                                      const char **interpreter)
{
    long len = sys(pread64, fd, head->bytes, sizeof(head->bytes) - 1, 0);
    head->len = MAX(len, 0);
    head->bytes[head->len] = '\0';
    if (!strncmp(head->bytes, "#!", 2))
        *interpreter = interpreter_of(head);
    if (head->len < sizeof(head->elf) || memcmp(head->bytes, ELFMAG, SELFMAG) != 0 ||
        (head->elf.e_type != ET_EXEC && head->elf.e_type != ET_DYN))
        return PROGRAM_PLAIN;
    return gains_privilege(fd, mode) ? PROGRAM_PRIVILEGED : inspect_elf(fd, head);
}

enum program_kind program_inspect(const char *path, char executable[PATH_MAX])
{
    enum program_kind kind = PROGRAM_PLAIN;
    struct program_head head;
    for (int depth = 0; path && depth < SCRIPT_DEPTH; depth++) {
        struct descriptor file;
        unsigned mode = describe_file(&file, AT_FDCWD, path);
        if (!S_ISREG(mode) || sys(faccessat, AT_FDCWD, path, X_OK))
            return PROGRAM_PLAIN;

        int fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) {
            if (executable)
                *stpncpy(executable, path, PATH_MAX - 1) = '\0';
            return errno == EACCES ? PROGRAM_UNREADABLE : PROGRAM_PLAIN;
        }
        if (executable)
            descriptor_path(executable, fd);
        path = NULL;
        kind = inspect_file(fd, mode, &head, &path);
        sys(close, fd);
    }
    return kind;
}

const char *program_find(const char *name, const char *search_path, char out[PATH_MAX])
{
    if (strchr(name, '/'))
        return name;

    for (const char *entry = search_path ?: DEFAULT_PATH;; entry++) {
        size_t len = strcspn(entry, ":");
        if (len + strlen(name) + 3 <= PATH_MAX) {
            char *end = len ? mempcpy(out, entry, len) : stpcpy(out, ".");
            stpcpy(stpcpy(end, "/"), name);
            if (is_executable(out))
                return out;
        }
        entry += len;
        if (!*entry)
            return NULL;
    }
}

const char *program_kind_name(enum program_kind kind)
{
    static const char *const names[PROGRAM_KINDS] = {
        [PROGRAM_STATIC] = "static",         [PROGRAM_GO] = "Go",
        [PROGRAM_FOREIGN] = "other libc",    [PROGRAM_PRIVILEGED] = "set-uid or privileged",
        [PROGRAM_UNREADABLE] = "unreadable",
    };
    return names[kind];
}
