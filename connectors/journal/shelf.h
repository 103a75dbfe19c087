/* shelf.h: the files of one journal: which there are, which takes the next block, and which must go. Those of
 * an indexed journal are listed once and then remembered, since there may be thousands. Thread-safe. */
#pragma once

#include "connectors/journal/block.h"

typedef struct Shelf Shelf;
typedef ARRAY(JournalFile) JournalFileList;

MUST_USE Shelf *shelf_open(const char *folder, bool is_indexed, Arena *owner, Error *error);
/* Oldest first. */
MUST_USE bool shelf_list(Shelf *shelf, Arena *arena, JournalFileList *files, Error *error);

/* The size at which an indexed journal begins another file. No block should have much more, uncompressed. */
size_t shelf_file_bytes(Shelf *shelf);
/* Gives the file for a block of that length and summary, which it takes in. One thread at a time writes. */
JournalFile shelf_make_room(Shelf *shelf, int32_t day, size_t length, Summary summary);
/* That file has been written. */
void shelf_note(Shelf *shelf, JournalFile file);

void shelf_delete_before(Shelf *shelf, int32_t day);
void shelf_set_limit(Shelf *shelf, uint64_t bytes);
