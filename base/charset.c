#include "base/charset.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/utf8.h>

#include "base/utf8.h"

typedef struct CodeRange {
    uint16_t first;
    uint16_t last;
} CodeRange;

/* Characters in a row that have codes in a row, where PostgreSQL's tables differ from ICU's. */
typedef struct Correction {
    uint16_t code;
    UChar character;
    uint8_t count;
    bool is_one_way; /* the code is not read as the character */
} Correction;

struct DoubleByteForm {
    CodeRange singles; /* bytes beyond ASCII that are a character by themselves */
    CodeRange leads[2];
    CodeRange trails[2];
    CodeRange extension; /* codes that only ICU's variant has */
    bool has_private_use;
    const Correction *corrections; /* up to one with no count */
};

static const Correction korean_corrections[] = {{0xA2E8, 0x327E, 1, false}, {0}};
static const Correction euc_cn_corrections[] = {{0xA3A7, 0xFF07, 1, false}, {0}};
static const Correction gbk_corrections[] = {{0x0080, 0x20AC, 1, true}, {0}};
static const Correction japanese_corrections[] = {
    {0x005C, 0x00A5, 1, true},  {0x007E, 0x203E, 1, true},   {0x8160, 0x301C, 1, true},
    {0x8161, 0x2016, 1, true},  {0x817C, 0x2212, 1, true},   {0x8191, 0x00A2, 2, true},
    {0x81CA, 0x00AC, 1, true},  {0xFA4A, 0x2160, 10, false}, {0xFA58, 0x3231, 1, false},
    {0xFA59, 0x2116, 1, false}, {0xFA5A, 0x2121, 1, false},  {0},
};

static const DoubleByteForm euc_cn_form = {.leads = {{0xA1, 0xFE}},
                                           .trails = {{0xA1, 0xFE}},
                                           .extension = {0xFEE0, 0xFEFE},
                                           .corrections = euc_cn_corrections};
static const DoubleByteForm euc_kr_form = {
    .leads = {{0xA1, 0xFE}}, .trails = {{0xA1, 0xFE}}, .corrections = korean_corrections};
static const DoubleByteForm gbk_form = {
    .leads = {{0x80, 0xFF}}, .trails = {{0x01, 0xFF}}, .corrections = gbk_corrections};
static const DoubleByteForm sjis_form = {.singles = {0xA1, 0xDF},
                                         .leads = {{0x81, 0x9F}, {0xE0, 0xFC}},
                                         .trails = {{0x40, 0x7E}, {0x80, 0xFC}},
                                         .corrections = japanese_corrections};
static const DoubleByteForm uhc_form = {.leads = {{0x80, 0xFF}},
                                        .trails = {{0x01, 0xFF}},
                                        .has_private_use = true,
                                        .corrections = korean_corrections};

static const Charset charsets[] = {
    {"UTF8", CHARSET_UTF8, NULL, " utf8 unicode ", NULL},
    {"SQL_ASCII", CHARSET_RAW, NULL, " sqlascii ", NULL},
    {"LATIN1", CHARSET_SINGLE_BYTE, "ISO-8859-1", " latin1 iso88591 ", NULL},
    {"LATIN2", CHARSET_SINGLE_BYTE, "ISO-8859-2", " latin2 iso88592 ", NULL},
    {"LATIN3", CHARSET_SINGLE_BYTE, "ISO-8859-3", " latin3 iso88593 ", NULL},
    {"LATIN4", CHARSET_SINGLE_BYTE, "ISO-8859-4", " latin4 iso88594 ", NULL},
    {"LATIN5", CHARSET_SINGLE_BYTE, "ISO-8859-9", " latin5 iso88599 ", NULL},
    {"LATIN6", CHARSET_SINGLE_BYTE, "ISO-8859-10", " latin6 iso885910 ", NULL},
    {"LATIN7", CHARSET_SINGLE_BYTE, "ISO-8859-13", " latin7 iso885913 ", NULL},
    {"LATIN8", CHARSET_SINGLE_BYTE, "ISO-8859-14", " latin8 iso885914 ", NULL},
    {"LATIN9", CHARSET_SINGLE_BYTE, "ISO-8859-15", " latin9 iso885915 ", NULL},
    {"ISO_8859_5", CHARSET_SINGLE_BYTE, "ISO-8859-5", " iso88595 ", NULL},
    {"ISO_8859_6", CHARSET_SINGLE_BYTE, "ISO-8859-6", " iso88596 ", NULL},
    {"ISO_8859_7", CHARSET_SINGLE_BYTE, "ISO-8859-7", " iso88597 ", NULL},
    {"ISO_8859_8", CHARSET_SINGLE_BYTE, "ISO-8859-8", " iso88598 ", NULL},
    {"KOI8R", CHARSET_SINGLE_BYTE, "KOI8-R", " koi8r koi8 ", NULL},
    {"KOI8U", CHARSET_SINGLE_BYTE, "KOI8-U", " koi8u ", NULL},
    {"WIN866", CHARSET_SINGLE_BYTE, "cp866", " win866 windows866 alt ", NULL},
    {"WIN874", CHARSET_SINGLE_BYTE, "windows-874", " win874 windows874 ", NULL},
    {"WIN1250", CHARSET_SINGLE_BYTE, "windows-1250", " win1250 windows1250 ", NULL},
    {"WIN1251", CHARSET_SINGLE_BYTE, "windows-1251", " win1251 windows1251 win ", NULL},
    {"WIN1252", CHARSET_SINGLE_BYTE, "windows-1252", " win1252 windows1252 ", NULL},
    {"WIN1253", CHARSET_SINGLE_BYTE, "windows-1253", " win1253 windows1253 ", NULL},
    {"WIN1254", CHARSET_SINGLE_BYTE, "windows-1254", " win1254 windows1254 ", NULL},
    {"WIN1255", CHARSET_SINGLE_BYTE, "windows-1255", " win1255 windows1255 ", NULL},
    {"WIN1256", CHARSET_SINGLE_BYTE, "windows-1256", " win1256 windows1256 ", NULL},
    {"WIN1257", CHARSET_SINGLE_BYTE, "windows-1257", " win1257 windows1257 ", NULL},
    {"WIN1258", CHARSET_SINGLE_BYTE, "windows-1258", " win1258 windows1258 abc tcvn tcvn5712 vscii ", NULL},
    {"EUC_CN", CHARSET_DOUBLE_BYTE, "ibm-1383", " euccn ", &euc_cn_form},
    {"EUC_KR", CHARSET_DOUBLE_BYTE, "windows-949", " euckr ", &euc_kr_form},
    {"GBK", CHARSET_DOUBLE_BYTE, "windows-936", " gbk win936 windows936 ", &gbk_form},
    {"SJIS", CHARSET_DOUBLE_BYTE, "ibm-943_P15A-2003", " sjis shiftjis mskanji win932 windows932 ",
     &sjis_form},
    {"UHC", CHARSET_DOUBLE_BYTE, "windows-949", " uhc win949 windows949 ", &uhc_form},
    {"LATIN10", CHARSET_UNSUPPORTED, NULL, " latin10 iso885916 ", NULL},
    {"BIG5", CHARSET_UNSUPPORTED, NULL, " big5 win950 windows950 ", NULL},
    {"EUC_JIS_2004", CHARSET_UNSUPPORTED, NULL, " eucjis2004 ", NULL},
    {"EUC_JP", CHARSET_UNSUPPORTED, NULL, " eucjp ", NULL},
    {"EUC_TW", CHARSET_UNSUPPORTED, NULL, " euctw ", NULL},
    {"GB18030", CHARSET_UNSUPPORTED, NULL, " gb18030 ", NULL},
    {"JOHAB", CHARSET_UNSUPPORTED, NULL, " johab ", NULL},
    {"MULE_INTERNAL", CHARSET_UNSUPPORTED, NULL, " muleinternal ", NULL},
    {"SHIFT_JIS_2004", CHARSET_UNSUPPORTED, NULL, " shiftjis2004 ", NULL},
};

const Charset *charset_find(const char *name, size_t length) {
    char word[32] = " ";
    size_t end = 1;
    for (size_t at = 0; at < length && end < sizeof word - 2; at++) {
        if (isalnum((unsigned char)name[at])) {
            word[end++] = (char)tolower((unsigned char)name[at]);
        }
    }
    word[end] = ' ';
    for (size_t index = 0; index < COUNT_OF(charsets); index++) {
        if (strstr(charsets[index].aliases, word) != NULL) {
            return &charsets[index];
        }
    }
    return NULL;
}

/* The form of characters. */

enum {
    ASCII_COUNT = 128,
    SINGLE_BYTE_CHARACTER_LIMIT = 0x2600, /* none of those sets has one beyond the drawing of boxes */
};

static bool range_holds(CodeRange range, unsigned code) {
    return code >= range.first && code <= range.last && code != 0;
}

static size_t character_bytes(const Charset *charset, uint8_t first) {
    return first < ASCII_COUNT || charset->form == NULL || range_holds(charset->form->singles, first) ? 1 : 2;
}

static bool pair_is_well_formed(const DoubleByteForm *form, uint8_t lead, uint8_t trail) {
    return (range_holds(form->leads[0], lead) || range_holds(form->leads[1], lead)) &&
           (range_holds(form->trails[0], trail) || range_holds(form->trails[1], trail));
}

typedef struct ShownBytes {
    char text[U8_MAX_LENGTH * sizeof " 0x00"];
} ShownBytes;

static ShownBytes show_bytes(const char *bytes, size_t length) {
    ShownBytes shown = {""};
    for (size_t at = 0, end = 0; at < length; at++) {
        end += (size_t)snprintf(shown.text + end, sizeof shown.text - end, " 0x%02x", (uint8_t)bytes[at]);
    }
    return shown;
}

/* The bytes that the first character takes. */
static MUST_USE size_t measure_character(const Charset *charset, const char *bytes, size_t length,
                                         Error *error) {
    size_t size = character_bytes(charset, (uint8_t)bytes[0]);
    if (size == 1
            ? bytes[0] == '\0'
            : length < size || !pair_is_well_formed(charset->form, (uint8_t)bytes[0], (uint8_t)bytes[1])) {
        FAIL(error, SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"%s\":%s",
             charset->name, show_bytes(bytes, LESSER(size, length)).text);
    }
    return size;
}

bool charset_count_characters(const Charset *charset, const char *bytes, size_t length, size_t *count,
                              Error *error) {
    if (charset->kind == CHARSET_UTF8) {
        TRY(utf8_check_text(bytes, length, error));
        *count = utf8_count_characters(bytes, length);
        return true;
    }
    *count = 0;
    for (size_t at = 0, size = 0; at < length; at += size, ++*count) {
        TRY(size = measure_character(charset, bytes + at, length - at, error));
    }
    return true;
}

/* Tables. */

/* A code is a character's bytes as a big-endian number. ASCII is left out, and zero stands for none. */
struct CharsetTable {
    const Charset *charset;
    UChar *characters;
    uint16_t *codes;
    UChar32 character_limit;
};

/* ICU fills the gaps of Windows' code pages with control characters, and one in Greek with "ª". */
static bool is_gap(const Charset *charset, unsigned code, UChar character) {
    const DoubleByteForm *form = charset->form;
    if (form == NULL) {
        return (charset->name[0] == 'W' && u_isISOControl(character)) ||
               (strcmp(charset->name, "WIN1253") == 0 && code == 0xAA);
    }
    return range_holds(form->extension, code) ||
           (u_charType(character) == U_PRIVATE_USE_CHAR && !form->has_private_use);
}

static void table_learn(CharsetTable *table, UConverter *converter, unsigned code) {
    int32_t length = code > UINT8_MAX ? 2 : 1;
    const char pair[] = {(char)(code >> 8), (char)code};
    const char *bytes = pair + sizeof pair - length;
    UErrorCode status = U_ZERO_ERROR;
    UChar character = 0;
    if (ucnv_toUChars(converter, &character, 1, bytes, length, &status) != 1 || U_FAILURE(status) ||
        character < ASCII_COUNT || character >= table->character_limit ||
        is_gap(table->charset, code, character)) {
        return;
    }
    table->characters[code] = character;
    /* Several codes may be read as one character, which is written as only one of them. */
    char written[sizeof pair];
    if (ucnv_fromUChars(converter, written, sizeof written, &character, 1, &status) == length &&
        memcmp(written, bytes, (size_t)length) == 0) {
        table->codes[character] = (uint16_t)code;
    }
}

static void table_correct(CharsetTable *table, uint16_t code, UChar character, bool is_one_way) {
    if (!is_one_way) {
        table->codes[table->characters[code]] = 0;
        table->characters[code] = character;
    }
    table->codes[character] = code;
}

static void table_learn_pairs(CharsetTable *table, UConverter *converter, const DoubleByteForm *form) {
    for (unsigned code = ASCII_COUNT << 8; code <= UINT16_MAX; code++) {
        if (pair_is_well_formed(form, (uint8_t)(code >> 8), (uint8_t)code)) {
            table_learn(table, converter, code);
        }
    }
    for (const Correction *correction = form->corrections; correction->count > 0; correction++) {
        for (unsigned step = 0; step < correction->count; step++) {
            table_correct(table, (uint16_t)(correction->code + step), (UChar)(correction->character + step),
                          correction->is_one_way);
        }
    }
}

const CharsetTable *charset_load_table(const Charset *charset, Arena *arena, Error *error) {
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open(charset->icu_name, &status);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    if (U_FAILURE(status)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not load encoding \"%s\": %s", charset->name,
             u_errorName(status));
    }
    const DoubleByteForm *form = charset->form;
    CharsetTable *table = NEW(arena, CharsetTable);
    table->charset = charset;
    table->character_limit = form == NULL ? SINGLE_BYTE_CHARACTER_LIMIT : UINT16_MAX + 1;
    table->characters = NEW_ARRAY(arena, UChar, (form == NULL ? UINT8_MAX : UINT16_MAX) + 1);
    table->codes = NEW_ARRAY(arena, uint16_t, (size_t)table->character_limit);
    for (unsigned code = ASCII_COUNT; code <= UINT8_MAX; code++) {
        if (character_bytes(charset, (uint8_t)code) == 1) {
            table_learn(table, converter, code);
        }
    }
    if (form != NULL) {
        table_learn_pairs(table, converter, form);
    }
    ucnv_close(converter);
    return table;
}

struct CharsetCache {
    pthread_mutex_t lock;
    Arena *arena;
    const CharsetTable *tables[COUNT_OF(charsets)];
};

CharsetCache *charset_cache_create(Arena *owner) {
    CharsetCache *cache = NEW(owner, CharsetCache);
    *cache = (CharsetCache){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena_create_child(owner)};
    return cache;
}

const CharsetTable *charset_cache_get(CharsetCache *cache, const Charset *charset, Error *error) {
    const CharsetTable **place = &cache->tables[charset - charsets];
    pthread_mutex_lock(&cache->lock);
    if (*place == NULL) {
        *place = charset_load_table(charset, cache->arena, error);
    }
    const CharsetTable *table = *place;
    pthread_mutex_unlock(&cache->lock);
    return table;
}

/* Conversion. */

size_t charset_character_bytes(const CharsetTable *table, char first) {
    return character_bytes(table->charset, (uint8_t)first);
}

static MUST_USE char *reject_character(const char *bytes, size_t length, const char *from, const char *to,
                                       Error *error) {
    FAIL(error, SQLSTATE_UNTRANSLATABLE_CHARACTER,
         "character with byte sequence%s in encoding \"%s\" has no equivalent in encoding \"%s\"",
         show_bytes(bytes, length).text, from, to);
}

char *charset_decode(const CharsetTable *table, const char *bytes, size_t length, char *output,
                     Error *error) {
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        if ((signed char)bytes[at] > 0) {
            output[written++] = bytes[at++];
            continue;
        }
        size_t size = measure_character(table->charset, bytes + at, length - at, error);
        TRY(size);
        const uint8_t *start = (const uint8_t *)bytes + at;
        UChar character = table->characters[size == 1 ? start[0] : start[0] << 8 | start[1]];
        if (character == 0) {
            return reject_character(bytes + at, size, table->charset->name, "UTF8", error);
        }
        U8_APPEND_UNSAFE(output, written, character);
        at += size;
    }
    return output + written;
}

char *charset_encode(const CharsetTable *table, const char *text, size_t length, char *output, Error *error) {
    for (size_t at = 0; at < length;) {
        size_t start = at;
        UChar32 character = 0;
        U8_NEXT(text, at, length, character);
        int code = character < ASCII_COUNT              ? character
                   : character < table->character_limit ? table->codes[character]
                                                        : 0;
        if (code <= 0) {
            return reject_character(text + start, at - start, "UTF8", table->charset->name, error);
        }
        if (code > UINT8_MAX) {
            *output++ = (char)(code >> 8);
        }
        *output++ = (char)code;
    }
    return output;
}

bool charset_append(CharsetConversion *convert, const CharsetTable *table, const char *bytes, size_t length,
                    Buffer *output, Error *error) {
    if (table == NULL) {
        buffer_append(output, bytes, length);
        return true;
    }
    char *start = buffer_reserve(output, convert == charset_decode ? 3 * length : length);
    const char *end = convert(table, bytes, length, start, error);
    TRY(end);
    output->length += (size_t)(end - start);
    return true;
}
