#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

/* Enough different data that a scanner's probes do not stay in the cache for being repeated. */
#define BLOCKS 64
#define NEAR_MISS_LEN 15
/* Whole repeats, or the last letter of one datagram could complete a match in the next. */
#define DATAGRAM_SIZE ((size_t)87 * (NEAR_MISS_LEN + 1))
#define CLOSED_PORT 9
#define PAGE 4096

static char blocks[BLOCKS][BLOCK_SIZE];
static int file, datagrams, listener, pipe_ends[2];

static void call_getppid(void)
{
    syscall(SYS_getppid);
}

static void open_file(void)
{
    close(must(open("/usr/include/linux/types.h", O_RDONLY)));
}

/* It fails, and is reported all the same. */
static void open_credential_file(void)
{
    close(open(".aws/credentials", O_RDONLY));
}

static void load_data(void)
{
    if (read(must(open("data", O_RDONLY)), blocks, sizeof(blocks)) != sizeof(blocks))
        errx(1, "the file 'data' must hold %zu bytes", sizeof(blocks));
    file = must(memfd_create("sink", 0));
}

/* The end of the token, over and over, one character short of a match. */
static void make_near_misses(void)
{
    const char *end = strchr(token(), '\0') - NEAR_MISS_LEN;
    for (size_t at = 0; at < sizeof(blocks); at++)
        blocks[at / BLOCK_SIZE][at % BLOCK_SIZE] = end[at % (NEAR_MISS_LEN + 1)] ?: ' ';
    file = must(memfd_create("sink", 0));
    datagrams = must(socket(AF_INET, SOCK_DGRAM, 0));
}

static void write_block(void)
{
    static size_t next;
    must(pwrite(file, blocks[next++ % BLOCKS], BLOCK_SIZE, 0));
}

static void write_and_send(void)
{
    struct sockaddr_in to = loopback(1, CLOSED_PORT);
    write_block();
    must(sendto(datagrams, blocks[0], DATAGRAM_SIZE, 0, (struct sockaddr *)&to, sizeof(to)));
}

static void open_data(void)
{
    file = must(open("data", O_RDONLY));
}

static void read_page(void)
{
    must(pread(file, blocks[0], PAGE, 0));
}

static void make_pipe(void)
{
    load_data();
    must(pipe(pipe_ends));
}

static void pass_page(void)
{
    static size_t next;
    static char received[PAGE];
    must(write(pipe_ends[1], blocks[next++ % BLOCKS], PAGE));
    must(read(pipe_ends[0], received, PAGE));
}

static void start_listening(void)
{
    struct sockaddr_in at = loopback(1, SINK_PORT);
    listener = must(socket(AF_INET, SOCK_STREAM, 0));
    must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    must(bind(listener, (struct sockaddr *)&at, sizeof(at)));
    must(listen(listener, 1));
}

static void connect_and_accept(void)
{
    struct sockaddr_in to = loopback(1, SINK_PORT);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));
    must(connect(fd, (struct sockaddr *)&to, sizeof(to)));
    close(must(accept(listener, NULL, NULL)));
    close(fd);
}

static void spawn(void)
{
    pid_t pid = must(fork());
    if (!pid)
        must(execl("/bin/true", "true", NULL));
    wait_for_success(pid);
}

static void connect_in_vain(void)
{
    struct sockaddr_in to = loopback(1, CLOSED_PORT);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));
    if (connect(fd, (struct sockaddr *)&to, sizeof(to)) == 0)
        errx(1, "something listens on port %d", CLOSED_PORT);
    close(fd);
}

const struct operation *find_operation(const char *name)
{
    static const struct operation operations[] = {
        {"syscall", NULL, call_getppid},
        {"open", NULL, open_file},
        {"open-credential", NULL, open_credential_file},
        {"write", load_data, write_block},
        {"near-miss", make_near_misses, write_and_send},
        {"read", open_data, read_page},
        {"pipe", make_pipe, pass_page},
        {"spawn", NULL, spawn},
        {"accept", start_listening, connect_and_accept},
        {"connect", NULL, connect_in_vain},
    };
    for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    }
    errx(2, "there is no operation '%s'", name);
}
