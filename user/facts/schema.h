/* How each member of a fact is spelled in JSON. The encoder and the decoder both follow it. */
#pragma once

#include "facts/names.h"

enum member_type {
    MEMBER_TEXT,
    MEMBER_BOOL,
    MEMBER_U16,
    MEMBER_U32,
    MEMBER_S32,
    MEMBER_U64,
    MEMBER_TIME,    /* decimal digits in a string */
    MEMBER_ID,      /* 16 hexadecimal digits in a string */
    MEMBER_WORD,    /* an enum, by its name */
    MEMBER_ADDRESS, /* a string */
    MEMBER_PROCESS, /* [pid, start] */
    MEMBER_TEXTS,   /* this and the rest are a LIST() */
    MEMBER_IDS,
    MEMBER_SIGHTINGS,
};

struct fact_member {
    const char *key;
    size_t key_len;
    size_t offset;
    size_t size;
    enum member_type type;
    bool required; /* it is written even if it is zero; other members are then left out */
    const struct names *words;
};

typedef LIST(struct fact_member) member_list;

/* Offsets count from a struct fact. "type" comes before these, and is no member. */
extern const member_list common_members;
extern const member_list body_members[FACT_TYPES];
/* Offsets count from a struct sighting. */
extern const member_list sighting_members;
