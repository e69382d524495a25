/*
 * The audit's checks, and the state that they share. Each adds evidence to one or more questions.
 */
#pragma once

#include "audit/audit.h"
#include "audit/inventory.h"
#include "audit/recording.h"

struct audit {
    const struct rules *rules;
    struct audit_report *report;
    struct inventory inventory;
    struct recording *recording; /* or NULL */
};

/* The text may quote anything: it is redacted at the end, once every secret is known. */
void audit_add_evidence(struct audit *audit, enum question_id id, enum result result,
                        const char *format, ...) _printf_(4, 5);

/* These checks fill the inventory, so they run before the others. */
void check_processes(struct audit *audit);
void check_files(struct audit *audit);
int check_probes(struct audit *audit, const struct strings *urls);

void check_credentials(struct audit *audit);
void check_confinement(struct audit *audit);
