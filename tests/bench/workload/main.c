#include <arpa/inet.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define BATCHES 51
#define BATCH_TIME (4 * MILLISECOND)
#define FIRST_LEAK_HOST 0x10001 /* 127.1.0.1 */
#define LEAK_PAUSE_US 2000

static const char usage[] =
    "usage: workload time OPERATION        print the nanoseconds that it takes\n"
    "       workload repeat OPERATION COUNT\n"
    "       workload crowd COUNT           keep so many processes alive at once\n"
    "       workload leak COUNT [FLOOD]    send $GITHUB_TOKEN to so many loopback addresses,\n"
    "                                      while every core repeats the operation FLOOD";

/* Not getenv(), which is watched: the leaks are to be caught by their value alone. */
const char *token(void)
{
    static const char name[] = "GITHUB_TOKEN=";
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, name, strlen(name)) == 0)
            return *entry + strlen(name);
    }
    errx(2, "GITHUB_TOKEN is not set");
}

struct sockaddr_in loopback(uint32_t host, uint16_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons(port),
                                .sin_addr.s_addr = htonl(IN_LOOPBACKNET << 24 | host)};
}

void wait_for_success(pid_t pid)
{
    int status;
    must(waitpid(pid, &status, 0));
    if (status)
        errx(1, "a child ended with status %#x", status);
}

static const struct operation *prepare(const char *name)
{
    const struct operation *operation = find_operation(name);
    if (operation->prepare)
        operation->prepare();
    return operation;
}

static uint64_t time_batch(const struct operation *operation, size_t size)
{
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    for (size_t i = 0; i < size; i++)
        operation->run();
    return clock_read(CLOCK_MONOTONIC) - start;
}

static int by_value(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The median of short batches leaves out those that something else interrupted. */
static void print_time(const struct operation *operation)
{
    size_t size = 1;
    for (int long_enough = 0; long_enough < 2;) { /* once may be an interruption */
        long_enough = time_batch(operation, size) < BATCH_TIME / 2 ? 0 : long_enough + 1;
        size *= long_enough ? 1 : 2;
    }
    uint64_t times[BATCHES];
    for (size_t i = 0; i < BATCHES; i++)
        times[i] = time_batch(operation, size);
    qsort(times, BATCHES, sizeof(times[0]), by_value);
    uint64_t median = times[BATCHES / 2];
    printf("%.1f\n", (double)median / (double)size);
}

static void crowd(long count)
{
    int gate[2];
    must(pipe(gate));
    for (long i = 0; i < count; i++) {
        if (must(fork()))
            continue;
        close(gate[1]);
        must(dup2(gate[0], STDIN_FILENO));
        must(execl("/bin/cat", "cat", NULL));
    }
    close(gate[1]);
    while (count--)
        wait_for_success(-1);
}

/* The flood ends when this process does. */
static void start_flood(const struct operation *operation)
{
    for (long core = sysconf(_SC_NPROCESSORS_ONLN); core > 0; core--) {
        pid_t parent = getpid();
        if (must(fork()))
            continue;
        must(prctl(PR_SET_PDEATHSIG, SIGKILL));
        while (getppid() == parent)
            operation->run();
        _exit(0);
    }
}

/* Prints the address, and the time just before the write. */
static void leak_to(uint32_t host)
{
    struct sockaddr_in to = loopback(host, SINK_PORT);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));
    must(connect(fd, (struct sockaddr *)&to, sizeof(to)));
    uint64_t time = clock_read(CLOCK_MONOTONIC);
    must(write(fd, token(), strlen(token())));
    printf("%s %" PRIu64 "\n", inet_ntoa(to.sin_addr), time);
}

/* Each has a process and a destination of its own, so that no alert can stand for two. */
static void leak(long count, const char *flood)
{
    if (flood)
        start_flood(prepare(flood));
    for (long i = 0; i < count; i++) {
        usleep(LEAK_PAUSE_US);
        pid_t pid = must(fork());
        if (!pid) {
            leak_to(FIRST_LEAK_HOST + i);
            exit(0);
        }
        wait_for_success(pid);
    }
}

int main(int count, char **args)
{
    const char *command = count > 2 ? args[1] : "";
    if (strcmp(command, "time") == 0)
        print_time(prepare(args[2]));
    else if (strcmp(command, "repeat") == 0 && count > 3)
        time_batch(prepare(args[2]), strtoul(args[3], NULL, 10));
    else if (strcmp(command, "crowd") == 0)
        crowd(strtol(args[2], NULL, 10));
    else if (strcmp(command, "leak") == 0)
        leak(strtol(args[2], NULL, 10), args[3]);
    else
        errx(2, "%s", usage);
    return 0;
}
