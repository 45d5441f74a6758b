/* pprof's profile.proto, gzipped. In a diff the baseline's samples are negative and labelled, as -diff_base makes them.
 */
#include <math.h>
#include <zlib.h>

#include "base/packed-bytes.h"
#include "base/text.h"
#include "report/profile/profile-write.h"

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_TIME_NANOS = 9,
    PPROF_DURATION_NANOS = 10,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LOCATION_LINE = 4,
};

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

/* Names numbers its texts as the string table must, from the empty one on. */
typedef struct Encoder {
    Buffer profile;
    Buffer message;
    Buffer inner;
    Names strings;
    bool failed;
} Encoder;

static void encoder_clear(Encoder *encoder) {
    buffer_clear(&encoder->profile);
    buffer_clear(&encoder->message);
    buffer_clear(&encoder->inner);
    names_clear(&encoder->strings);
}

static void put_varint(Encoder *encoder, Buffer *into, uint64_t value) {
    encoder->failed |= varints_append(into, &value, 1) < 0;
}

static void put_number(Encoder *encoder, Buffer *into, unsigned field, uint64_t value) {
    put_varint(encoder, into, field << 3);
    put_varint(encoder, into, value);
}

static void put_bytes(Encoder *encoder, Buffer *into, unsigned field, const char *bytes, size_t size) {
    put_varint(encoder, into, field << 3 | 2);
    put_varint(encoder, into, size);
    encoder->failed |= buffer_append(into, bytes, size) < 0;
}

/* Empties the part. */
static void put_part(Encoder *encoder, Buffer *into, unsigned field, Buffer *part) {
    put_bytes(encoder, into, field, part->data, part->size);
    part->size = 0;
}

static Name string_of(Encoder *encoder, const char *text) {
    Name name = NAME_EMPTY;
    encoder->failed |= names_add(&encoder->strings, text, &name) < 0;
    return name;
}

/* A type and its unit, or a label and its value. */
static void put_pair(Encoder *encoder, Buffer *into, unsigned field, const char *first, const char *second) {
    put_number(encoder, &encoder->inner, 1, string_of(encoder, first));
    put_number(encoder, &encoder->inner, 2, string_of(encoder, second));
    put_part(encoder, into, field, &encoder->inner);
}

static void put_sample(Encoder *encoder, const ProfileView *view, const CallPaths *paths, const CallPath *path) {
    const uint32_t *steps = paths->steps.items + path->first;
    for (size_t i = path->n_steps; i-- > 1;)
        put_varint(encoder, &encoder->inner, steps[i] + 1);
    put_part(encoder, &encoder->message, SAMPLE_LOCATIONS, &encoder->inner);

    size_t side = path->weights.samples[BASELINE] > 0 ? BASELINE : CURRENT;
    double factor = side == BASELINE ? -view->diff->baseline_scale : 1;
    put_varint(encoder, &encoder->inner, (uint64_t)llround(factor * path->weights.samples[side]));
    put_varint(encoder, &encoder->inner, (uint64_t)llround(factor * path->weights.period[side]));
    put_part(encoder, &encoder->message, SAMPLE_VALUES, &encoder->inner);

    const Epoch *epoch = view->profile->epochs[view->diff ? side : 0];
    Name cgroup = table_keys(&epoch->tables[SECTION_STACKS], path->row)[PROFILE_KEY_CGROUP];
    put_pair(encoder, &encoder->message, SAMPLE_LABEL, "comm", paths->frames.items[steps[0]].label);
    if (cgroup != NAME_EMPTY)
        put_pair(encoder, &encoder->message, SAMPLE_LABEL, "cgroup", epoch_text(epoch, cgroup));
    if (side == BASELINE)
        put_pair(encoder, &encoder->message, SAMPLE_LABEL, "pprof::base", "true");
    put_part(encoder, &encoder->profile, PPROF_SAMPLE, &encoder->message);
}

/* A function and a location, under the same id. */
static void put_frame(Encoder *encoder, uint64_t id, const char *label) {
    put_number(encoder, &encoder->message, 1, id);
    put_number(encoder, &encoder->message, 2, string_of(encoder, label));
    put_part(encoder, &encoder->profile, PPROF_FUNCTION, &encoder->message);
    put_number(encoder, &encoder->inner, 1, id);
    put_number(encoder, &encoder->message, 1, id);
    put_part(encoder, &encoder->message, LOCATION_LINE, &encoder->inner);
    put_part(encoder, &encoder->profile, PPROF_LOCATION, &encoder->message);
}

static int write_gzipped(const Buffer *bytes, FILE *file) {
    z_stream stream = {.next_in = (Bytef *)bytes->data, .avail_in = (uInt)bytes->size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;
    stream.avail_out = (uInt)deflateBound(&stream, bytes->size);
    AUTO_FREE Bytef *packed = stream.next_out = malloc(stream.avail_out);
    bool is_whole = packed && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (is_whole)
        fwrite(packed, 1, stream.total_out, file);
    deflateEnd(&stream);
    return is_whole ? 0 : -ENOMEM;
}

int pprof_write(const ProfileView *view, CallPaths *paths, FILE *file) {
    CLEANUP(encoder_clear) Encoder encoder = {0};
    const char *event = view->profile->n_tables > 0 ? view->profile->tables->event : "cpu-clock";
    bool is_time = text_after(event, "cpu-clock") || text_after(event, "task-clock");
    put_pair(&encoder, &encoder.profile, PPROF_SAMPLE_TYPE, "samples", "count");
    put_pair(&encoder, &encoder.profile, PPROF_SAMPLE_TYPE, is_time ? "cpu" : event, is_time ? "nanoseconds" : "count");
    for (size_t i = 0; i < paths->paths.n; i++)
        put_sample(&encoder, view, paths, &paths->paths.items[i]);
    for (size_t i = 0; i < paths->frames.n; i++)
        put_frame(&encoder, i + 1, paths->frames.items[i].label);
    for (Name name = 0; name < names_count(&encoder.strings); name++)
        put_bytes(&encoder, &encoder.profile, PPROF_STRING, names_text(&encoder.strings, name),
                  strlen(names_text(&encoder.strings, name)));

    const Epoch *epoch = view->profile->epochs[view->profile->n_sides - 1];
    put_number(&encoder, &encoder.profile, PPROF_TIME_NANOS, (uint64_t)epoch->header.wall_start_ns);
    put_number(&encoder, &encoder.profile, PPROF_DURATION_NANOS, epoch->tables[SECTION_STACKS].covered_ns);
    return encoder.failed ? -ENOMEM : write_gzipped(&encoder.profile, file);
}
