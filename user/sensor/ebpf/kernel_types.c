#include "sensor/ebpf/kernel_types.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/table.h"

struct type_copier {
    const struct btf *from;
    struct btf *to;
    int *new_ids; /* by a type's old id, or 0 */
    int err;
};

/* Each addition may move the types, so they are looked up anew after it. */
static struct btf_type *copied(const struct type_copier *copier, int id)
{
    return (struct btf_type *)btf__type_by_id(copier->to, id);
}

/* Returns the new id. libbpf does not follow pointers, so they all come to point to void. */
static int copy_type(struct type_copier *copier, uint32_t id)
{
    const struct btf_type *type = btf__type_by_id(copier->from, id);
    if (!id || copier->new_ids[id])
        return copier->new_ids[id];
    int new = btf_is_ptr(type) ? btf__add_ptr(copier->to, 0)
                               : btf__add_type(copier->to, copier->from, type);
    if (new < 0)
        return copier->err = new;
    copier->new_ids[id] = new;

    for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
        int member = copy_type(copier, btf_members(type)[i].type);
        btf_members(copied(copier, new))[i].type = member;
    }
    if (btf_is_array(type)) {
        int item = copy_type(copier, btf_array(type)->type);
        int index = copy_type(copier, btf_array(type)->index_type);
        *btf_array(copied(copier, new)) = (struct btf_array){item, index, btf_array(type)->nelems};
    } else if (btf_is_typedef(type) || btf_is_mod(type)) {
        int plain = copy_type(copier, type->type);
        copied(copier, new)->type = plain;
    }
    return new;
}

/* "" unless it is a type that CO-RE looks up by its name. */
static const char *name_of(const struct btf *btf, uint32_t id)
{
    const struct btf_type *type = btf__type_by_id(btf, id);
    return btf_is_composite(type) || btf_is_enum(type) ? btf__name_by_offset(btf, type->name_off)
                                                       : "";
}

/* A local name may end in "___" and a word, to tell two versions of a structure apart. */
static struct table *index_names(const struct btf *local)
{
    struct table *names = table_new(SIZE_MAX, NULL);
    for (uint32_t id = 1; id < btf__type_cnt(local); id++) {
        const char *name = name_of(local, id), *suffix = strstr(name, "___");
        if (*name)
            table_put(names, name, suffix ? (size_t)(suffix - name) : strlen(name), names);
    }
    return names;
}

int kernel_types_write_needed(int fd, const struct btf *kernel, const struct btf *local)
{
    _cleanup_(table_free) struct table *names = index_names(local);
    _cleanup_free_ int *new_ids = xalloc(btf__type_cnt(kernel) * sizeof(*new_ids));
    struct type_copier copier = {kernel, require_memory(btf__new_empty()), .new_ids = new_ids};
    for (uint32_t id = 1; id < btf__type_cnt(kernel); id++) {
        const char *name = name_of(kernel, id);
        if (*name && table_peek(names, name, strlen(name)))
            copy_type(&copier, id);
    }
    uint32_t size;
    const void *bytes = require_memory((void *)btf__raw_data(copier.to, &size));
    int err = copier.err ?: pwrite(fd, bytes, size, 0) == size ? 0 : -ENOSPC;
    btf__free(copier.to);
    return err;
}
