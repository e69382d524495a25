#include "output/syslog.h"

#include <fcntl.h>
#include <paths.h>
#include <sys/socket.h>
#include <sys/syslog.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "output/ecs.h"
#include "privsep/service.h"

#define DEFAULT_PORT 514
#define HOST_MAX 255

struct local_socket {
    char *path;
    int fd;
    bool stream;
};

int syslog_target_parse(struct syslog_target *out, const char *text)
{
    if (!*text || text_starts_with(text, "unix:///")) {
        const char *path = *text ? text + strlen("unix://") : _PATH_LOG;
        if (strlen(path) >= sizeof((struct sockaddr_un){0}.sun_path))
            return log_error(ENAMETOOLONG, "--syslog=%s: a socket's path cannot be so long", text);
        *out = (struct syslog_target){SYSLOG_LOCAL, xstrdup(path), 0};
        return 0;
    }

    bool tcp = text_starts_with(text, "tcp://");
    uint16_t port = 0;
    char *host = tcp || text_starts_with(text, "udp://") ? host_split(text + 6, &port) : NULL;
    if (!host)
        return log_error(
            EINVAL, "--syslog=%s: expected udp://HOST:PORT, tcp://HOST:PORT or unix:///PATH", text);
    *out = (struct syslog_target){tcp ? SYSLOG_TCP : SYSLOG_UDP, host, port ?: DEFAULT_PORT};
    return 0;
}

static int priority_of(const struct record *record)
{
    static const int levels[SEVERITIES] = {
        [SEVERITY_LOW] = LOG_NOTICE,
        [SEVERITY_MEDIUM] = LOG_WARNING,
        [SEVERITY_HIGH] = LOG_ERR,
        [SEVERITY_CRITICAL] = LOG_CRIT,
    };
    if (record->type == RECORD_ALERT)
        return LOG_AUTHPRIV | levels[record->alert->severity];
    bool clean = record->type != RECORD_SUMMARY || record->summary->verdict == VERDICT_CLEAN;
    return LOG_AUTHPRIV | (clean ? LOG_INFO : LOG_NOTICE);
}

/* The program never sets a locale, so the month is in English, as it must be. */
static void add_local_header(struct buffer *out, const struct record *record)
{
    time_t seconds = record->time / SECOND;
    struct tm parts;
    char stamp[CLOCK_TEXT_MAX];
    strftime(stamp, sizeof(stamp), "%b %e %T", localtime_r(&seconds, &parts));
    buffer_format(out, "%s credtrace[%d]: ", stamp, getpid());
}

static void add_remote_header(struct buffer *out, const struct record *record)
{
    static const char *const message_ids[] = {
        [RECORD_ALERT] = "alert",
        [RECORD_SUMMARY] = "summary",
        [RECORD_HEARTBEAT] = "heartbeat",
        [RECORD_FACT] = "request",
    };
    const char *host = record->watch->host && *record->watch->host ? record->watch->host : "-";
    char stamp[CLOCK_TEXT_MAX];

    buffer_format(out, "1 %s ", clock_format(record->time, stamp));
    for (size_t i = 0; host[i] && i < HOST_MAX; i++)
        buffer_add_char(out, host[i] > ' ' && host[i] < 0x7f ? host[i] : '_');
    buffer_format(out, " credtrace %d %s - ", getpid(), message_ids[record->type]);
}

void syslog_format(struct buffer *out, const struct record *record, enum syslog_transport transport)
{
    size_t end = out->len + (transport == SYSLOG_UDP ? SYSLOG_UDP_MAX : SYSLOG_MAX);
    buffer_format(out, "<%d>", priority_of(record));
    if (transport == SYSLOG_LOCAL)
        add_local_header(out, record);
    else
        add_remote_header(out, record);
    ecs_write_within(out, record, end - out->len);
}

static int connect_to(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof(address.sun_path) - 1);
    _cleanup_close_ int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, &address, sizeof(address)) || fcntl(fd, F_SETFL, 0))
        return -errno;
    return take_fd(fd);
}

/* The context is the socket's path. The reply's number says whether the socket is a stream. */
static int serve_connect(_unused_ const struct ipc_message *request, struct ipc_message *reply,
                         void *path)
{
    int fd = connect_to(path, SOCK_DGRAM);
    reply->numbers[0] = fd == -EPROTOTYPE;
    return service_reply_fd(reply, fd == -EPROTOTYPE ? connect_to(path, SOCK_STREAM) : fd);
}

void syslog_offer_service(const char *path)
{
    service_offer(serve_connect, (void *)path);
}

static int local_connect(struct local_socket *local)
{
    close_fd(&local->fd);
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    int err = service_call(serve_connect, local->path, &(struct ipc_message){0}, &reply);
    if (err || reply.fd <= 0)
        return err ?: -EMFILE;
    local->fd = take_fd(reply.fd);
    local->stream = reply.numbers[0];
    return 0;
}

/* On a stream a NUL ends each message, as syslog(3) has it. */
static int local_send(const struct local_socket *local, const char *message, size_t len)
{
    struct iovec parts[] = {{(void *)message, len}, {(char[]){0}, local->stream}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
    return sendmsg(local->fd, &header, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int local_write(void *local, const char *message, size_t len)
{
    if (local_send(local, message, len) == 0)
        return 0;
    return local_connect(local) ?: local_send(local, message, len);
}

static int local_close(void *context)
{
    struct local_socket *local = context;
    close_fd(&local->fd);
    free(local->path);
    free(local);
    return 0;
}

struct backlog_sink syslog_local_sink(const char *path)
{
    struct local_socket *local = xalloc(sizeof(*local));
    local->fd = -1;
    local->path = xstrdup(path);
    return (struct backlog_sink){local_write, local_close, local, 0};
}
