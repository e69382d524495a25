/*
 * Turns path patterns and variable names into the keys of the kernel's name filter.
 * include/name_filter.h explains how that filter works.
 */
#include "base/text.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

#define WORD sizeof(u64)
#define ALL_BYTES UINT64_MAX

/* One component of a path pattern. A component that the pattern does not have counts as "*". */
struct component {
    const char *text;
    size_t len;
};

static const struct component anything = {"*", 1};

static bool is_wildcard(char c)
{
    return c == '*' || c == '?';
}

/* A component's first 8 bytes, up to any wildcard. *mask gets the bytes that must match. */
static u64 head_of(struct component component, u64 *mask)
{
    size_t literal = 0;
    while (literal < component.len && literal < WORD && !is_wildcard(component.text[literal]))
        literal++;

    u64 word = 0;
    memcpy(&word, component.text, literal);
    *mask = literal == component.len || literal == WORD ? ALL_BYTES : (1ULL << 8 * literal) - 1;
    return word;
}

/* The same for the component's last 8 bytes, back to any wildcard. */
static u64 tail_of(struct component component, u64 *mask)
{
    const char *end = component.text + component.len;
    size_t literal = 0;
    while (literal < component.len && literal < WORD && !is_wildcard(*(end - literal - 1)))
        literal++;

    u64 word = 0;
    memcpy((char *)&word + WORD - literal, end - literal, literal);
    *mask = literal == component.len || literal == WORD ? ALL_BYTES : ~(ALL_BYTES >> 8 * literal);
    return word;
}

/*
 * Takes the last component off a pattern. A "**" ends the pattern, because the components before it
 * could be at any depth.
 */
static struct component pop_component(const char *pattern, size_t *len)
{
    size_t start = *len;
    while (start && pattern[start - 1] != '/')
        start--;
    struct component component = {pattern + start, *len - start};
    bool any_depth = component.len == 2 && !memcmp(component.text, "**", 2);
    *len = any_depth || !start ? 0 : start - 1;
    return component.len ? component : anything;
}

static bool covers(const struct name_words *shape, const struct name_words *part)
{
    return !(part->head & ~shape->head) && !(part->tail & ~shape->tail) &&
           !(part->parent & ~shape->parent) && !(part->grandparent & ~shape->grandparent);
}

/*
 * Finds or adds a shape, and returns its index. When the table is full, a shape that compares fewer
 * bytes is used, which only lets more files through. The last shape compares none.
 */
static u64 find_shape(struct ebpf *ebpf, const struct name_words *shape)
{
    struct name_filter *names = &ebpf->shared->names;
    for (u64 i = 0; i < ebpf->shape_count; i++) {
        if (!memcmp(&names->shapes[i], shape, sizeof(*shape)))
            return i;
    }
    if (ebpf->shape_count < NAME_SHAPES - 1) {
        names->shapes[ebpf->shape_count] = *shape;
        return ebpf->shape_count++;
    }
    for (u64 i = 0; i < NAME_SHAPES - 1; i++) {
        if (covers(shape, &names->shapes[i]))
            return i;
    }
    ebpf->shape_count = NAME_SHAPES;
    return NAME_SHAPES - 1;
}

static void add_key(struct ebpf *ebpf, u64 key)
{
    if (bpf_map_update_elem(bpf_map__fd(ebpf->hooks->maps.watched_names), &key, &(u8){1}, BPF_ANY))
        __atomic_fetch_add(&ebpf->shared->losses[LOSS_NAME_TABLE], 1, __ATOMIC_RELAXED);
}

static void open_sieves(struct name_filter *names, const struct name_words *name,
                        const struct name_words *spelled, u64 shape)
{
    for (int i = 0; i < NAME_SIEVES; i++) {
        u8 wanted = sieve_byte(name, i), mask = sieve_byte(spelled, i);
        for (size_t byte = 0; byte < ARRAY_SIZE(names->sieves[i]); byte++) {
            if (!((byte ^ wanted) & mask))
                names->sieves[i][byte] |= 1U << shape;
        }
    }
}

static void add_pattern(struct ebpf *ebpf, const char *pattern)
{
    struct name_words name, shape;
    size_t len = strlen(pattern);
    struct component last = pop_component(pattern, &len);
    name.head = head_of(last, &shape.head);
    name.tail = tail_of(last, &shape.tail);
    name.parent = head_of(pop_component(pattern, &len), &shape.parent);
    name.grandparent = head_of(pop_component(pattern, &len), &shape.grandparent);
    /*
     * Every open is tested against each shape, so fewer shapes are faster. A pattern whose name and
     * parent are literal is selective enough without its grandparent.
     */
    if (shape.head == ALL_BYTES && shape.parent == ALL_BYTES)
        shape.grandparent = 0;

    struct name_filter *names = &ebpf->shared->names;
    u64 index = find_shape(ebpf, &shape);
    add_key(ebpf, name_key(&name, &names->shapes[index], index));
    open_sieves(names, &name, &shape, index);
    __atomic_fetch_add(&ebpf->shared->name_changes, 1, __ATOMIC_RELEASE);
}

/*
 * The filter sees a path's last three components, so it recognises a directory's files down to two
 * levels. Deeper files are watched only if they are flagged by inode.
 */
void ebpf_watch_path(struct sensor *sensor, const char *pattern)
{
    if (!text_ends_with(pattern, "/**")) {
        add_pattern(ebpf_of(sensor), pattern);
        return;
    }
    int directory = (int)strlen(pattern) - 2;
    _cleanup_free_ char *near = xformat("%.*s*", directory, pattern);
    _cleanup_free_ char *far = xformat("%.*s*/*", directory, pattern);
    add_pattern(ebpf_of(sensor), near);
    add_pattern(ebpf_of(sensor), far);
}

void ebpf_watch_variable(struct sensor *sensor, const char *name)
{
    union variable_name padded = {0};
    memcpy(padded.text, name, strnlen(name, sizeof(padded.text) - 1));
    add_key(ebpf_of(sensor), variable_key(&padded));
}
