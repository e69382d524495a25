/* Podman keeps each container's JSON in SQLite or, if it was set up before 4.8, in bbolt. */
#include <errno.h>
#include <sqlite3.h>

#include "observe/containers/bolt.h"
#include "observe/containers/store.h"

/* A copy that is taken while Podman writes can be inconsistent, so a failed query is repeated. */
#define ATTEMPTS 3
/* Any user can write a rootless database. Finding one row takes a few dozen steps. */
#define STEPS_MAX 100000

static int interrupt(_unused_ void *context)
{
    return 1;
}

static int select_config(sqlite3 *database, const char *id, struct buffer *json)
{
    sqlite3_stmt *query = NULL;
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_progress_handler(database, STEPS_MAX, interrupt, NULL);
    int result = sqlite3_prepare_v2(database, "SELECT JSON FROM ContainerConfig WHERE ID = ?", -1,
                                    &query, NULL);
    result = result ?: sqlite3_bind_text(query, 1, id, -1, SQLITE_STATIC) ?: sqlite3_step(query);
    if (result == SQLITE_ROW)
        buffer_add_text(json, (const char *)sqlite3_column_text(query, 0) ?: "");
    sqlite3_finalize(query);
    return result == SQLITE_ROW ? 0 : result == SQLITE_DONE ? -ENOENT : -EAGAIN;
}

/* The analyser cannot open files, so SQLite is given a copy in memory. */
static int read_from_sqlite(const struct store *store, const char *id, struct buffer *json)
{
    _cleanup_(buffer_free) struct buffer file = {0};
    if (store_read(store, "db.sql", &file))
        return -ENOENT;
    sqlite3 *database;
    sqlite3_int64 len = (sqlite3_int64)file.len;
    int result = sqlite3_open(":memory:", &database)
                     ?: sqlite3_deserialize(database, "main", (unsigned char *)file.data, len, len,
                                            SQLITE_DESERIALIZE_READONLY);
    int err = result ? -EAGAIN : select_config(database, id, json);
    sqlite3_close(database);
    return err;
}

static int read_from_bolt(const struct store *store, const char *id, struct buffer *json)
{
    _cleanup_close_ int fd = store_open(store, "libpod/bolt_state.db");
    _cleanup_(bolt_entries_free) bolt_entries entries = {0};
    int err = fd < 0 ? fd : bolt_list(fd, (const char *[]){"ctr", id, NULL}, &entries);
    const struct buffer *config = bolt_value(&entries, "config");
    if (config)
        buffer_add(json, buffer_text(config), config->len);
    return err;
}

bool podman_describe(const struct store *store, struct container *container)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(json_wipe) cJSON *config = NULL;
    int err = -EAGAIN;
    for (int i = 0; i < ATTEMPTS && err == -EAGAIN; i++)
        err = read_from_sqlite(store, container->id, &text);
    if ((err && read_from_bolt(store, container->id, &text)) ||
        json_parse(&config, buffer_text(&text), text.len, NULL))
        return false;

    container->runtime = xstrdup("podman");
    container->name = xstrdup(json_get_text(config, "name"));
    container->image = xstrdup(json_get_text(config, "rootfsImageName"));
    labels_add_object(&container->labels, json_get(config, "labels"));
    secrets_add_targets(container, json_get(config, "secrets"), "Target");
    return true;
}
