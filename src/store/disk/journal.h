/*
 * Where new records are safe from a crash until the database takes many at once. A commit rewrites several pages for
 * each record, and twice; this writes the record once. The file is written over in place, which changes no metadata.
 *
 * It is a row of appends, each at a multiple of JOURNAL_ALIGNMENT: its size, a page of records (store/scan.h), and a
 * checksum. Those of an earlier round may follow; the database has their records already.
 */
#pragma once

#include "store/archive.h"

typedef struct Journal {
    uint64_t room; /* 0 until the database has all that is to be written */
    uint64_t end;
} Journal;

/* Adds the records of the journal beside this database to the catalog; with -EBADMSG, all that are intact. */
MUST_CHECK int journal_replay(const char *file, Archive *archive);

/* Adds the items that are to be written, if it has room for all. False means that the database must take them. */
bool journal_append(Journal *journal, const char *file, Archive *archive);
