#include "perfcmpctl/commands/diff-basis.h"

int basis_read(Invocation *invocation, const Window *baseline, const Window *current, Basis *ret, Error *error) {
    bool totals = option_given(invocation, "totals"), rates = option_given(invocation, "rates");
    if (totals && rates)
        return usage_error(invocation, error, "--totals and --rates do not go together");
    Basis asked = totals ? BASIS_TOTALS : BASIS_RATES;
    return basis_choose(baseline, current, totals || rates ? &asked : NULL, ret, error);
}
