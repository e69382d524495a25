/* Reads or creates the key that fingerprints are made with. */
#pragma once

#include "base/buffer.h"
#include "secrets/vault.h"

struct key_file {
    int fd; /* or -1 if there is no key */
    char *path;
};

/*
 * Opens the file at path (--fingerprint-key), or else the key in the state directory. With create,
 * a missing key there is made. If path and state_directory are both NULL, fd is -1. Call
 * key_file_close() even if this fails. Errors are logged.
 */
int key_file_open(struct key_file *file, const char *path, const char *state_directory,
                  bool create);
/* Derives the key from an open file. Errors are logged. */
int key_file_read(const struct key_file *file, uint8_t key[FINGERPRINT_KEY_SIZE]);
/*
 * In the analyser: the key from the file, or else a random one. The first analyser leaves it in
 * store, an empty file in memory, so that those after it give the same fingerprints.
 */
int key_for_watch(const struct key_file *file, int store, uint8_t key[FINGERPRINT_KEY_SIZE]);
void key_file_close(struct key_file *file);
