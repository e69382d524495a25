/*
 * Loads the sensor's large programs on threads of their own, and some of them more than once.
 *
 * libbpf loads one program after another, each for one place. So a program in a section "image/…"
 * or "template" is copied once libbpf has relocated it, and libbpf loads an empty one in its stead.
 * An "image/…" starts to load at once, and later takes the empty one's descriptor. A "template" is
 * only kept.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

struct images;

/* Call it before the skeleton is opened. */
struct images *images_new(void);
/* Waits for the loads, and frees the copies. */
void images_free(struct images **images);

/* What a program is loaded as. */
struct image_target {
    enum bpf_prog_type type;
    enum bpf_attach_type attach_type;
    uint32_t function; /* its id in the kernel's BTF, for BPF_PROG_TYPE_TRACING */
    /* If it is not NULL, the program uses the map with the descriptor new_map in its place. */
    const struct bpf_map *old_map;
    int new_map;
};

/* Returns the descriptor of another copy of a program, or -errno. */
int images_load(const struct images *images, const struct bpf_program *program,
                struct image_target target);
/* The same on a thread. It sets *fd by the time that images_wait() returns. */
void images_start(struct images *images, const struct bpf_program *program,
                  struct image_target target, int *fd);
/* Returns -errno if the kernel has refused a load that was started since the last wait. */
int images_wait(struct images *images);
