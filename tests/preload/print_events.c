/* print_events FILE COMMAND…: runs a command under the preload sensor, and saves its events. */
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "sensor/loader.h"

/* One line of JSON. The text and the data are in hex. */
static void print_event(const struct event *event, void *file)
{
    const struct write_event *write = &event->write;
    fprintf(file,
            "{\"type\":%u,\"flags\":%u,\"pid\":%u,\"kind\":%u,\"inode\":%llu,\"offset\":%llu,"
            "\"length\":%llu,\"context\":%u,\"text\":\"",
            event->type, event->flags, event->pid, write->channel.kind,
            (unsigned long long)write->channel.id.inode, (unsigned long long)write->offset,
            (unsigned long long)write->length, write->context);
    for (const char *at = event_text(event, 0); *at; at++)
        fprintf(file, "%02x", (u8)*at);
    fputs("\",\"data\":\"", file);
    for (size_t i = 0; i < event->data_size; i++)
        fprintf(file, "%02x", (u8)event_data(event)[i]);
    fputs("\"}\n", file);
}

static int watch(struct sensor *sensor, pid_t child, FILE *file)
{
    int status = 0;
    while (!waitpid(child, &status, WNOHANG)) {
        if (sensor->source->drain(sensor, print_event, file) <= 0)
            poll(&(struct pollfd){.fd = sensor->fd, .events = POLLIN}, 1, 10);
    }
    sensor->source->finish(sensor);
    while (sensor->source->drain(sensor, print_event, file) > 0)
        ;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    _cleanup_(sensor_free) struct sensor *sensor = NULL;
    _cleanup_(strings_free) struct strings environment = {0};
    for (char **entry = environ; *entry; entry++)
        strings_add(&environment, *entry);
    if (argc < 3 || preload_sensor_new(&sensor, &(struct sensor_options){.parent = getpid()}) ||
        sensor->source->open(sensor) || sensor->loader->attach(sensor, NULL, &environment))
        return EXIT_TROUBLE;
    *array_push(&environment) = NULL;

    pid_t child = fork();
    if (!child) {
        sensor->loader->enter(sensor, NULL, NULL);
        execvpe(argv[2], argv + 2, environment.items);
        _exit(EXIT_TROUBLE);
    }
    FILE *file = fopen(argv[1], "we");
    if (child < 0 || !file)
        return EXIT_TROUBLE;
    int status = watch(sensor, child, file);
    return fclose(file) ? EXIT_TROUBLE : status;
}
