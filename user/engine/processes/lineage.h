/*
 * What a process runs, and who started it. Both are reference-counted, so that an alert can
 * describe a process and its ancestors after they have exited.
 */
#pragma once

#include "base/array.h"
#include "engine/marks/hop_chain.h"
#include "rules/program.h"

/* What one exec loaded. Forked children share it. */
struct process_image {
    unsigned refs;
    char *executable;
    char *script;
    char *directory;
    char *container; /* its id */
    char *user;
    uint32_t uid;
    bool fresh;
    enum program_location location;
    struct strings args;
    ARRAY(fingerprint_t) environment; /* the secrets in it, up to MAX_NAMED */
    bool environment_cut;             /* there were more */
};

struct lineage {
    unsigned refs;
    unsigned depth;
    struct process_id id;
    struct process_image *image; /* empty if the exec was not seen */
    struct lineage *parent;
};

/* In both, parent may be NULL. */
struct lineage *lineage_of_fork(struct process_id id, struct lineage *parent);
struct lineage *lineage_of_exec(struct process_id id, const struct exec_fact *exec,
                                struct lineage *parent);
/* Also changes the arguments of the children that share the image. */
void lineage_replace_args(struct lineage *lineage, const text_list *args);
struct lineage *lineage_ref(struct lineage *lineage);
void lineage_unref(struct lineage **lineage);

struct alert_process lineage_describe(const struct lineage *lineage);
/* Returns a new reference to a chain that ends with this process. before may be NULL. */
struct hop_chain *lineage_add_hop(struct hop_chain *before, const struct lineage *lineage);
