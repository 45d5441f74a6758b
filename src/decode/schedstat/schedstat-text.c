/*
 * Reads /proc/schedstat as the kernel prints it, and as it arrives through a terminal, a mail or a ticket: quoted,
 * wrapped, and among other lines. Text that was cut short would give plausible numbers, so any sign of a cut refuses
 * it.
 *
 *   version 17
 *   timestamp 4294893895
 *   cpu0 0 0 1386 402 857 625 1033622073 191545200 974
 *   domain0 SMT 0003 6 6 0 ...                            45 numbers; before version 17, no name and 36 numbers
 */
#include "decode/schedstat/schedstat-text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/cpuset.h"
#include "base/slice.h"
#include "base/text.h"
#include "decode/schedstat/sched-series.h"

#define DOMAIN_NAME_LIMIT 31
#define MASK_CHUNK_BITS 32

#define WRAPPED "the line above was wrapped, perhaps within a number; join them again"
#define QUOTED(word) (int)MIN((word).length, 40), (word).text

/* The state of reading one dump. */
typedef struct Parser {
    Lines *lines;
    SchedSnapshot *snapshot;
    size_t first_line;
    DomainLayout layout;
    size_t n_cpu_numbers;
    /* The line before ended in a number of which a wrapped line could hold the rest. */
    bool may_continue;
    uint32_t highest_spanned_cpu;
    /* Many CPUs share each mask, so each is turned into a list once. */
    Names masks;
    Name *span_of_mask;
    size_t span_capacity;
} Parser;

static void parser_clear(Parser *parser) {
    names_clear(&parser->masks);
    free(parser->span_of_mask);
}

/* Goes to the start of the next line, past any quoting marks. */
static bool next_line(Lines *lines) {
    if (!lines_next(lines))
        return false;
    do
        slice_skip_blanks(&lines->line);
    while (slice_skip(&lines->line, ">") || slice_skip(&lines->line, "|"));
    return true;
}

/* True if nothing follows this part of the current line, not even a line end. */
static bool ends_text(const Lines *lines, Slice part) {
    return part.text + part.length == lines->rest.text;
}

static bool is_number(Slice word, uint64_t *ret) {
    return text_parse_digits(word.text, word.length, ret) >= 0;
}

/* As in `cpu3`. */
static bool is_numbered(Slice word, const char *keyword, uint64_t *ret) {
    return slice_skip(&word, keyword) && is_number(word, ret);
}

/* True if the line is the keyword and one number. */
static bool line_is(Slice line, const char *keyword, uint64_t *ret) {
    Slice word;
    return slice_take_word(&line, &word) && slice_skip(&word, keyword) && word.length == 0 &&
           slice_take_word(&line, &word) && is_number(word, ret) && !slice_take_word(&line, &word);
}

/* Counts up to four numbers, which is enough to tell them from prose, and gives the count of other words on the way. */
static size_t count_numbers(Slice line, size_t *ret_n_others) {
    size_t n_numbers = 0;
    *ret_n_others = 0;
    for (Slice word; n_numbers < 4 && slice_take_word(&line, &word);)
        ++*(is_number(word, &(uint64_t){0}) ? &n_numbers : ret_n_others);
    return n_numbers;
}

static bool holds_only_numbers(Slice line) {
    size_t n_others;
    return count_numbers(line, &n_others) > 0 && n_others == 0;
}

/* As in "cpu3 looks busy", given what follows the first word. The last line is rather one that was cut. */
static bool is_prose(const Lines *lines, Slice rest) {
    size_t n_others;
    return count_numbers(rest, &n_others) < 4 && n_others > 0 && lines->rest.length > 0;
}

static int take_number(Parser *parser, Slice word, bool wide, uint64_t *ret, Error *error) {
    if (!is_number(word, ret) || (!wide && *ret > UINT32_MAX))
        return error_set(error, EBADMSG, "'%.*s' is not a %d-bit number", QUOTED(word), wide ? 64 : 32);
    /* No number but 0 itself begins with 0, and that is what ends every domain line. */
    if (ends_text(parser->lines, word) && *ret != 0)
        return error_set(error, EBADMSG,
                         "the text is cut short in or after the number %" PRIu64 "; if that is whole, add a line end",
                         *ret);
    return 0;
}

/*
 * Takes `n` numbers, of which those from `first_wide` on have 64 bits, and counts any more. A line that was wrapped
 * between numbers is joined; one that was wrapped within a number then has too many.
 */
static int take_numbers(Parser *parser, uint64_t *values, size_t n, size_t first_wide, size_t *ret_n, Error *error) {
    size_t n_taken = 0;
    bool wrapped = false;
    for (;;) {
        for (Slice word; slice_take_word(&parser->lines->line, &word); n_taken++) {
            uint64_t extra;
            int r = take_number(parser, word, n_taken >= MIN(first_wide, n), n_taken < n ? &values[n_taken] : &extra,
                                error);
            if (r < 0)
                return r;
        }
        Lines next = *parser->lines;
        if (n_taken >= n || !next_line(&next) || !holds_only_numbers(next.line))
            break;
        *parser->lines = next;
        wrapped = true;
    }
    if (n_taken < n)
        return error_set(error, EBADMSG, "it is cut short after %zu of its %zu numbers", n_taken, n);
    if (wrapped && n_taken > n)
        return error_set(error, EBADMSG, WRAPPED);
    parser->may_continue = wrapped;
    *ret_n = n_taken;
    return 0;
}

static int parse_cpu(Parser *parser, uint64_t number, Error *error) {
    SchedSnapshot *snapshot = parser->snapshot;
    CpuSample *cpu;
    size_t n_numbers;
    int r = sched_snapshot_add_cpu(snapshot, number, &cpu, error);
    if (r >= 0)
        r = take_numbers(parser, cpu->values, N_SCHED_CPU_FIELDS, SCHED_RQ_CPU_TIME, &n_numbers, error);
    if (r < 0)
        return r;
    parser->may_continue = true;

    if (snapshot->n_cpus == 1) {
        parser->n_cpu_numbers = n_numbers;
        /* openEuler's task stealing adds numbers to version 15 and calls the result 16. */
        snapshot->layout = snapshot->version == 16 && n_numbers > N_SCHED_CPU_FIELDS ? 15 : snapshot->version;
        parser->layout = domain_layout(snapshot->layout);
    }
    if (n_numbers != parser->n_cpu_numbers)
        return error_set(error, EBADMSG, "it has %zu numbers, but the first cpu line has %zu", n_numbers,
                         parser->n_cpu_numbers);
    return 0;
}

/* Hexadecimal chunks of 32 bits, joined by commas, the highest first. */
static int mask_to_cpus(Slice mask, CpuSet *cpus, uint32_t *highest, Error *error) {
    size_t bit = 0;
    size_t chunk_end = MASK_CHUNK_BITS;
    for (size_t i = mask.length; i-- > 0;) {
        int byte = tolower((unsigned char)mask.text[i]);
        if (byte == ',' && bit > chunk_end - MASK_CHUNK_BITS) {
            bit = chunk_end;
            chunk_end += MASK_CHUNK_BITS;
            continue;
        }
        if (!isxdigit(byte))
            return error_set(error, EBADMSG, "'%.*s' is not a mask of CPUs", QUOTED(mask));
        for (int digit = isdigit(byte) ? byte - '0' : byte - 'a' + 10, n = 0; n < 4; n++, bit++) {
            if (!(digit >> n & 1))
                continue;
            if (bit >= CPU_NUMBER_LIMIT)
                return error_set(error, ERANGE, "its mask is past the limit of %u CPUs", CPU_NUMBER_LIMIT);
            if (cpuset_add(cpus, (uint32_t)bit) < 0)
                return error_no_memory(error);
            *highest = MAX(*highest, (uint32_t)bit);
        }
    }
    return 0;
}

static int parse_span(Parser *parser, Slice word, Name *ret, Error *error) {
    AUTO_FREE char *text = strndup(word.text, word.length);
    if (!text)
        return error_no_memory(error);
    Name mask;
    if (strlen(text) == word.length && names_find(&parser->masks, text, &mask)) {
        *ret = parser->span_of_mask[mask];
        return 0;
    }

    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    int r = mask_to_cpus(word, &cpus, &parser->highest_spanned_cpu, error);
    if (r < 0)
        return r;
    AUTO_FREE char *list = cpuset_format(&cpus);
    r = list ? names_add(&parser->snapshot->names, list, ret) : -ENOMEM;
    if (r >= 0)
        r = names_add(&parser->masks, text, &mask);
    if (r >= 0)
        r = ARRAY_RESERVE(parser->span_of_mask, parser->span_capacity, (size_t)mask + 1);
    if (r < 0)
        return r == -ENOMEM ? error_no_memory(error)
                            : error_set(error, r, "its mask, or the list of its CPUs, is past the limit of %d bytes",
                                        NAME_LENGTH_LIMIT);
    parser->span_of_mask[mask] = *ret;
    return 0;
}

static int parse_domain_name(Parser *parser, Slice word, Name *ret, Error *error) {
    char name[DOMAIN_NAME_LIMIT + 1] = {0};
    if (word.length > DOMAIN_NAME_LIMIT || !isalpha((unsigned char)word.text[0]))
        return error_set(error, EBADMSG, "'%.*s' is not the name of a domain, which version 17 has here", QUOTED(word));
    for (size_t i = 0; i < word.length; i++)
        name[i] = (char)toupper((unsigned char)word.text[i]);
    return names_add_raw(&parser->snapshot->names, name, ret) < 0 ? error_no_memory(error) : 0;
}

static int parse_domain(Parser *parser, uint64_t position, Error *error) {
    DomainSample *domain;
    int r = sched_snapshot_add_domain(parser->snapshot, position, &domain, error);
    if (r < 0)
        return r;

    Slice word;
    if (parser->snapshot->version >= 17 && slice_take_word(&parser->lines->line, &word))
        r = parse_domain_name(parser, word, &domain->name, error);
    if (r >= 0 && slice_take_word(&parser->lines->line, &word))
        r = parse_span(parser, word, &domain->span, error);
    else if (r >= 0)
        r = error_set(error, EBADMSG, "it is cut short before its mask");

    const DomainLayout *layout = &parser->layout;
    uint64_t values[N_DOMAIN_FIELDS];
    size_t n_numbers;
    if (r >= 0)
        r = take_numbers(parser, values, layout->n_fields, SIZE_MAX, &n_numbers, error);
    if (r < 0)
        return r;
    if (n_numbers != layout->n_fields)
        return error_set(error, EBADMSG, "it has %zu numbers, but a domain of version %u has %zu", n_numbers,
                         parser->snapshot->version, layout->n_fields);
    for (size_t i = 0; i < n_numbers; i++)
        domain->values[layout->fields[i]] = (uint32_t)values[i];
    return 0;
}

/* True if the text ends on this line, with what could be the start of a dump's line. */
static bool ends_in_keyword(const Lines *lines) {
    static const char *const keywords[] = {"version", "timestamp", "cpu", "domain"};
    Slice line = lines->line;
    Slice first;
    if (!ends_text(lines, line) || !slice_take_word(&line, &first) || slice_take_word(&line, &(Slice){0}))
        return false;
    for (size_t i = 0; i < N_ELEMENTS(keywords); i++)
        if (first.length <= strlen(keywords[i]) && strncasecmp(first.text, keywords[i], first.length) == 0)
            return true;
    return false;
}

/* Returns 1 at the first line of a dump, 0 at any other line that is not part of one. */
static int check_stray_line(const Lines *lines, Error *error) {
    uint64_t number;
    if (ends_in_keyword(lines))
        return error_set(error, EBADMSG, "the text is cut short here");
    if (line_is(lines->line, "timestamp", &number))
        return error_set(error, EBADMSG, "this dump lacks its version line");
    return line_is(lines->line, "version", &number);
}

/* Returns 1, without moving, at the first line of the next dump. */
static int parse_line(Parser *parser, Error *error) {
    Slice rest = parser->lines->line;
    if (parser->may_continue && holds_only_numbers(rest))
        return error_set(error, EBADMSG, WRAPPED);
    parser->may_continue = false;

    Slice first;
    uint64_t index;
    if (!slice_take_word(&rest, &first))
        return 0;
    bool is_cpu = is_numbered(first, "cpu", &index);
    if (!(is_cpu || is_numbered(first, "domain", &index)) || is_prose(parser->lines, rest))
        return check_stray_line(parser->lines, error);
    if (!parser->first_line)
        return error_set(error, EBADMSG, "this dump lacks its version and timestamp lines");
    parser->lines->line = rest;
    return is_cpu ? parse_cpu(parser, index, error) : parse_domain(parser, index, error);
}

/* Stops at the next version line, with 1, or at the end of the text, with 0. */
static int parse_lines(Parser *parser, Error *error) {
    int r = parse_line(parser, error);
    while (r == 0 && next_line(parser->lines))
        r = parse_line(parser, error);
    return r;
}

static int parse_header(Parser *parser, Error *error) {
    Lines next = *parser->lines;
    uint64_t version = 0;
    line_is(next.line, "version", &version);
    parser->first_line = next.number;

    while (next_line(&next) && next.line.length == 0)
        continue;
    if (!line_is(next.line, "timestamp", &parser->snapshot->jiffies))
        return error_set(error, EBADMSG, "the dump is cut short: no timestamp follows its version line");
    int r = schedstat_check_version(version, error);
    if (r < 0)
        return r;
    parser->snapshot->version = (unsigned)version;
    next_line(&next);
    *parser->lines = next;
    return 0;
}

static int at_line(size_t number, int result, Error *error) {
    error_prefix(error, "line %zu", number);
    return result;
}

/* Returns 1, or 0 if there are no more dumps. */
static int parse_dump(Parser *parser, Error *error) {
    sched_snapshot_reset(parser->snapshot);
    int r = parse_lines(parser, error);
    if (r == 0)
        return 0;
    if (r >= 0)
        r = parse_header(parser, error);
    if (r >= 0)
        r = parse_lines(parser, error);
    if (r >= 0 && parser->snapshot->n_cpus == 0)
        r = error_set(error, EBADMSG, "the dump is cut short before its first CPU");
    return r < 0 ? at_line(parser->lines->number, r, error) : 1;
}

bool schedstat_text_recognises(const char *text, size_t size) {
    uint64_t number;
    for (Lines lines = {{text, size}}; next_line(&lines);)
        if (line_is(lines.line, "version", &number) || line_is(lines.line, "timestamp", &number))
            return true;
    return false;
}

int schedstat_text_parse(const char *text, size_t size, SchedSnapshot *snapshot, Error *error) {
    CLEANUP(parser_clear) Parser parser = {&(Lines){{text, size}, {""}}, snapshot};
    int r = parse_dump(&parser, error);
    return r == 0 ? error_set(error, ENODATA, "it has no version line") : MIN(r, 0);
}

static const DomainSample *widest_domain(const SchedSnapshot *snapshot, const CpuSample *cpu) {
    return cpu->n_domains > 0 ? &snapshot->domains[cpu->first_domain + cpu->n_domains - 1] : NULL;
}

/* Text that was cut at the end of a line still names what is missing in its masks. Returns 1, 0 or -ENOMEM. */
static int looks_cut(const SchedSnapshot *snapshot, uint32_t highest_spanned_cpu) {
    const CpuSample *last = &snapshot->cpus[snapshot->n_cpus - 1];
    if (highest_spanned_cpu > last->cpu)
        return 1;
    const DomainSample *neighbours = snapshot->n_cpus > 1 ? widest_domain(snapshot, last - 1) : NULL;
    const DomainSample *own = widest_domain(snapshot, last);
    if (!neighbours || (own && own->span == neighbours->span))
        return 0;
    CLEANUP(cpuset_clear) CpuSet partition = {0};
    if (cpuset_parse(&partition, names_text(&snapshot->names, neighbours->span), NULL) < 0)
        return -ENOMEM;
    return cpuset_has(&partition, last->cpu);
}

/* A lone CPU has no masks to tell by, but several CPUs going offline at once is less likely than a cut. */
static bool lost_all_but_one(const SchedSnapshot *before, const SchedSnapshot *after) {
    return after->n_cpus == 1 && after->n_domains == 0 && before->n_cpus > 2 && before->n_domains > 0;
}

static bool end_alike(const SchedSnapshot *a, const SchedSnapshot *b) {
    const CpuSample *last_a = &a->cpus[a->n_cpus - 1];
    const CpuSample *last_b = &b->cpus[b->n_cpus - 1];
    return last_a->cpu == last_b->cpu && last_a->n_domains == last_b->n_domains;
}

int schedstat_text_read(const char *text, size_t size, Epoch **ret, Error *error) {
    Lines lines = {{text, size}, {""}};
    CLEANUP(sched_series_clear) SchedSeries series = {0};
    CLEANUP(sched_snapshot_clear) SchedSnapshot snapshot = {0};
    /* Dumps that all stop at the same place were trimmed on purpose. */
    bool all_end_alike = true;
    size_t cut_line = 0;
    uint32_t cut_cpu = 0;

    for (;;) {
        CLEANUP(parser_clear) Parser parser = {&lines, &snapshot};
        int r = parse_dump(&parser, error);
        if (r < 0)
            return r;
        if (r == 0)
            break;
        all_end_alike = all_end_alike && (series.n_snapshots == 0 || end_alike(&series.last, &snapshot));
        int is_cut = looks_cut(&snapshot, parser.highest_spanned_cpu);
        if (is_cut < 0)
            return error_no_memory(error);
        if (!cut_line && (is_cut || lost_all_but_one(&series.last, &snapshot))) {
            cut_line = parser.first_line;
            cut_cpu = snapshot.cpus[snapshot.n_cpus - 1].cpu;
        }
        r = sched_series_add(&series, &snapshot, error);
        if (r < 0)
            return at_line(parser.first_line, r, error);
    }
    if (cut_line && (series.n_snapshots == 1 || !all_end_alike))
        return error_set(
            error, EBADMSG,
            "line %zu: the dump that begins here is cut short at cpu%u; the masks name more CPUs or domains", cut_line,
            cut_cpu);
    return sched_series_finish(&series, ret, error);
}
