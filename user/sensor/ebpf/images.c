#include "sensor/ebpf/images.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"

#define VERIFIER_LOG_SIZE (1 << 20)

struct program_image {
    const struct bpf_program *program;
    struct bpf_insn *code;
    size_t length;
    struct bpf_prog_load_opts options; /* with its own copies of the two tables */
};

struct image_load {
    struct program_image image; /* borrowed */
    struct image_target target;
    pthread_t thread;
    bool has_thread;
    int result;
    int *fd; /* NULL if it is to replace libbpf's empty program */
};

struct images {
    ARRAY(struct program_image) list;
    ARRAY(struct image_load *) loads;
};

/* libbpf's handlers are global, so this is where they put their copies. */
static struct images *collecting;

static struct bpf_insn *code_for(const struct program_image *image, struct image_target target)
{
    struct bpf_insn *code = xmemdup(image->code, image->length * sizeof(*code));
    for (size_t i = 0; target.old_map && i < image->length; i++) {
        if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) && code[i].src_reg == BPF_PSEUDO_MAP_FD &&
            code[i].imm == bpf_map__fd(target.old_map))
            code[i].imm = target.new_map;
    }
    return code;
}

static int load(const struct program_image *image, struct image_target target)
{
    _cleanup_free_ char *log = log_is_verbose() ? xalloc(VERIFIER_LOG_SIZE) : NULL;
    struct bpf_prog_load_opts options = image->options;
    options.expected_attach_type = target.attach_type;
    options.attach_btf_id = target.function;
    options.prog_flags |= target.type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0;
    options.log_buf = log;
    options.log_size = log ? VERIFIER_LOG_SIZE : 0;
    const char *name = bpf_program__name(image->program);
    _cleanup_free_ struct bpf_insn *code = code_for(image, target);
    int fd = bpf_prog_load(target.type, name, "GPL", code, image->length, &options);
    if (fd < 0 && log)
        fprintf(stderr, "The kernel refuses %s: %s\n%s", name, strerror(-fd), log);
    return fd;
}

static void *run_load(void *argument)
{
    struct image_load *job = argument;
    job->result = load(&job->image, job->target);
    return NULL;
}

static const struct program_image *image_of(const struct images *images,
                                            const struct bpf_program *program)
{
    const struct program_image *image = images->list.items;
    while (image->program != program)
        image++;
    return image;
}

int images_load(const struct images *images, const struct bpf_program *program,
                struct image_target target)
{
    return load(image_of(images, program), target);
}

void images_start(struct images *images, const struct bpf_program *program,
                  struct image_target target, int *fd)
{
    struct image_load *job = *array_push(&images->loads) = xalloc(sizeof(*job));
    *job = (struct image_load){*image_of(images, program), target, .fd = fd};
    job->has_thread = !pthread_create(&job->thread, NULL, run_load, job);
    if (!job->has_thread)
        run_load(job);
}

static int finish_load(struct image_load *job)
{
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    if (job->fd)
        *job->fd = job->result;
    if (job->fd || job->result < 0)
        return MIN(job->result, 0);
    _cleanup_close_ int loaded = job->result;
    return dup3(loaded, bpf_program__fd(job->image.program), O_CLOEXEC) < 0 ? -errno : 0;
}

int images_wait(struct images *images)
{
    int err = 0;
    array_each(job, &images->loads) {
        int result = finish_load(*job);
        err = err ?: result;
        free(*job);
    }
    images->loads.count = 0;
    return err;
}

static void *copy_table(const void *table, size_t count, size_t record_size)
{
    return count ? xmemdup(table, count * record_size) : NULL;
}

static int take_image(struct bpf_program *program, struct bpf_prog_load_opts *options, long starts)
{
    static struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                            {.code = BPF_JMP | BPF_EXIT}};
    struct program_image *image = array_push(&collecting->list);
    image->program = program;
    image->length = bpf_program__insn_cnt(program);
    image->code = copy_table(bpf_program__insns(program), image->length, sizeof(*image->code));
    /* The table of lines serves only the verifier's messages. */
    uint32_t lines = log_is_verbose() ? options->line_info_cnt : 0;
    image->options = (struct bpf_prog_load_opts){
        .sz = sizeof(image->options),
        .prog_btf_fd = options->prog_btf_fd,
        .func_info =
            copy_table(options->func_info, options->func_info_cnt, options->func_info_rec_size),
        .func_info_cnt = options->func_info_cnt,
        .func_info_rec_size = options->func_info_rec_size,
        .line_info = copy_table(options->line_info, lines, options->line_info_rec_size),
        .line_info_cnt = lines,
        .line_info_rec_size = options->line_info_rec_size,
    };
    struct image_target own = {bpf_program__type(program),
                               .attach_type = options->expected_attach_type};
    if (starts)
        images_start(collecting, program, own, NULL);
    options->func_info_cnt = options->line_info_cnt = 0;
    options->func_info = options->line_info = NULL;
    return bpf_program__set_insns(program, return_zero, ARRAY_SIZE(return_zero));
}

static void register_section(const char *section, enum bpf_prog_type type, bool starts)
{
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = starts,
                .prog_prepare_load_fn = take_image);
    libbpf_register_prog_handler(section, type, 0, &options);
}

static void register_sections(void)
{
    register_section("image/raw_tp", BPF_PROG_TYPE_RAW_TRACEPOINT, true);
    register_section("image/uprobe", BPF_PROG_TYPE_KPROBE, true);
    register_section("template", BPF_PROG_TYPE_RAW_TRACEPOINT, false);
}

struct images *images_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_sections);
    return collecting = xalloc(sizeof(*collecting));
}

void images_free(struct images **images)
{
    if (!*images)
        return;
    images_wait(*images);
    array_each(image, &(*images)->list) {
        free(image->code);
        free((void *)image->options.func_info);
        free((void *)image->options.line_info);
    }
    array_free(&(*images)->list);
    array_free(&(*images)->loads);
    free(take_ptr(*images));
}
