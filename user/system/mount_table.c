#include "system/mount_table.h"

#include <sys/sysmacros.h>

#include "base/buffer.h"

#define MOUNTINFO_MAX (16 << 20)

/* mountinfo writes spaces, newlines and backslashes as \ooo. */
static char *unescape_octal(const char *text)
{
    char *plain = xalloc(strlen(text) + 1);
    for (char *out = plain; *text; out++) {
        bool escaped = text[0] == '\\' && strspn(text + 1, "01234567") >= 3;
        *out = escaped ? (text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0') : *text;
        text += escaped ? 4 : 1;
    }
    return plain;
}

static void add_line(mount_table *table, char *line)
{
    enum {
        ID,
        PARENT,
        DEVICE,
        ROOT,
        POINT,
        FIELDS
    };
    char *fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = strsep(&line, " ");
    char *type = line ? strstr(line, " - ") : NULL;
    if (!type)
        return;
    type += strlen(" - ");

    char *colon;
    unsigned major = strtoul(fields[DEVICE], &colon, 10);
    *array_push(table) = (struct mount_entry){
        .id = strtoull(fields[ID], NULL, 10),
        .device = makedev(major, *colon ? strtoul(colon + 1, NULL, 10) : 0),
        .root = unescape_octal(fields[ROOT]),
        .point = unescape_octal(fields[POINT]),
        .type = xmemdup(type, strcspn(type, " ")),
    };
}

int mount_table_read(mount_table *table)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    int err = buffer_read_file(&text, "/proc/self/mountinfo", MOUNTINFO_MAX);
    for (char *rest = text.data; !err && rest;)
        add_line(table, strsep(&rest, "\n"));
    return err;
}

void mount_table_free(mount_table *table)
{
    array_each(mount, table) {
        free(mount->root);
        free(mount->point);
        free(mount->type);
    }
    array_free(table);
}
