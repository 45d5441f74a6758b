#include "collect/profile/profile-pace.h"

#include "base/clock.h"

/* Events a second: the cycles of a usual CPU, and more than the slots of any. */
#define FIRST_GUESS 3e9
#define FASTEST_EVENT 64e9
/* A common event that seems slower is being kept off the PMU, by pinned events or a guest, and will be back. */
#define SLOWEST_COMMON_EVENT 1e8
#define SHRINK_LIMIT 16
/* The period is judged after the work for so many samples, beside which its interrupt and its loss are small. */
#define ENOUGH_SAMPLES 32
#define TOLERANCE 1.25
#define FLOOD_SAMPLES 16
#define FLOOD_FACTOR 2

static bool scale_period(SamplingPace *pace, double factor) {
    uint64_t before = pace->period;
    double period = MIN((double)before * factor, FASTEST_EVENT / pace->rate);
    /* Odd, to keep out of step with loops. */
    pace->period = MAX((uint64_t)period | 1, pace->shortest_period);
    return pace->period != before;
}

SamplingPace sampling_pace_start(uint32_t rate, bool is_common, uint64_t period, int64_t now_ns) {
    uint64_t shortest = is_common ? (uint64_t)(SLOWEST_COMMON_EVENT / rate) | 1 : SHORTEST_SAMPLING_PERIOD;
    return (SamplingPace){period ?: (uint64_t)(FIRST_GUESS / rate) | 1, rate, shortest, .is_out_of_step = true,
                          .recent_since_ns = now_ns};
}

static double samples_due(const SamplingPace *pace, uint64_t ns) {
    return (double)pace->rate * (double)ns / NS_PER_SECOND;
}

bool sampling_pace_add_samples(SamplingPace *pace, uint64_t n_samples, bool was_throttled, int64_t now_ns) {
    pace->n_recent_samples += n_samples;
    pace->is_out_of_step |= was_throttled;
    int64_t elapsed_ns = MAX(now_ns - pace->recent_since_ns, NS_PER_MS);
    double excess = (double)pace->n_recent_samples / samples_due(pace, (uint64_t)elapsed_ns);
    bool is_flood = was_throttled || (pace->n_recent_samples >= FLOOD_SAMPLES && excess > FLOOD_FACTOR);
    if (is_flood || elapsed_ns >= NS_PER_SECOND) {
        pace->n_recent_samples = 0;
        pace->recent_since_ns = now_ns;
    }
    return is_flood && scale_period(pace, MAX(excess, (double)FLOOD_FACTOR));
}

bool sampling_pace_add_epoch(SamplingPace *pace, uint64_t busy_ns, uint64_t length_ns) {
    pace->busy_ns += busy_ns;
    pace->elapsed_ns += length_ns;
    return pace->is_out_of_step || samples_due(pace, pace->busy_ns) >= ENOUGH_SAMPLES;
}

bool sampling_pace_judge(SamplingPace *pace, uint64_t count) {
    /* A CPU may or may not count while it idles, so anything between the two is right. */
    double least = samples_due(pace, pace->busy_ns), most = samples_due(pace, pace->elapsed_ns);
    double yield = (double)(count - pace->count) / (double)pace->period;
    /* An event that did not count tells nothing of its speed. */
    bool is_off =
        !pace->is_out_of_step && count != pace->count && (yield < least / TOLERANCE || yield > most * TOLERANCE);
    pace->count = count;
    pace->busy_ns = pace->elapsed_ns = 0;
    pace->is_out_of_step = false;
    return is_off && scale_period(pace, MAX(yield / (yield < least ? least : most), 1.0 / SHRINK_LIMIT));
}
