/* A real credential file of the user's, and where in it each brokered secret stands. */
#pragma once

#include "broker/decoy/holdings.h"

struct real_file;

/* NULL if the file holds no brokered secret. */
struct real_file *real_file_new(const struct holdings *holdings, const struct held_text *held);
void real_file_free(struct real_file **file);

/*
 * Writes the secret's present value over the one that the file has, and warns if it cannot.
 * Returns false if the secret is not from this file.
 */
bool real_file_save(struct real_file *file, const struct held_secret *secret)
    __attribute__((nonnull));

typedef void new_value_handler(struct held_secret *secret, const char *value, void *context);

/* Reads the file again, and reports each secret in whose place another value stands. */
void real_file_follow(struct real_file *file, new_value_handler *handler, void *context);
