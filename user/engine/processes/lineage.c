#include "engine/processes/lineage.h"

#include "base/text.h"
#include "engine/bounds.h"

static void copy_args(struct strings *out, const text_list *args)
{
    size_t room = MAX_ARGS_BYTES;
    array_each(arg, args) {
        size_t len = strnlen(*arg, room + 1);
        if (len > room || out->count == MAX_ARGS - 1) {
            *array_push(out) = xformat("%.*s…", (int)utf8_prefix_len(*arg, room), *arg);
            return;
        }
        *array_push(out) = xmemdup(*arg, len);
        room -= len;
    }
}

static struct process_image *image_new(const struct exec_fact *exec)
{
    struct process_image *image = xalloc(sizeof(*image));
    *image = (struct process_image){
        .executable = xstrdup(exec->executable),
        .script = xstrdup(exec->script),
        .directory = xstrdup(exec->directory),
        .container = xstrdup(exec->container),
        .user = xstrdup(exec->user),
        .uid = exec->uid,
        .fresh = exec->fresh,
        .environment_cut = exec->environment.count > MAX_NAMED,
        .location = program_location(exec->installed, exec->in_project),
    };
    copy_args(&image->args, &exec->args);
    for (size_t i = 0; i < MIN(exec->environment.count, MAX_NAMED); i++)
        *array_push(&image->environment) = exec->environment.items[i];
    return image;
}

static void image_unref(struct process_image *image)
{
    if (--image->refs)
        return;
    free(image->executable);
    free(image->script);
    free(image->directory);
    free(image->container);
    free(image->user);
    strings_free(&image->args);
    array_free(&image->environment);
    free(image);
}

/* Takes over the reference to parent. */
static struct lineage *link_to(struct process_id id, struct process_image *image,
                               struct lineage *parent)
{
    struct lineage *lineage = xalloc(sizeof(*lineage));
    *lineage = (struct lineage){1, parent ? parent->depth + 1 : 1, id, image, parent};
    image->refs++;
    return lineage;
}

static struct lineage *copy_nearest(const struct lineage *lineage, unsigned count)
{
    return count ? link_to(lineage->id, lineage->image, copy_nearest(lineage->parent, count - 1))
                 : NULL;
}

/*
 * A chain of processes that fork and exit without end must not keep every ancestor in memory, so a
 * long ancestry is replaced by a copy of its nearest part.
 */
static struct lineage *ancestry(struct lineage *parent)
{
    if (!parent)
        return NULL;
    return parent->depth < 4 * MAX_ANCESTORS ? lineage_ref(parent)
                                             : copy_nearest(parent, 2 * MAX_ANCESTORS);
}

struct lineage *lineage_of_fork(struct process_id id, struct lineage *parent)
{
    struct process_image *image = parent ? parent->image : xalloc(sizeof(*image));
    return link_to(id, image, ancestry(parent));
}

struct lineage *lineage_of_exec(struct process_id id, const struct exec_fact *exec,
                                struct lineage *parent)
{
    return link_to(id, image_new(exec), ancestry(parent));
}

void lineage_replace_args(struct lineage *lineage, const text_list *args)
{
    strings_free(&lineage->image->args);
    copy_args(&lineage->image->args, args);
}

struct lineage *lineage_ref(struct lineage *lineage)
{
    lineage->refs++;
    return lineage;
}

void lineage_unref(struct lineage **lineage)
{
    struct lineage *next = take_ptr(*lineage);
    while (next && !--next->refs) {
        struct lineage *gone = next;
        next = gone->parent;
        image_unref(gone->image);
        free(gone);
    }
}

struct alert_process lineage_describe(const struct lineage *lineage)
{
    const struct process_image *image = lineage->image;
    return (struct alert_process){
        .id = lineage->id,
        .executable = image->executable,
        .script = image->script,
        .directory = image->directory,
        .args = text_list_of(&image->args),
        .uid = image->uid,
        .user = image->user,
    };
}

struct hop_chain *lineage_add_hop(struct hop_chain *before, const struct lineage *lineage)
{
    return hop_chain_add_process(before, lineage->id, lineage->image->executable);
}
