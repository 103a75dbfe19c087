/* lake_texts.h: those parsers of texts.c that read the names of files, and what is said of them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef void Parser(const char *first, const char *second, Arena *arena, Error *error);

Parser parse_xml, parse_url, parse_path, parse_schema, parse_property;
