/*
 * The daemon's symbol tables, fetched by readers when a file is first sampled and kept within a budget. A file can
 * change while its inode stays, so a table serves a new mapping only once a reader has seen the same stamp again.
 * A perf map is looked at again as samples come, the more often the more lately it has changed.
 */
#pragma once

#include "collect/profile/profile-reader.h"
#include "collect/reader/reader-job.h"
#include "decode/perfdata/perf-tasks.h"
#include "decode/perfdata/profile-tally.h"

#define SYMBOL_JOB_LIMIT 3

typedef struct KeptTable {
    FileStamp stamp;
    Buffer bytes; /* empty in a free slot */
    CodeTables tables;
    int64_t used_ns;
} KeptTable;

/* What is known of a Dso's symbols. */
typedef struct DsoState {
    FileStamp stamp;
    size_t slot;
    uint64_t trusted_until_ns; /* mappings made by then are of the file with that stamp */
    uint64_t whole_until_ns;   /* of a perf map: code that it lacks by then has no name */
    int64_t used_ns;
    int64_t retry_ns;
    unsigned n_failures;
    bool is_asked;
} DsoState;

typedef struct SymbolJob {
    Job job;
    DsoState *state;
    ReaderJobKind kind;
    DsoState before;   /* the state when it was asked for */
    uint64_t asked_ns; /* by the records' clock */
    bool is_reading;
} SymbolJob;

/* Fill the first three members. */
typedef struct LiveSymbols {
    Dispatcher *dispatcher;
    size_t budget;
    bool with_rules;
    int64_t now_ns;
    KeptTable *tables;
    size_t n_tables;
    size_t capacity;
    size_t n_bytes;
    SymbolJob jobs[SYMBOL_JOB_LIMIT];
    DsoState kernel;
    int kernel_result;
    uint32_t modules_digest;
    uint64_t n_unread;
    uint64_t n_over_budget;
} LiveSymbols;

void live_symbols_clear(LiveSymbols *symbols);

/* Takes in what readers have sent. Call it before each batch of the functions below. */
void live_symbols_advance(LiveSymbols *symbols);

/* Whose view of the file system a file is looked for in, and the time of the newest record. */
typedef struct Asker {
    uint32_t tid;
    uint32_t parent_pid;
    uint64_t latest_ns;
} Asker;

/* False if waiting may give the frame a better name; a reader is then sent, if one is free. */
bool live_symbols_ready(LiveSymbols *symbols, const Frame *frame, const Asker *asker);

/* Whether a reader has its file, and so is sure to answer. */
bool live_symbols_are_coming(const LiveSymbols *symbols);

/* For a frame that has a Dso, by what is known now. */
UnwindRule live_symbols_rule(LiveSymbols *symbols, const Frame *frame);

/* Names the frame with what is known now. Returns 0 or a negative errno. */
MUST_CHECK int live_symbols_name(LiveSymbols *symbols, const Frame *frame, Names *names, Place *ret);

/* Drops the tables that are out of date or long unused, and marks the Dsos whose state is worth keeping as in use. */
void live_symbols_tidy(LiveSymbols *symbols, Dsos *dsos);

/* Has every file read again when it is next sampled, in case debug files were installed. */
void live_symbols_forget_files(LiveSymbols *symbols, Dsos *dsos);
