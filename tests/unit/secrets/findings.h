/* Collects what discovery reports, for the tests of discover.h. */
#pragma once

#include "secrets/discover.h"
#include "support.h"

#define FOUND_TEXT_MAX 4096

struct found {
    char kind[64];
    char value[FOUND_TEXT_MAX];
    char random[FOUND_TEXT_MAX];
    char raw[FOUND_TEXT_MAX];
    char homes[256]; /* with a space between */
    char key_id[256];
    char subject[256];
    uint64_t expires;
};

/* The distinct secrets of the last call, in order. Only the first few are kept. */
struct findings {
    struct found items[8];
    size_t count;
    struct strings spellings; /* all that is scanned for */
    int result;
    struct flaw flaw;
};

extern struct rules *catalogue;
int load_catalogue(void **state);
int free_catalogue(void **state);

const struct findings *find_in_variable(const char *name, const char *value);
const struct findings *find_in_text(const char *text, size_t len);
/* The path chooses the catalogue's entry. */
const struct findings *find_in_file(const char *path, const char *text, size_t len);
/* As a file of no vendor's, with the usual keys. */
const struct findings *find_in_format(enum file_format format, const char *text);
const struct findings *find_in_metadata(const char *body);

/* Each returns a string that lasts until free_catalogue(). */
const char *spell(const char *format, ...) _printf_(1, 2);
const char *fake_text(size_t len, const char *alphabet);
const char *fake_base64(const char *text);
/* Puts the secret for each @S, and its base64 for what stands between @[ and @]. */
const char *fill(const char *template, const char *secret);
const char *fake_jwt(const char *claims);
