#include "enforce/relay/lane.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "enforce/relay/pump.h"

#define CHUNK ((size_t)64 << 10)
/*
 * The masker keeps back bytes that could start a secret. After this much silence they are passed
 * on, since they may be a prompt that the user has to see.
 */
#define QUIET_MS 20
/*
 * How much is still read after the command has ended: the most that a pipe holds. Without a limit,
 * a process that outlives the command could keep the relay going for ever.
 */
#define LAST_BYTES ((size_t)1 << 20)

int lane_start(struct lane *lane, const struct vault *vault, int destination)
{
    lane->masker = vault ? masker_new(vault, isatty(destination)) : NULL;
    int ends[2];
    if (fcntl(lane->source, F_SETFL, O_NONBLOCK) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
        return log_errno(errno, "cannot relay the command's output");
    _cleanup_close_ int theirs = ends[1];
    lane->feed = ends[0];
    return pump_start(theirs, destination);
}

void lane_free(struct lane *lane)
{
    close_fd(&lane->source);
    close_fd(&lane->feed);
    buffer_free(&lane->taken);
    masker_free(&lane->masker);
    buffer_free(&lane->ready);
    lane->kept_back = false;
}

int lane_plan_wait(const struct lane *lane, struct pollfd *wait)
{
    if (lane->feed < 0 || lane->taken.len) {
        *wait = (struct pollfd){.fd = -1};
        return lane->taken.len ? 0 : SENSOR_POLL_MS;
    }
    if (lane->ready.len || lane->source < 0) {
        *wait = (struct pollfd){.fd = lane->feed, .events = lane->ready.len ? POLLOUT : POLLIN};
        return SENSOR_POLL_MS;
    }
    *wait = (struct pollfd){.fd = lane->source, .events = POLLIN};
    if (lane->ending)
        return 0;
    return lane->kept_back ? QUIET_MS : SENSOR_POLL_MS;
}

static void drop_carriage_returns(struct buffer *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->len; i++) {
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    }
    buffer_truncate(text, kept);
}

static void mask(struct lane *lane, enum mask_step step)
{
    if (lane->masker) {
        lane->kept_back = masker_feed(lane->masker, buffer_text(&lane->taken), lane->taken.len,
                                      step, &lane->ready);
        lane->damage = masker_damage(lane->masker);
    }
    buffer_truncate(&lane->taken, 0);
}

void lane_take(struct lane *lane, bool plain_newlines)
{
    if (lane->source < 0 || lane->taken.len || lane->ready.len)
        return;
    size_t wanted = lane->ending ? MIN(lane->allowance, CHUNK) : CHUNK;
    ssize_t len = read(lane->source, buffer_extend(&lane->taken, wanted), wanted);
    bool ended = len == 0 || (len < 0 && (errno != EAGAIN || lane->ending));
    buffer_truncate(&lane->taken, MAX(len, 0));
    uint64_t now = clock_read(CLOCK_BOOTTIME);

    if (len > 0) {
        lane->taken_at = now;
        lane->allowance -= lane->ending ? len : 0;
        if (plain_newlines)
            drop_carriage_returns(&lane->taken);
    } else if (ended || (lane->kept_back && now - lane->taken_at >= QUIET_MS * MILLISECOND)) {
        mask(lane, ended ? MASK_END : MASK_PAUSE);
    }
    if (ended)
        close_fd(&lane->source);
}

/*
 * If the destination's reader has gone, the lane is freed. That closes the source, so the command's
 * next write fails as it would have without the relay.
 */
void lane_pass(struct lane *lane, uint64_t caught_up)
{
    if (lane->taken.len && caught_up >= lane->taken_at)
        mask(lane, MASK_MORE);

    bool pump_is_done = false;
    if (lane->ready.len) {
        ssize_t sent = send(lane->feed, lane->ready.data, lane->ready.len, MSG_NOSIGNAL);
        pump_is_done = sent < 0 && errno != EAGAIN;
        buffer_drop_front(&lane->ready, MAX(sent, 0));
    }
    if (!lane->ready.len && lane->source < 0 && lane->feed >= 0) {
        shutdown(lane->feed, SHUT_WR);
        pump_is_done = read(lane->feed, &(char){0}, 1) == 0 || errno != EAGAIN;
    }
    if (pump_is_done)
        lane_free(lane);
}

bool lane_is_drained(const struct lane *lane)
{
    int unread = 0;
    if (lane->feed >= 0)
        ioctl(lane->feed, SIOCOUTQ, &unread);
    struct pollfd source = {.fd = lane->source, .events = POLLIN};
    return !unread && !lane->taken.len && !lane->kept_back && !lane->ready.len &&
           poll(&source, 1, 0) <= 0;
}

void lane_end(struct lane *lane)
{
    lane->ending = true;
    lane->allowance = LAST_BYTES;
}
