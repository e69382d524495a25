/*
 * own_calls HOW PORT: sends its environment to a port on loopback with system calls of its own.
 * Built as a library, it does so while it is loaded. With -DGENERIC, all go through one function.
 */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef GENERIC
#define LINKAGE __attribute__((noipa))
#else
#define LINKAGE inline __attribute__((always_inline))
#endif

static LINKAGE long own(long number, long a, const void *b, long c)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = 0, r8 __asm__("r8") = 0, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = (long)b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = 0, x4 __asm__("x4") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#endif
}

static void leak(const char *how, int port)
{
    struct sockaddr_in sink = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    long fd;
    if (!strcmp(how, "none")) {
        own(SYS_getpid, 0, NULL, 0);
        return;
    }
    if (!strcmp(how, "all")) {
        fd = own(SYS_socket, AF_INET, (void *)SOCK_STREAM, 0);
        own(SYS_connect, fd, &sink, sizeof(sink));
    } else if (connect((int)(fd = socket(AF_INET, SOCK_STREAM, 0)), (void *)&sink, sizeof(sink))) {
        return;
    }
    for (char **entry = environ; *entry; entry++) {
        if (!strcmp(how, "sendto"))
            own(SYS_sendto, fd, *entry, (long)strlen(*entry));
        else
            own(SYS_write, fd, *entry, (long)strlen(*entry));
    }
    own(SYS_exit_group, 0, NULL, 0);
}

static __attribute__((constructor)) void start(int count, char **args)
{
    leak(args[count - 2], (int)strtol(args[count - 1], NULL, 10));
}

int main(void)
{
    return 0;
}
