#include "base/charset.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/utf8.h>

static const Charset charsets[] = {
    {"UTF8", CHARSET_UTF8, NULL, " utf8 unicode "},
    {"SQL_ASCII", CHARSET_RAW, NULL, " sqlascii "},
    {"LATIN1", CHARSET_SINGLE_BYTE, "ISO-8859-1", " latin1 iso88591 "},
    {"LATIN2", CHARSET_SINGLE_BYTE, "ISO-8859-2", " latin2 iso88592 "},
    {"LATIN3", CHARSET_SINGLE_BYTE, "ISO-8859-3", " latin3 iso88593 "},
    {"LATIN4", CHARSET_SINGLE_BYTE, "ISO-8859-4", " latin4 iso88594 "},
    {"LATIN5", CHARSET_SINGLE_BYTE, "ISO-8859-9", " latin5 iso88599 "},
    {"LATIN6", CHARSET_SINGLE_BYTE, "ISO-8859-10", " latin6 iso885910 "},
    {"LATIN7", CHARSET_SINGLE_BYTE, "ISO-8859-13", " latin7 iso885913 "},
    {"LATIN8", CHARSET_SINGLE_BYTE, "ISO-8859-14", " latin8 iso885914 "},
    {"LATIN9", CHARSET_SINGLE_BYTE, "ISO-8859-15", " latin9 iso885915 "},
    {"ISO_8859_5", CHARSET_SINGLE_BYTE, "ISO-8859-5", " iso88595 "},
    {"ISO_8859_6", CHARSET_SINGLE_BYTE, "ISO-8859-6", " iso88596 "},
    {"ISO_8859_7", CHARSET_SINGLE_BYTE, "ISO-8859-7", " iso88597 "},
    {"ISO_8859_8", CHARSET_SINGLE_BYTE, "ISO-8859-8", " iso88598 "},
    {"KOI8R", CHARSET_SINGLE_BYTE, "KOI8-R", " koi8r koi8 "},
    {"KOI8U", CHARSET_SINGLE_BYTE, "KOI8-U", " koi8u "},
    {"WIN866", CHARSET_SINGLE_BYTE, "cp866", " win866 windows866 alt "},
    {"WIN874", CHARSET_SINGLE_BYTE, "windows-874", " win874 windows874 "},
    {"WIN1250", CHARSET_SINGLE_BYTE, "windows-1250", " win1250 windows1250 "},
    {"WIN1251", CHARSET_SINGLE_BYTE, "windows-1251", " win1251 windows1251 win "},
    {"WIN1252", CHARSET_SINGLE_BYTE, "windows-1252", " win1252 windows1252 "},
    {"WIN1253", CHARSET_SINGLE_BYTE, "windows-1253", " win1253 windows1253 "},
    {"WIN1254", CHARSET_SINGLE_BYTE, "windows-1254", " win1254 windows1254 "},
    {"WIN1255", CHARSET_SINGLE_BYTE, "windows-1255", " win1255 windows1255 "},
    {"WIN1256", CHARSET_SINGLE_BYTE, "windows-1256", " win1256 windows1256 "},
    {"WIN1257", CHARSET_SINGLE_BYTE, "windows-1257", " win1257 windows1257 "},
    {"WIN1258", CHARSET_SINGLE_BYTE, "windows-1258", " win1258 windows1258 abc tcvn tcvn5712 vscii "},
    {"LATIN10", CHARSET_UNSUPPORTED, NULL, " latin10 iso885916 "},
    {"BIG5", CHARSET_UNSUPPORTED, NULL, " big5 win950 windows950 "},
    {"EUC_CN", CHARSET_UNSUPPORTED, NULL, " euccn "},
    {"EUC_JIS_2004", CHARSET_UNSUPPORTED, NULL, " eucjis2004 "},
    {"EUC_JP", CHARSET_UNSUPPORTED, NULL, " eucjp "},
    {"EUC_KR", CHARSET_UNSUPPORTED, NULL, " euckr "},
    {"EUC_TW", CHARSET_UNSUPPORTED, NULL, " euctw "},
    {"GB18030", CHARSET_UNSUPPORTED, NULL, " gb18030 "},
    {"GBK", CHARSET_UNSUPPORTED, NULL, " gbk win936 windows936 "},
    {"JOHAB", CHARSET_UNSUPPORTED, NULL, " johab "},
    {"MULE_INTERNAL", CHARSET_UNSUPPORTED, NULL, " muleinternal "},
    {"SHIFT_JIS_2004", CHARSET_UNSUPPORTED, NULL, " shiftjis2004 "},
    {"SJIS", CHARSET_UNSUPPORTED, NULL, " sjis shiftjis mskanji win932 windows932 "},
    {"UHC", CHARSET_UNSUPPORTED, NULL, " uhc win949 windows949 "},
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

enum {
    ASCII_COUNT = 128,
    CHARACTER_LIMIT = 0x2600, /* none of these sets has a character beyond the drawing of boxes */
};

/* ASCII is the same in all of them. Zero stands for no counterpart. */
struct CharsetTable {
    const Charset *charset;
    UChar characters[UINT8_MAX + 1];
    uint8_t bytes[CHARACTER_LIMIT];
};

const CharsetTable *charset_load_table(const Charset *charset, Arena *arena, Error *error) {
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open(charset->icu_name, &status);
    if (U_FAILURE(status)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not load encoding \"%s\": %s", charset->name,
             u_errorName(status));
    }
    CharsetTable *table = NEW(arena, CharsetTable);
    table->charset = charset;
    for (int code = ASCII_COUNT; code <= UINT8_MAX; code++) {
        UChar character = 0;
        status = U_ZERO_ERROR;
        ucnv_toUChars(converter, &character, 1, &(char){(char)code}, 1, &status);
        /* ICU fills the gaps of Windows' code pages with control characters, and one in Greek with "ª". */
        bool is_gap = character < ASCII_COUNT || character >= CHARACTER_LIMIT ||
                      (charset->name[0] == 'W' && u_isISOControl(character)) ||
                      (strcmp(charset->name, "WIN1253") == 0 && code == 0xAA);
        if (!is_gap) {
            table->characters[code] = character;
            table->bytes[character] = (uint8_t)code;
        }
    }
    ucnv_close(converter);
    return table;
}

static MUST_USE char *reject_character(const char *bytes, size_t length, const char *from, const char *to,
                                       Error *error) {
    char shown[U8_MAX_LENGTH * sizeof " 0x00"] = "";
    for (size_t at = 0, end = 0; at < length; at++) {
        end += (size_t)snprintf(shown + end, sizeof shown - end, " 0x%02x", (uint8_t)bytes[at]);
    }
    FAIL(error, SQLSTATE_UNTRANSLATABLE_CHARACTER,
         "character with byte sequence%s in encoding \"%s\" has no equivalent in encoding \"%s\"", shown,
         from, to);
}

char *charset_decode(const CharsetTable *table, const char *bytes, size_t length, char *output,
                     Error *error) {
    size_t written = 0;
    for (size_t at = 0; at < length; at++) {
        uint8_t code = (uint8_t)bytes[at];
        UChar character = code < ASCII_COUNT ? code : table->characters[code];
        if (character == 0) {
            return reject_character(bytes + at, 1, table->charset->name, "UTF8", error);
        }
        U8_APPEND_UNSAFE(output, written, character);
    }
    return output + written;
}

char *charset_encode(const CharsetTable *table, const char *text, size_t length, char *output, Error *error) {
    for (size_t at = 0; at < length;) {
        size_t start = at;
        UChar32 character = 0;
        U8_NEXT_UNSAFE(text, at, character);
        int code = character < ASCII_COUNT       ? character
                   : character < CHARACTER_LIMIT ? table->bytes[character]
                                                 : 0;
        if (code == 0) {
            return reject_character(text + start, at - start, "UTF8", table->charset->name, error);
        }
        *output++ = (char)code;
    }
    return output;
}
