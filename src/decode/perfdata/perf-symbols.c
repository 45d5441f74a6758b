#include "decode/perfdata/perf-symbols.h"

#include <elfutils/libdw.h>
#include <inttypes.h>

#include "base/array.h"
#include "base/quantity.h"
#include "decode/perfdata/perf-dso-files.h"
#include "decode/symbols/symbol-kernel.h"

#define CACHE_BITS 15
#define BUILD_ID_HAS_SIZE (1U << 15)
/* Source lines need their files open. Objects past this many go without. */
#define OPEN_OBJECT_LIMIT 128

/* What has been loaded for a Dso. */
typedef struct DsoState {
    Name name;
    Buffer bytes;
    CodeTables tables;
    ElfFile file;
    ElfFile debug;
    Dwarf *dwarf;
    struct DsoState *older;
} DsoState;

typedef struct CachedPlace {
    const Dso *dso;
    uint64_t offset;
    bool with_line;
    Place place;
} CachedPlace;

struct PerfSymbols {
    const PerfFile *file;
    Epoch *epoch;
    bool opens_files;
    Names paths;
    BuildId *build_ids; /* by the path's number */
    size_t build_id_capacity;
    DsoState *objects;
    size_t n_open_objects;
    const DsoState *kernel;
    uint64_t kernel_shift;
    CachedPlace cache[1 << CACHE_BITS];
};

int perf_symbols_note_build_id(PerfSymbols *symbols, const PerfRecord *record) {
    PerfCursor body = record->body;
    BuildId id = {BUILD_ID_SIZE_LIMIT};
    perf_take_u32(&body);
    perf_take_into(&body, id.bytes, sizeof id.bytes);
    uint8_t size = (uint8_t)perf_take_u32(&body);
    if (record->misc & BUILD_ID_HAS_SIZE)
        id.size = MIN(size, id.size);

    size_t n_before = names_count(&symbols->paths);
    if (ARRAY_RESERVE(symbols->build_ids, symbols->build_id_capacity, n_before + 1) < 0)
        return -ENOMEM;
    Name path;
    int r = names_add_raw(&symbols->paths, perf_take_text(&body, body.left), &path);
    if (r < 0 || path == NAME_EMPTY)
        return r == -ENOMEM ? r : 0;
    /* Where one path had two files, as in two containers, only their inodes can tell them apart. */
    symbols->build_ids[path] = path < n_before && !build_id_equal(&symbols->build_ids[path], &id) ? (BuildId){0} : id;
    return 0;
}

PerfSymbols *perf_symbols_new(const PerfFile *file, Epoch *epoch, bool opens_files) {
    PerfSymbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols)
        return NULL;
    symbols->file = file;
    symbols->epoch = epoch;
    symbols->opens_files = opens_files;
    PerfCursor list = file->features[PERF_FEATURE_BUILD_ID];
    for (PerfRecord record; perf_record_take(&list, &record) > 0;)
        if (perf_symbols_note_build_id(symbols, &record) < 0)
            return perf_symbols_free(symbols);
    return symbols;
}

static void close_files(DsoState *object) {
    dwarf_end(TAKE_PTR(object->dwarf));
    elf_file_close(&object->file);
    elf_file_close(&object->debug);
}

PerfSymbols *perf_symbols_free(PerfSymbols *symbols) {
    if (!symbols)
        return NULL;
    for (DsoState *object = symbols->objects; object; object = object->older) {
        close_files(object);
        buffer_clear(&object->bytes);
    }
    names_clear(&symbols->paths);
    free(symbols->build_ids);
    free(symbols);
    return NULL;
}

static const BuildId *recorded_build_id(const PerfSymbols *symbols, const Dso *dso) {
    Name path;
    if (!dso->build_id.size &&
        names_find(&symbols->paths, dso->kind == DSO_KERNEL ? KERNEL_DSO_NAME : dso->path, &path) && path != NAME_EMPTY)
        return &symbols->build_ids[path];
    return &dso->build_id;
}

/* /lib/modules/6.1.0/kernel/net/nf-nat.ko.xz is [nf_nat]. */
static int name_module(Names *names, const char *path, Name *ret) {
    const char *base = basename(path);
    const char *extension = strstr(base, ".ko");
    if (!extension)
        return names_add_raw(names, base, ret);
    char name[NAME_MAX + 3];
    snprintf(name, sizeof name, "[%.*s]", (int)(extension - base), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return names_add_raw(names, name, ret);
}

static const char *recorded_release(const PerfSymbols *symbols) {
    PerfCursor release = symbols->file->features[PERF_FEATURE_OSRELEASE];
    return perf_take_string(&release);
}

static int load_kernel(PerfSymbols *symbols, const Dso *dso, DsoState *object) {
    if (symbols->kernel)
        return 0;
    symbols->kernel = object;
    int r = dso_pack_kernel(dso, recorded_build_id(symbols, dso), recorded_release(symbols), &object->bytes,
                            &symbols->kernel_shift);
    object->tables.symbols = object->bytes;
    return r;
}

static int load_elf(PerfSymbols *symbols, const Dso *dso, DsoState *object) {
    dso_open_elf(dso, recorded_build_id(symbols, dso), recorded_release(symbols), &object->file, &object->debug);
    if (!object->file.elf)
        return 0;
    CodeRequest request = {.size_limit = SIZE_MAX};
    for (size_t i = 0; i < symbols->file->n_events; i++)
        request.with_rules |= (symbols->file->events[i].sample_type & PERF_SAMPLE_STACK_USER) &&
                              epoch_measured(symbols->epoch, SECTION_STACKS);
    int r = code_tables_of_elf(object->file.elf, object->debug.elf, request, &object->bytes);
    if (symbols->epoch->tables[SECTION_BRANCHES].covered_ns && symbols->n_open_objects++ < OPEN_OBJECT_LIMIT)
        object->dwarf = dwarf_begin_elf(object->debug.elf ? object->debug.elf : object->file.elf, DWARF_C_READ, NULL);
    if (!object->dwarf)
        close_files(object);
    return r;
}

static int load(PerfSymbols *symbols, Dso *dso) {
    DsoState *object = dso->state = calloc(1, sizeof *object);
    if (!object)
        return -ENOMEM;
    object->older = symbols->objects;
    symbols->objects = object;

    Names *names = &symbols->epoch->names;
    Word jit = word_format(PROFILE_JIT " tid %" PRIu64, dso->identity.device);
    int r = dso->kind == DSO_MODULE ? name_module(names, dso->path, &object->name)
                                    : names_add_raw(names,
                                                    dso->kind == DSO_KERNEL      ? KERNEL_DSO_NAME
                                                    : dso->kind == DSO_ANONYMOUS ? jit.text
                                                                                 : basename(dso->path),
                                                    &object->name);
    if (r < 0 || !symbols->opens_files)
        return r;
    if (dso->kind == DSO_KERNEL)
        return load_kernel(symbols, dso, object);
    if (dso->kind == DSO_ANONYMOUS)
        r = dso_read_perf_map((uint32_t)dso->identity.device, &object->bytes);
    else if (dso->kind == DSO_FILE || dso->kind == DSO_SPECIAL)
        r = load_elf(symbols, dso, object);
    object->tables = code_tables_view(&object->bytes);
    return r;
}

int perf_symbols_find_rule(const Frame *frame, UnwindRule *ret, void *context) {
    Dso *dso = frame->mapping.dso;
    int r = dso->state ? 0 : load(context, dso);
    if (r < 0)
        return r;
    const CodeTables *tables = &((const DsoState *)dso->state)->tables;
    *ret = dso->kind == DSO_ANONYMOUS ? code_tables_find_jit_rule(tables, frame->address)
                                      : unwind_table_find(&tables->rules, frame_file_offset(frame));
    return 0;
}

/* Returns the symbol's name, or NULL. */
static const char *find_symbol(const PerfSymbols *symbols, const Frame *frame, Symbol *found, uint64_t *ret_offset) {
    const Dso *dso = frame->mapping.dso;
    const DsoState *object = dso->state;
    uint64_t address = frame_file_offset(frame);
    if (dso->kind == DSO_KERNEL_PROGRAM) {
        *ret_offset = address - frame->mapping.start;
        return dso->path;
    }
    bool in_kernel = dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE;
    const DsoState *source = in_kernel ? symbols->kernel : object;
    address += in_kernel ? symbols->kernel_shift : 0;
    if (!source || !code_tables_find_symbol(&source->tables, address, found))
        return NULL;
    *ret_offset = address - found->start;
    if (!in_kernel)
        return found->name;

    /* Modules move independently of the kernel, so theirs count only if nothing has moved. */
    const char *name;
    const char *module = kernel_symbol_split(found, &name);
    if (dso->kind == DSO_KERNEL)
        return module ? NULL : name;
    return module && !symbols->kernel_shift && strcmp(module, epoch_text(symbols->epoch, object->name)) == 0 ? name
                                                                                                             : NULL;
}

static int name_line(PerfSymbols *symbols, const DsoState *object, uint64_t offset, Name *ret) {
    uint64_t address;
    Dwarf_Die unit;
    if (!object->dwarf)
        return 0;
    ElfCode code = elf_code(object->file.elf);
    if (!elf_address_of_offset(&code, offset, &address) || !dwarf_addrdie(object->dwarf, address, &unit))
        return 0;
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    const char *source = dwarf_linesrc(line, NULL, NULL);
    int number;
    if (!source || dwarf_lineno(line, &number) < 0)
        return 0;
    char text[NAME_MAX + 16];
    snprintf(text, sizeof text, "%s:%d", basename(source), number);
    return names_add_raw(&symbols->epoch->names, text, ret);
}

static int name_offset(PerfSymbols *symbols, uint64_t offset, Name *ret) {
    return names_add(&symbols->epoch->names, address_symbol(offset).text, ret);
}

static int name_in_dso(PerfSymbols *symbols, const Frame *frame, bool with_line, Place *ret) {
    Dso *dso = frame->mapping.dso;
    int r = dso->state ? 0 : load(symbols, dso);
    if (r < 0)
        return r;
    const DsoState *object = dso->state;
    ret->dso = object->name;

    Symbol found;
    uint64_t offset;
    const char *name = find_symbol(symbols, frame, &found, &offset);
    if (!name)
        return name_offset(symbols, frame_file_offset(frame), &ret->symbol);
    ret->in_symbol = true;
    ret->offset = (uint32_t)offset;
    r = place_name(ret, &symbols->epoch->names, name, &object->tables);
    return r == 0 && with_line ? name_line(symbols, object, frame_file_offset(frame), &ret->line) : r;
}

int perf_symbols_name(PerfSymbols *symbols, const Frame *frame, bool with_line, Place *ret) {
    const Dso *dso = frame->mapping.dso;
    *ret = (Place){.level = frame->level};
    uint64_t offset = frame_file_offset(frame);
    CachedPlace *cached =
        &symbols->cache[(offset + (uintptr_t)dso) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
    if (cached->place.symbol && cached->dso == dso && cached->offset == offset && cached->place.level == frame->level &&
        cached->with_line >= with_line) {
        *ret = cached->place;
        return 0;
    }

    int r = dso ? name_in_dso(symbols, frame, with_line, ret) : name_offset(symbols, offset, &ret->symbol);
    if (r == 0 && !dso)
        r = names_add(&symbols->epoch->names, PROFILE_UNKNOWN, &ret->dso);
    if (r == 0)
        *cached = (CachedPlace){dso, offset, with_line, *ret};
    return r;
}
