#include "collect/profile/profile-pace.h"

#include "base/clock.h"

/* Events a second: the cycles of a usual CPU, and more than the slots of any. */
#define FIRST_GUESS 3e9
#define FASTEST_EVENT 64e9
/* So many samples, taken or due, tell the rate to a few percent. */
#define ENOUGH_SAMPLES 32
#define TOLERANCE 1.25
#define FLOOD_SAMPLES 16
#define FLOOD_FACTOR 2

static bool scale_period(SamplingPace *pace, double factor, int64_t now_ns) {
    uint64_t before = pace->period;
    double period = MIN((double)before * factor, FASTEST_EVENT / pace->rate);
    /* Odd, to keep out of step with loops. */
    *pace = (SamplingPace){MAX((uint64_t)period | 1, (uint64_t)SHORTEST_SAMPLING_PERIOD), pace->rate,
                           .recent_since_ns = now_ns};
    return pace->period != before;
}

SamplingPace sampling_pace_start(uint32_t rate, uint64_t period, int64_t now_ns) {
    return (SamplingPace){period ?: (uint64_t)(FIRST_GUESS / rate) | 1, rate, .is_out_of_step = true,
                          .recent_since_ns = now_ns};
}

static double samples_due(const SamplingPace *pace, uint64_t ns) {
    return (double)pace->rate * (double)ns / NS_PER_SECOND;
}

bool sampling_pace_add_samples(SamplingPace *pace, PaceSamples samples, int64_t now_ns) {
    pace->n_samples += samples.n;
    pace->n_recent_samples += samples.n;
    /* Taken for a slow event, lost samples would shorten the period, and so lose more. */
    pace->is_out_of_step |= samples.may_lack_some;
    int64_t elapsed_ns = MAX(now_ns - pace->recent_since_ns, NS_PER_MS);
    double excess = (double)pace->n_recent_samples / samples_due(pace, (uint64_t)elapsed_ns);
    if (samples.were_throttled || (pace->n_recent_samples >= FLOOD_SAMPLES && excess > FLOOD_FACTOR)) {
        bool has_changed = scale_period(pace, MAX(excess, (double)FLOOD_FACTOR), now_ns);
        pace->is_out_of_step = true;
        return has_changed;
    }
    if (elapsed_ns >= NS_PER_SECOND) {
        pace->n_recent_samples = 0;
        pace->recent_since_ns = now_ns;
    }
    return false;
}

bool sampling_pace_add_epoch(SamplingPace *pace, uint64_t busy_ns, uint64_t length_ns, int64_t now_ns) {
    pace->busy_ns += busy_ns;
    pace->elapsed_ns += length_ns;
    if (!pace->is_out_of_step) {
        /* A CPU may or may not count while it idles, so anything between the two is right. */
        double least = samples_due(pace, pace->busy_ns), most = samples_due(pace, pace->elapsed_ns);
        double taken = (double)MAX(pace->n_samples, (uint64_t)1);
        if (least < ENOUGH_SAMPLES)
            return false;
        if (taken < least / TOLERANCE || taken > most * TOLERANCE)
            return scale_period(pace, taken / (taken < least ? least : most), now_ns);
    }
    pace->is_out_of_step = false;
    pace->n_samples = pace->busy_ns = pace->elapsed_ns = 0;
    return false;
}
