#include "preload/library/x86.h"

#include <string.h>

#include "base/memory.h"

#define LENGTH_MAX 15
/* Prefixes aside, no step below reads further than this. */
#define BODY_MAX 17
#define REX_W 8
#define REX_R 4
#define REX_B 1

/*
 * What follows each opcode in 64-bit mode, sixteen opcodes to a line:
 *   .  nothing       m  ModRM             b  a byte            B  ModRM and a byte
 *   w  two bytes     z  two or four       Z  ModRM and z       d  four bytes
 *   v  z, or eight   a  an address        e  three bytes       t  ModRM, and for TEST b or z
 *   p  it is a prefix                     x  it leads to another table      !  invalid
 */
static const char one_byte[] = "mmmmbz!!mmmmbz!x"
                               "mmmmbz!!mmmmbz!!"
                               "mmmmbzp!mmmmbzp!"
                               "mmmmbzp!mmmmbzp!"
                               "pppppppppppppppp"
                               "................"
                               "!!xmppppzZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZ!Bmmmmmmmmmmmm"
                               "..........!....."
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.xxBZe.w..b!."
                               "mmmm!!!.mmmmmmmm"
                               "bbbbbbbbdd!b...."
                               "p.pp..tt......mm";
static const char two_bytes[] = "mmmm!.....!.!m.B"
                                "mmmmmmmmmmmmmmmm"
                                "mmmm!!!!mmmmmmmm"
                                "......!.x!x!!!!!"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "BBBBmmm.mm!!mmmm"
                                "dddddddddddddddd"
                                "mmmmmmmmmmmmmmmm"
                                "...mBmmm...mBmmm"
                                "mmmmmmmmmmBmmmmm"
                                "mmBmBBBm........"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm";

struct x86_decoder {
    const uint8_t *at;
    uint8_t rex;
    bool short_operand, short_address;
};

static void read_prefixes(struct x86_decoder *decoder, const uint8_t *limit)
{
    for (; decoder->at < limit && one_byte[*decoder->at] == 'p'; decoder->at++) {
        decoder->rex = (*decoder->at & 0xf0) == 0x40 ? *decoder->at : 0;
        decoder->short_operand |= *decoder->at == 0x66;
        decoder->short_address |= *decoder->at == 0x67;
    }
}

/* After the first byte of a VEX or EVEX prefix. */
static char read_vector_opcode(struct x86_decoder *decoder, uint8_t first)
{
    unsigned table = first == 0xc5 ? 1 : *decoder->at & 7;
    decoder->at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    char form = two_bytes[*decoder->at++];
    if (table == 1 && (form == 'B' || form == '.'))
        return form;
    return table == 3 ? 'B' : 'm';
}

/* Returns the opcode's letter. */
static char read_opcode(struct x86_decoder *decoder, unsigned *opcode)
{
    uint8_t first = *decoder->at++;
    *opcode = one_byte[first] == 'x' ? X86_OTHER : first;
    if (one_byte[first] != 'x')
        return one_byte[first];
    if (first != 0x0f)
        return read_vector_opcode(decoder, first);

    uint8_t second = *decoder->at++;
    if (two_bytes[second] != 'x') {
        *opcode = X86_TWO_BYTES | second;
        return two_bytes[second];
    }
    decoder->at++;
    return second == 0x3a ? 'B' : 'm';
}

static void read_modrm(struct x86_decoder *decoder, struct x86_instruction *out)
{
    uint8_t modrm = *decoder->at++, mode = modrm >> 6, base = modrm & 7;
    out->reg = (modrm >> 3 & 7) | (decoder->rex & REX_R ? 8 : 0);
    out->rm = mode == 3 ? base | (decoder->rex & REX_B ? 8 : 0) : X86_MEMORY;
    if (mode != 3 && base == 4)
        base = *decoder->at++ & 7;
    if (mode == 2 || (mode == 0 && base == 5))
        decoder->at += 4;
    else if (mode == 1)
        decoder->at++;
}

static size_t immediate_size(const struct x86_decoder *decoder, char form,
                             const struct x86_instruction *instruction)
{
    size_t operand = decoder->short_operand && !(decoder->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return decoder->rex & REX_W ? 8 : operand;
    case 'a':
        return decoder->short_address ? 4 : 8;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

bool x86_decode(struct x86_instruction *out, const uint8_t *code, const uint8_t *end)
{
    uint8_t padded[LENGTH_MAX + BODY_MAX];
    size_t room = end - code;
    if (room < sizeof(padded))
        code = memcpy(memset(padded, 0, sizeof(padded)), code, room);
    struct x86_decoder decoder = {.at = code};
    read_prefixes(&decoder, code + LENGTH_MAX);

    *out = (struct x86_instruction){0};
    char form = read_opcode(&decoder, &out->opcode);
    out->reg = (out->opcode & 7) | (decoder.rex & REX_B ? 8 : 0);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(&decoder, out);
    size_t size = immediate_size(&decoder, form, out);
    for (size_t i = 0; i < size; i++)
        out->immediate |= (uint64_t)decoder.at[i] << 8 * i;
    out->len = decoder.at + size - code;
    return form != '!' && form != 'p' && out->len <= MIN(room, LENGTH_MAX);
}
