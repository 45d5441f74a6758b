#include "collect/profile/profile-symbols.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "decode/symbols/perf-map.h"
#include "decode/symbols/symbol-kernel.h"

#define TABLE_LIMIT 4096
#define MODULES_SIZE_LIMIT ((size_t)1 << 20)
#define BUSY_NS NS_PER_MINUTE
#define BUSY_NS_PER_BYTE 5000
#define IDLE_NS NS_PER_HOUR
/* An old file is unlikely to change soon: it is trusted for a hundredth of its age, up to this. */
#define TRUST_LIMIT_NS (10 * NS_PER_SECOND)
/* A perf map is trusted for a quarter of its age, between this and that. */
#define MAP_TRUST_LEAST_NS NS_PER_SECOND
#define RETRY_NS (250 * NS_PER_MS)
#define RETRY_DOUBLINGS 5U
/* Most runtimes never write one. */
#define MAP_RETRY_DOUBLINGS 7U
#define COSTLY_RETRY_NS (10 * NS_PER_MINUTE)

static const FileStamp kernel_stamp = {.inode = UINT64_MAX};

static bool stamps_equal(const FileStamp *a, const FileStamp *b) {
    return a->inode == b->inode && a->size == b->size && a->changed_ns == b->changed_ns;
}

static void drop_table(LiveSymbols *symbols, KeptTable *table) {
    symbols->n_bytes -= table->bytes.size;
    buffer_clear(&table->bytes);
}

static void end_job(SymbolJob *job) {
    if (job->state)
        job->state->is_asked = false;
    job_clear(&job->job);
    *job = (SymbolJob){0};
}

void live_symbols_clear(LiveSymbols *symbols) {
    for (size_t i = 0; i < SYMBOL_JOB_LIMIT; i++)
        end_job(&symbols->jobs[i]);
    for (size_t i = 0; i < symbols->n_tables; i++)
        buffer_clear(&symbols->tables[i].bytes);
    free(symbols->tables);
    *symbols = (LiveSymbols){0};
}

static KeptTable *table_of(const LiveSymbols *symbols, const DsoState *state) {
    KeptTable *table = state->slot < symbols->n_tables ? &symbols->tables[state->slot] : NULL;
    return table && table->bytes.size > 0 && stamps_equal(&table->stamp, &state->stamp) ? table : NULL;
}

static bool find_slot(const LiveSymbols *symbols, DsoState *state) {
    for (state->slot = 0; state->slot < symbols->n_tables; state->slot++)
        if (table_of(symbols, state))
            return true;
    return false;
}

/* It is not given up for another, or the two would take turns for ever. A small one is cheap to read again. */
static bool is_busy(const LiveSymbols *symbols, const KeptTable *table) {
    return symbols->now_ns - table->used_ns <
           MIN(2 * NS_PER_SECOND + BUSY_NS_PER_BYTE * (int64_t)table->bytes.size, BUSY_NS);
}

/* Half of the budget at most, so that one program cannot take it all. */
static size_t room_for_table(const LiveSymbols *symbols) {
    size_t room = symbols->budget;
    for (size_t i = 0; i < symbols->n_tables; i++)
        room -= is_busy(symbols, &symbols->tables[i]) ? MIN(room, symbols->tables[i].bytes.size) : 0;
    return MIN(room, symbols->budget / 2);
}

static bool make_room(LiveSymbols *symbols, size_t size) {
    while (symbols->n_bytes + size > symbols->budget) {
        KeptTable *oldest = NULL;
        for (size_t i = 0; i < symbols->n_tables; i++)
            if (symbols->tables[i].bytes.size > 0 && !is_busy(symbols, &symbols->tables[i]) &&
                (!oldest || symbols->tables[i].used_ns < oldest->used_ns))
                oldest = &symbols->tables[i];
        if (!oldest)
            return false;
        drop_table(symbols, oldest);
    }
    return true;
}

static int keep_table(LiveSymbols *symbols, DsoState *state, Buffer *bytes) {
    if (bytes->size == 0)
        return -EPROTO;
    if (find_slot(symbols, state))
        return 0;
    if (!make_room(symbols, bytes->size))
        return -EFBIG;
    size_t slot = 0;
    while (slot < symbols->n_tables && symbols->tables[slot].bytes.size > 0)
        slot++;
    if (slot == TABLE_LIMIT)
        return -EFBIG;
    if (ARRAY_RESERVE(symbols->tables, symbols->capacity, slot + 1) < 0)
        return -ENOMEM;
    symbols->n_tables = MAX(symbols->n_tables, slot + 1);
    symbols->tables[slot] = (KeptTable){state->stamp, *bytes, code_tables_view(bytes), symbols->now_ns};
    symbols->n_bytes += bytes->size;
    state->slot = slot;
    *bytes = (Buffer){0};
    return 0;
}

static int keep_answer(LiveSymbols *symbols, SymbolJob *job) {
    KeptTable *earlier = job->kind == READ_PERF_MAP ? table_of(symbols, &job->before) : NULL;
    int r =
        job->kind == READ_PERF_MAP ? perf_map_extend(&job->job.answer, earlier ? &earlier->bytes : &(Buffer){0}) : 0;
    if (earlier)
        drop_table(symbols, earlier);
    job->is_reading &= r != -ESTALE;
    return r ?: keep_table(symbols, job->state, &job->job.answer);
}

static void note_stamp(LiveSymbols *symbols, SymbolJob *job) {
    DsoState *state = job->state;
    if (state == &symbols->kernel) {
        state->stamp = kernel_stamp;
        state->trusted_until_ns = UINT64_MAX;
        return;
    }
    state->stamp = job->job.greeting.stamp;
    state->stamp.inode = MIN(state->stamp.inode, kernel_stamp.inode - 1);
    int64_t wall_ns = clock_now_ns(CLOCK_REALTIME);
    int64_t age_ns = wall_ns - MIN(MAX(state->stamp.changed_ns, INT64_C(0)), wall_ns);
    state->trusted_until_ns = job->asked_ns + (uint64_t)MIN(age_ns / 100, TRUST_LIMIT_NS);
    if (job->kind == READ_VDSO)
        state->trusted_until_ns = UINT64_MAX;
    if (job->kind == READ_PERF_MAP) {
        state->whole_until_ns = job->asked_ns + (uint64_t)MIN(age_ns / 4, TRUST_LIMIT_NS);
        state->trusted_until_ns = MAX(state->whole_until_ns, job->asked_ns + MAP_TRUST_LEAST_NS);
    }
}

static void finish_job(LiveSymbols *symbols, SymbolJob *job, int result) {
    DsoState *state = job->state;
    if (state == &symbols->kernel)
        symbols->kernel_result = result;
    symbols->n_over_budget += result == -EFBIG;
    symbols->n_unread += result < 0 && result != -EFBIG && job->kind != READ_PERF_MAP;
    /* A file that was not found may be found through the next process, and looking for it costs little. */
    bool was_costly = job->is_reading || result == -EPIPE || result == -ETIMEDOUT;
    state->retry_ns =
        result == 0 ? 0 : symbols->now_ns + (was_costly ? COSTLY_RETRY_NS : RETRY_NS << state->n_failures);
    state->n_failures =
        result == 0 ? 0
                    : MIN(state->n_failures + 1, job->kind == READ_PERF_MAP ? MAP_RETRY_DOUBLINGS : RETRY_DOUBLINGS);
    end_job(job);
}

static void advance_job(LiveSymbols *symbols, SymbolJob *job) {
    int r = job_advance(&job->job, symbols->budget);
    if (r == JOB_GREETED) {
        note_stamp(symbols, job);
        if (find_slot(symbols, job->state)) {
            finish_job(symbols, job, 0);
            return;
        }
        job->is_reading = true;
        r = job_advance(&job->job, symbols->budget);
    }
    if (r != JOB_WAITING)
        finish_job(symbols, job, r < 0 ? r : keep_answer(symbols, job));
}

void live_symbols_advance(LiveSymbols *symbols) {
    symbols->now_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < SYMBOL_JOB_LIMIT; i++)
        if (job_is_busy(&symbols->jobs[i].job))
            advance_job(symbols, &symbols->jobs[i]);
}

/* Of the modules' names and sizes, since their other columns change all the time. */
static uint32_t digest_modules(void) {
    CLEANUP(buffer_clear) Buffer text = {0};
    uint32_t digest = 0;
    char *rest = file_read(AT_FDCWD, "/proc/modules", MODULES_SIZE_LIMIT, &text, NULL) < 0 ? NULL : text.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        size_t length = strcspn(line, " ");
        length += line[length] ? 1 + strcspn(line + length + 1, " ") : 0;
        digest = digest * 31 + hash_bytes(line, length);
    }
    return digest;
}

static void ask(LiveSymbols *symbols, DsoState *state, const Frame *frame, const Asker *asker) {
    SymbolJob *job = symbols->jobs;
    while (job < symbols->jobs + SYMBOL_JOB_LIMIT && job_is_busy(&job->job))
        job++;
    if (job == symbols->jobs + SYMBOL_JOB_LIMIT)
        return;

    const Mapping *mapping = &frame->mapping;
    const Dso *dso = mapping->dso;
    const KeptTable *earlier = table_of(symbols, state);
    ReaderRequest request = {dso ? READ_VDSO : READ_KERNEL, asker->tid, {symbols->with_rules, room_for_table(symbols)}};
    if (dso && dso->kind == DSO_ANONYMOUS) {
        request = (ReaderRequest){READ_PERF_MAP, (uint32_t)dso->identity.device,
                                  .known = earlier ? earlier->tables.position : (MapPosition){0}};
    } else if (dso && dso->kind == DSO_FILE) {
        request = (ReaderRequest){READ_ELF,          asker->tid,     request.wanted, {0},
                                  asker->parent_pid, mapping->start, mapping->end,   dso->identity};
        snprintf(request.path, sizeof request.path, "%s", dso->path);
    }
    if (!job_start(&job->job, symbols->dispatcher, &request))
        return;
    if (state == &symbols->kernel)
        symbols->modules_digest = digest_modules();
    job->state = state;
    job->kind = request.kind;
    job->before = *state;
    job->asked_ns = MAX(asker->latest_ns, mapping->time_ns);
    state->is_asked = true;
}

/* NULL for code that has no symbol table, and without memory. */
static DsoState *state_of(LiveSymbols *symbols, const Frame *frame) {
    Dso *dso = frame->mapping.dso;
    if (!dso)
        return frame->level == CODE_KERNEL ? &symbols->kernel : NULL;
    /* A 32-bit process has a vdso of its own kind. */
    bool is_vdso = dso->kind == DSO_SPECIAL && strcmp(dso->path, VDSO_PATH) == 0;
    if (is_vdso && frame->address <= UINT32_MAX)
        return NULL;
    if ((dso->kind == DSO_FILE || dso->kind == DSO_ANONYMOUS || is_vdso) && !dso->state)
        dso->state = calloc(1, sizeof(DsoState));
    return dso->state;
}

static bool is_jit(const Frame *frame) {
    return frame->mapping.dso && frame->mapping.dso->kind == DSO_ANONYMOUS;
}

/* The last reading of a perf map is all that is left once its process has gone. */
static const CodeTables *use_tables(LiveSymbols *symbols, const Frame *frame) {
    static const CodeTables none;
    DsoState *state = state_of(symbols, frame);
    if (!state)
        return &none;
    state->used_ns = symbols->now_ns;
    KeptTable *table =
        is_jit(frame) || frame->mapping.time_ns <= state->trusted_until_ns ? table_of(symbols, state) : NULL;
    if (!table)
        return &none;
    table->used_ns = symbols->now_ns;
    return &table->tables;
}

static bool is_current(const LiveSymbols *symbols, const DsoState *state, const Frame *frame) {
    const KeptTable *table = frame->mapping.time_ns <= state->trusted_until_ns ? table_of(symbols, state) : NULL;
    Symbol found;
    return table && (!is_jit(frame) || frame->mapping.time_ns <= state->whole_until_ns ||
                     code_tables_find_symbol(&table->tables, frame->address, &found));
}

bool live_symbols_ready(LiveSymbols *symbols, const Frame *frame, const Asker *asker) {
    DsoState *state = state_of(symbols, frame);
    if (!state || is_current(symbols, state, frame) || symbols->now_ns < state->retry_ns)
        return true;
    if (!state->is_asked)
        ask(symbols, state, frame, asker);
    return false;
}

bool live_symbols_are_coming(const LiveSymbols *symbols) {
    for (size_t i = 0; i < SYMBOL_JOB_LIMIT; i++)
        if (symbols->jobs[i].is_reading)
            return true;
    return false;
}

UnwindRule live_symbols_rule(LiveSymbols *symbols, const Frame *frame) {
    const CodeTables *tables = use_tables(symbols, frame);
    return is_jit(frame) ? code_tables_find_jit_rule(tables, frame->address)
                         : unwind_table_find(&tables->rules, frame_file_offset(frame));
}

/* A program keeps its name when its file is replaced, so that it can be compared across a deploy. */
static int name_dso(const Frame *frame, const char *module, Names *names, Name *ret) {
    const Dso *dso = frame->mapping.dso;
    if (!dso)
        return names_add_raw(names,
                             module                        ? module
                             : frame->level == CODE_KERNEL ? KERNEL_DSO_NAME
                                                           : PROFILE_UNKNOWN,
                             ret);
    if (dso->kind == DSO_ANONYMOUS)
        return names_add(names, PROFILE_JIT, ret);
    if (dso->kind == DSO_KERNEL_PROGRAM)
        return names_add(names, text_after(dso->path, "bpf_") ? "[bpf]" : KERNEL_DSO_NAME, ret);
    const char *base = basename(dso->path);
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)dso_path_length(base), base);
    return names_add_raw(names, name, ret);
}

int live_symbols_name(LiveSymbols *symbols, const Frame *frame, Names *names, Place *ret) {
    const Dso *dso = frame->mapping.dso;
    const CodeTables *tables = use_tables(symbols, frame);
    *ret = (Place){.level = frame->level};
    const char *name = PROFILE_UNKNOWN;
    const char *module = NULL;
    uint64_t address = frame_file_offset(frame);
    Symbol found;
    if (dso && dso->kind == DSO_KERNEL_PROGRAM) {
        name = dso->path;
    } else if (code_tables_find_symbol(tables, address, &found)) {
        name = found.name;
        module = dso ? NULL : kernel_symbol_split(&found, &name);
        ret->in_symbol = true;
        ret->offset = (uint32_t)(address - found.start);
    }
    int r = name_dso(frame, module, names, &ret->dso);
    return r < 0 ? r : place_name(ret, names, name, tables);
}

void live_symbols_tidy(LiveSymbols *symbols, Dsos *dsos) {
    KeptTable *kernel = table_of(symbols, &symbols->kernel);
    if (kernel && digest_modules() != symbols->modules_digest)
        drop_table(symbols, kernel);
    for (size_t i = 0; i < symbols->n_tables; i++)
        if (symbols->now_ns - symbols->tables[i].used_ns > IDLE_NS)
            drop_table(symbols, &symbols->tables[i]);

    for (size_t i = 0; i < dsos->n_items; i++) {
        const DsoState *state = dsos->items[i]->state;
        if (state &&
            (state->is_asked || symbols->now_ns < state->retry_ns || symbols->now_ns - state->used_ns < BUSY_NS))
            dsos->items[i]->in_use = true;
    }
}

void live_symbols_forget_files(LiveSymbols *symbols, Dsos *dsos) {
    for (size_t i = 0; i < symbols->n_tables; i++)
        if (!stamps_equal(&symbols->tables[i].stamp, &kernel_stamp))
            drop_table(symbols, &symbols->tables[i]);
    for (size_t i = 0; i < dsos->n_items; i++)
        if (dsos->items[i]->state)
            ((DsoState *)dsos->items[i]->state)->retry_ns = 0;
    symbols->kernel.retry_ns = 0;
    symbols->n_over_budget = 0;
}
