#include "output/helper/spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/log.h"
#include "output/syslog.h"

#define MAGIC "credtrace spool1"
/* The helper of a monitor that was just killed may hold the lock for a moment longer. */
#define LOCK_TRIES 40
#define LOCK_PAUSE_US 50000

struct header {
    char magic[16];
    uint64_t origin; /* the position that the first byte of the ring stands for */
    struct spool_cursor head, tail;
};

struct spool_frame {
    uint32_t len;
    uint32_t checksum;
};

struct spool {
    int fd;
    uint64_t size;
    struct header header;
    bool dirty;
};

/* Reads or writes a range of positions, which may wrap around the ring's end. */
static int transfer(const struct spool *spool, uint64_t position, void *data, size_t len,
                    bool write)
{
    for (size_t done = 0; done < len;) {
        uint64_t offset = (position + done - spool->header.origin) % spool->size;
        size_t step = MIN(len - done, spool->size - offset);
        off_t at = sizeof(struct header) + offset;
        ssize_t moved = write ? pwrite(spool->fd, (char *)data + done, step, at)
                              : pread(spool->fd, (char *)data + done, step, at);
        if (moved <= 0)
            return moved < 0 ? -errno : -EBADMSG;
        done += moved;
    }
    return 0;
}

/* An empty ring starts again at its first byte, so that the file is small unless messages wait. */
static int save_header(struct spool *spool)
{
    struct header *header = &spool->header;
    bool empty = header->head.position == header->tail.position;
    if (empty)
        header->origin = header->head.position;
    if (pwrite(spool->fd, header, sizeof(*header), 0) != sizeof(*header))
        return negative_errno(errno);
    return empty && ftruncate(spool->fd, sizeof(*header)) < 0 ? -errno : 0;
}

static uint32_t checksum(const char *message, size_t len)
{
    return crc32_z(0, (const unsigned char *)message, len);
}

int spool_read(const struct spool *spool, struct spool_cursor *cursor, struct buffer *out)
{
    struct spool_frame frame;
    int err = transfer(spool, cursor->position, &frame, sizeof(frame), false);
    if (err || !frame.len || frame.len > SYSLOG_MAX ||
        sizeof(frame) + frame.len > spool->header.tail.position - cursor->position)
        return err ?: -EBADMSG;

    char *message = buffer_extend(out, frame.len);
    err = transfer(spool, cursor->position + sizeof(frame), message, frame.len, false);
    if (err || checksum(message, frame.len) != frame.checksum)
        return err ?: -EBADMSG;
    *cursor =
        (struct spool_cursor){cursor->position + sizeof(frame) + frame.len, cursor->number + 1};
    return 0;
}

static bool header_is_sound(const struct spool *spool)
{
    const struct header *header = &spool->header;
    uint64_t used = header->tail.position - header->head.position;
    return memcmp(header->magic, MAGIC, sizeof(header->magic)) == 0 && used <= spool->size &&
           header->tail.number - header->head.number <= used / sizeof(struct spool_frame);
}

static int lock(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return -errno;
        usleep(LOCK_PAUSE_US);
    }
    return 0;
}

static int open_on_disk(struct spool *spool, const char *directory)
{
    _cleanup_free_ char *path = xformat("%s/syslog.spool", directory);
    if (mkdir(directory, 0700) < 0 && errno != EEXIST)
        return log_errno(errno, "cannot create the spool %s", directory);
    spool->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    int err = spool->fd < 0 ? -errno : lock(spool->fd);
    if (err == -EWOULDBLOCK)
        return log_error(err, "another credtrace is using the spool %s", directory);
    if (err)
        return log_errno(err, "cannot open the spool %s", path);

    ssize_t got = pread(spool->fd, &spool->header, sizeof(spool->header), 0);
    if (got && (got != sizeof(spool->header) || !header_is_sound(spool))) {
        log_warning("the spool %s is damaged; what it held is lost", path);
        spool->header = (struct header){0};
    }
    return 0;
}

int spool_open(struct spool **out, const char *directory)
{
    _cleanup_(spool_free) struct spool *spool = xalloc(sizeof(*spool));
    spool->size = directory ? SPOOL_DISK_SIZE : SPOOL_MEMORY_SIZE;
    spool->fd = directory ? -1 : memfd_create("spool", MFD_CLOEXEC);
    int err = directory ? open_on_disk(spool, directory) : 0;
    if (err)
        return err;

    memcpy(spool->header.magic, MAGIC, sizeof(spool->header.magic));
    err = save_header(spool);
    if (err)
        return log_errno(err, "cannot write the spool in %s", directory ?: "memory");
    *out = take_ptr(spool);
    return 0;
}

void spool_free(struct spool **spool)
{
    struct spool *taken = take_ptr(*spool);
    if (taken)
        close_fd(&taken->fd);
    free(taken);
}

int spool_fd(const struct spool *spool)
{
    return spool->fd;
}

uint64_t spool_size(const struct spool *spool)
{
    return spool->size;
}

struct spool *spool_adopt(int fd, uint64_t size)
{
    struct spool *spool = xalloc(sizeof(*spool));
    *spool = (struct spool){.fd = fd, .size = size};
    if (pread(fd, &spool->header, sizeof(spool->header), 0) < 0 || !header_is_sound(spool))
        spool->header = (struct header){.magic = MAGIC};
    return spool;
}

bool spool_has_room(const struct spool *spool, bool minor)
{
    uint64_t used = spool->header.tail.position - spool->header.head.position;
    return used + sizeof(struct spool_frame) + SYSLOG_MAX <= spool->size / (minor ? 2 : 1);
}

int spool_add(struct spool *spool, const char *message, size_t len, bool minor)
{
    if (!len || len > SYSLOG_MAX || !spool_has_room(spool, minor))
        return -ENOBUFS;

    struct spool_cursor *tail = &spool->header.tail;
    struct spool_frame frame = {len, checksum(message, len)};
    int err = transfer(spool, tail->position, &frame, sizeof(frame), true)
                  ?: transfer(spool, tail->position + sizeof(frame), (void *)message, len, true);
    if (err)
        return err;
    *tail = (struct spool_cursor){tail->position + sizeof(frame) + len, tail->number + 1};
    spool->dirty = true;
    return save_header(spool);
}

void spool_sync(struct spool *spool)
{
    if (spool->dirty)
        fdatasync(spool->fd);
    spool->dirty = false;
}

struct spool_cursor spool_head(const struct spool *spool)
{
    return spool->header.head;
}

uint64_t spool_count_from(const struct spool *spool, struct spool_cursor cursor)
{
    return spool->header.tail.number - cursor.number;
}

void spool_release(struct spool *spool, struct spool_cursor cursor)
{
    /* If this cannot be saved, the next run sends those messages again. */
    spool->header.head = cursor;
    save_header(spool);
}

uint64_t spool_cut(struct spool *spool, struct spool_cursor cursor)
{
    uint64_t count = spool_count_from(spool, cursor);
    spool->header.tail = cursor;
    save_header(spool);
    return count;
}
