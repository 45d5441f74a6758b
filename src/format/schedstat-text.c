/*
 *   version 17
 *   timestamp 4294893895
 *   cpu0 0 0 1386 402 857 625 1033622073 191545200 974
 *   domain0 SMT 0003 6 6 0 ...                            45 numbers; before version 17, no name and 36 numbers
 */
#include "format/schedstat-text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/cpuset.h"
#include "format/sched-series.h"
#include "format/schedstat-lexer.h"

#define DOMAIN_NAME_LIMIT 31
#define MASK_CHUNK_BITS 32

#define QUOTED(token) (int)MIN((token).length, 40), (token).text

/* The state of reading one dump. */
typedef struct Parser {
    Lexer *lexer;
    SchedSnapshot *snapshot;
    DomainLayout layout;
    size_t n_cpu_numbers;
    /* The line before ended in a number of which a wrapped line could hold the rest. */
    bool may_continue;
    uint32_t highest_spanned_cpu;
    /* Many CPUs share each mask, so each is turned into a list once. */
    Names masks;
    Name *span_of_mask;
    size_t span_capacity;
    Buffer scratch;
} Parser;

static void parser_clear(Parser *parser) {
    names_clear(&parser->masks);
    free(parser->span_of_mask);
    buffer_clear(&parser->scratch);
}

/* True if the line is the keyword and one number. */
static bool line_is(Lexer line, const char *keyword, uint64_t *ret) {
    Token token;
    return lexer_take(&line, &token) && token_is(token, keyword, NULL) && lexer_take(&line, &token) &&
           token_number(token, ret) && !lexer_take(&line, &token);
}

typedef struct LineShape {
    size_t n_numbers;
    size_t n_others;
} LineShape;

/* Of the first few tokens, which is enough to tell numbers from prose. */
static LineShape line_shape(Lexer line) {
    LineShape shape = {0};
    uint64_t number;
    for (Token token; shape.n_numbers < 4 && lexer_take(&line, &token);)
        ++*(token_number(token, &number) ? &shape.n_numbers : &shape.n_others);
    return shape;
}

static bool holds_only_numbers(Lexer line) {
    LineShape shape = line_shape(line);
    return shape.n_numbers > 0 && shape.n_others == 0;
}

/* As in "cpu3 looks busy", given what follows the first word. */
static bool is_prose(Lexer rest) {
    LineShape shape = line_shape(rest);
    return shape.n_others > 0 && shape.n_numbers < 4 && lexer_next_line(&rest);
}

static int take_number(Parser *parser, Token token, bool wide, uint64_t *ret, Error *error) {
    if (!token_number(token, ret) || (!wide && *ret > UINT32_MAX))
        return error_set(error, EBADMSG, "'%.*s' is not a %d-bit number", QUOTED(token), wide ? 64 : 32);
    /* No number but 0 itself begins with 0, and that is what ends every domain line. */
    if (token.text + token.length == parser->lexer->end && *ret != 0)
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
        for (Token token; lexer_take(parser->lexer, &token); n_taken++) {
            uint64_t extra;
            int r = take_number(parser, token, n_taken >= MIN(first_wide, n), n_taken < n ? &values[n_taken] : &extra,
                                error);
            if (r < 0)
                return r;
        }
        Lexer next = *parser->lexer;
        if (n_taken >= n || !lexer_next_line(&next) || !holds_only_numbers(next))
            break;
        *parser->lexer = next;
        wrapped = true;
    }
    if (n_taken < n)
        return error_set(error, EBADMSG, "it is cut short after %zu of its %zu numbers", n_taken, n);
    if (wrapped && n_taken > n)
        return error_set(error, EBADMSG, "the line above was wrapped, perhaps within a number; join them again");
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
static int mask_to_cpus(Token mask, CpuSet *cpus, uint32_t *highest, Error *error) {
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

static int parse_span(Parser *parser, Token token, Name *ret, Error *error) {
    parser->scratch.size = 0;
    if (buffer_append(&parser->scratch, token.text, token.length) < 0)
        return error_no_memory(error);
    Name mask;
    if (strlen(parser->scratch.data) == token.length && names_find(&parser->masks, parser->scratch.data, &mask)) {
        *ret = parser->span_of_mask[mask];
        return 0;
    }

    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    int r = mask_to_cpus(token, &cpus, &parser->highest_spanned_cpu, error);
    if (r < 0)
        return r;
    AUTO_FREE char *list = cpuset_format(&cpus);
    r = list ? names_add(&parser->snapshot->names, list, ret) : -ENOMEM;
    if (r >= 0)
        r = names_add(&parser->masks, parser->scratch.data, &mask);
    if (r >= 0)
        r = ARRAY_RESERVE(parser->span_of_mask, parser->span_capacity, (size_t)mask + 1);
    if (r < 0)
        return r == -ENOMEM ? error_no_memory(error)
                            : error_set(error, r, "its mask, or the list of its CPUs, is past the limit of %d bytes",
                                        NAME_LENGTH_LIMIT);
    parser->span_of_mask[mask] = *ret;
    return 0;
}

static int parse_domain_name(Parser *parser, Token token, Name *ret, Error *error) {
    char name[DOMAIN_NAME_LIMIT + 1] = {0};
    if (token.length > DOMAIN_NAME_LIMIT || !isalpha((unsigned char)token.text[0]))
        return error_set(error, EBADMSG, "'%.*s' is not the name of a domain, which version 17 has here",
                         QUOTED(token));
    for (size_t i = 0; i < token.length; i++)
        name[i] = (char)toupper((unsigned char)token.text[i]);
    return names_add_raw(&parser->snapshot->names, name, ret) < 0 ? error_no_memory(error) : 0;
}

static int parse_domain(Parser *parser, uint64_t position, Error *error) {
    DomainSample *domain;
    int r = sched_snapshot_add_domain(parser->snapshot, position, &domain, error);
    if (r < 0)
        return r;

    Token token;
    if (parser->snapshot->version >= 17 && lexer_take(parser->lexer, &token))
        r = parse_domain_name(parser, token, &domain->name, error);
    if (r >= 0 && lexer_take(parser->lexer, &token))
        r = parse_span(parser, token, &domain->span, error);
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
static bool ends_in_keyword(Lexer line) {
    static const char *const keywords[] = {"version", "timestamp", "cpu", "domain"};
    Token first;
    Token second;
    if (!lexer_take(&line, &first) || lexer_take(&line, &second) || line.at != line.end)
        return false;
    for (size_t i = 0; i < N_ELEMENTS(keywords); i++)
        if (first.length <= strlen(keywords[i]) && strncasecmp(first.text, keywords[i], first.length) == 0)
            return true;
    return false;
}

/* Returns 1 at the first line of a dump, 0 at any other line that is not part of one. */
static int check_stray_line(const Lexer *lexer, Error *error) {
    uint64_t number;
    if (ends_in_keyword(*lexer))
        return error_set(error, EBADMSG, "the text is cut short here");
    if (line_is(*lexer, "timestamp", &number))
        return error_set(error, EBADMSG, "this dump lacks its version line");
    return line_is(*lexer, "version", &number);
}

/* Returns 1, without moving, at the first line of the next dump. */
static int parse_line(Parser *parser, bool in_dump, Error *error) {
    if (parser->may_continue && holds_only_numbers(*parser->lexer))
        return error_set(error, EBADMSG, "the line above was wrapped, perhaps within a number; join them again");
    parser->may_continue = false;

    Lexer rest = *parser->lexer;
    Token first;
    uint64_t index;
    if (!lexer_take(&rest, &first))
        return 0;
    bool is_cpu = token_is(first, "cpu", &index);
    if (!(is_cpu || token_is(first, "domain", &index)) || is_prose(rest))
        return check_stray_line(parser->lexer, error);
    if (!in_dump)
        return error_set(error, EBADMSG, "this dump lacks its version and timestamp lines");
    *parser->lexer = rest;
    return is_cpu ? parse_cpu(parser, index, error) : parse_domain(parser, index, error);
}

/* Stops at the next version line, with 1, or at the end of the text, with 0. */
static int parse_lines(Parser *parser, bool in_dump, Error *error) {
    int r = 0;
    for (bool more = parser->lexer->at < parser->lexer->end; more; more = r == 0 && lexer_next_line(parser->lexer))
        r = parse_line(parser, in_dump, error);
    return r;
}

static int parse_header(Parser *parser, Error *error) {
    Lexer *lexer = parser->lexer;
    uint64_t version = 0;
    line_is(*lexer, "version", &version);

    Lexer next = *lexer;
    Token token = {0};
    bool found = false;
    while (!found && lexer_next_line(&next)) {
        Lexer line = next;
        found = lexer_take(&line, &token);
    }
    if (!found || !line_is(next, "timestamp", &parser->snapshot->jiffies))
        return error_set(error, EBADMSG, "the dump is cut short: no timestamp follows its version line");
    int r = schedstat_check_version(version, error);
    if (r < 0)
        return r;
    parser->snapshot->version = (unsigned)version;
    *lexer = next;
    lexer_next_line(lexer);
    return 0;
}

/* Where a dump stands in the text, and how it ends. */
typedef struct DumpPlace {
    size_t first_line;
    uint32_t highest_spanned_cpu;
} DumpPlace;

/* Returns 1, or 0 if there are no more dumps. */
static int next_dump(Lexer *lexer, SchedSnapshot *snapshot, DumpPlace *ret, Error *error) {
    CLEANUP(parser_clear) Parser parser = {.lexer = lexer, .snapshot = snapshot};
    sched_snapshot_reset(snapshot);
    int r = parse_lines(&parser, false, error);
    if (r == 0)
        return 0;

    size_t first_line = lexer->line;
    if (r >= 0)
        r = parse_header(&parser, error);
    if (r >= 0)
        r = parse_lines(&parser, true, error);
    if (r >= 0 && snapshot->n_cpus == 0)
        r = error_set(error, EBADMSG, "the dump is cut short before its first CPU");
    if (r < 0) {
        error_prefix(error, "line %zu", lexer->line);
        return r;
    }
    *ret = (DumpPlace){first_line, parser.highest_spanned_cpu};
    return 1;
}

bool schedstat_text_recognises(const char *text, size_t size) {
    Lexer lexer = lexer_start(text, size);
    uint64_t number;
    do {
        if (line_is(lexer, "version", &number) || line_is(lexer, "timestamp", &number))
            return true;
    } while (lexer_next_line(&lexer));
    return false;
}

int schedstat_text_parse(const char *text, size_t size, SchedSnapshot *snapshot, Error *error) {
    Lexer lexer = lexer_start(text, size);
    DumpPlace place;
    int r = next_dump(&lexer, snapshot, &place, error);
    return r == 0 ? error_set(error, ENODATA, "it has no version line") : MIN(r, 0);
}

static const DomainSample *widest_domain(const SchedSnapshot *snapshot, const CpuSample *cpu) {
    return cpu->n_domains > 0 ? &snapshot->domains[cpu->first_domain + cpu->n_domains - 1] : NULL;
}

/* Text that was cut at the end of a line still names what is missing in its masks. Returns 1, 0 or -ENOMEM. */
static int looks_cut(const SchedSnapshot *snapshot, const DumpPlace *place) {
    const CpuSample *last = &snapshot->cpus[snapshot->n_cpus - 1];
    if (place->highest_spanned_cpu > last->cpu)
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
    Lexer lexer = lexer_start(text, size);
    CLEANUP(sched_series_clear) SchedSeries series = {0};
    CLEANUP(sched_snapshot_clear) SchedSnapshot snapshot = {0};
    /* Dumps that all stop at the same place were trimmed on purpose. */
    bool all_end_alike = true;
    size_t cut_line = 0;
    uint32_t cut_cpu = 0;

    DumpPlace place;
    int r;
    while ((r = next_dump(&lexer, &snapshot, &place, error)) > 0) {
        all_end_alike = all_end_alike && (series.n_snapshots == 0 || end_alike(&series.last, &snapshot));
        int is_cut = looks_cut(&snapshot, &place);
        if (is_cut < 0)
            return error_no_memory(error);
        if (!cut_line && (is_cut || lost_all_but_one(&series.last, &snapshot))) {
            cut_line = place.first_line;
            cut_cpu = snapshot.cpus[snapshot.n_cpus - 1].cpu;
        }
        r = sched_series_add(&series, &snapshot, error);
        if (r < 0) {
            error_prefix(error, "line %zu", place.first_line);
            return r;
        }
    }
    if (r < 0)
        return r;
    if (cut_line && (series.n_snapshots == 1 || !all_end_alike))
        return error_set(
            error, EBADMSG,
            "line %zu: the dump that begins here is cut short at cpu%u; the masks name more CPUs or domains", cut_line,
            cut_cpu);
    return sched_series_finish(&series, ret, error);
}
