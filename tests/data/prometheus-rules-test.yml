# For `promtool test rules`. Each host has one CPU. Host c lacks the hook, and d is only throttled.
rule_files: [../../conf/prometheus/perfcmp.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'perfcmp_cpu_online_seconds_total{job="web", instance="a", cpu="0"}', values: 0+60x30}
      - {series: 'perfcmp_cpu_online_seconds_total{job="web", instance="b", cpu="0"}', values: 0+60x30}
      - {series: 'perfcmp_cpu_online_seconds_total{job="web", instance="c", cpu="0"}', values: 0+60x30}
      - {series: 'perfcmp_cpu_online_seconds_total{job="web", instance="d", cpu="0"}', values: 0+60x30}
      - {series: 'perfcmp_run_delay_cause_seconds_total{job="web", instance="a", cause="self"}', values: 0+3.75x30}
      - {series: 'perfcmp_run_delay_cause_seconds_total{job="web", instance="b", cause="self"}', values: 0+22.5x30}
      - {series: 'perfcmp_cpu_run_delay_seconds_total{job="web", instance="c", cpu="0"}', values: 0+3.75x30}
      - {series: 'perfcmp_run_delay_cause_seconds_total{job="web", instance="d", cause="self"}', values: 0+0x30}
      - {series: 'perfcmp_run_delay_cause_seconds_total{job="web", instance="d", cause="throttled"}', values: 0+300x30}
      - {series: 'perfcmp_cpu_run_delay_seconds_total{job="web", instance="d", cpu="0"}', values: 0+300x30}
      - {series: 'perfcmp_cgroup_limit_periods_total{job="web", instance="d", cgroup="/api"}', values: 0+600x30}
      - {series: 'perfcmp_cgroup_throttled_periods_total{job="web", instance="d", cgroup="/api"}', values: 0+300x30}
      - {series: 'perfcmp_cpu_online_seconds_total{job="batch", instance="e", cpu="0"}', values: 0+60x30}
      - {series: 'perfcmp_cpu_run_delay_seconds_total{job="batch", instance="e", cpu="0"}', values: 0+120x30}
      - {series: 'perfcmp_up{job="web", instance="a"}', values: 1+0x30}
      - {series: 'perfcmp_up{job="web", instance="f"}', values: 0+0x30}
    promql_expr_test:
      - expr: round(instance:perfcmp_waiting_per_cpu:worst10{job="web"} * 16)
        eval_time: 20m
        exp_samples:
          - {labels: '{job="web", instance="a"}', value: 1}
          - {labels: '{job="web", instance="b"}', value: 6}
          - {labels: '{job="web", instance="c"}', value: 1}
          - {labels: '{job="web", instance="d"}', value: 0}
    alert_rule_test:
      - {alertname: PerfcmpHostUnlikeItsPeers, eval_time: 5m, exp_alerts: []}
      - alertname: PerfcmpHostUnlikeItsPeers
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: web, instance: b, severity: warning}
            exp_annotations: {summary: Tasks on b wait over four times as much as on its median peer.}
      - alertname: PerfcmpHostContended
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: batch, instance: e, severity: warning}
            exp_annotations: {summary: Tasks on e queue for a CPU; run `perfcmpctl why --last 15m` there.}
      - alertname: PerfcmpCgroupThrottled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: web, instance: d, cgroup: /api, severity: info}
            exp_annotations: {summary: /api on d hits its CPU limit in over a quarter of its periods.}
      - alertname: PerfcmpNotRecording
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: web, instance: f, severity: warning}
            exp_annotations: {summary: perfcmpd on f is down or losing history; see `perfcmpctl status`.}

  # The exporters of `gone` and `never` cannot be scraped, and `other` is not ours. `stalling` answers now and then.
  - interval: 1m
    input_series:
      - {series: 'up{job="web", instance="gone"}', values: 1+0x4 0+0x60}
      - {series: 'perfcmp_up{job="web", instance="gone"}', values: 1+0x4 stale}
      - {series: 'up{job="perfcmp", instance="never"}', values: 0+0x65}
      - {series: 'up{job="web", instance="other"}', values: 0+0x65}
      - {series: 'up{job="web", instance="well"}', values: 1+0x65}
      - {series: 'perfcmp_up{job="web", instance="well"}', values: 1+0x50 0 1+0x13}
      - {series: 'perfcmp_up{job="web", instance="stalling"}', values: 1+0x40 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0 1}
    alert_rule_test:
      - alertname: PerfcmpNotRecording
        eval_time: 60m
        exp_alerts:
          - exp_labels: {job: web, instance: gone, severity: warning}
            exp_annotations: {summary: perfcmpd on gone is down or losing history; see `perfcmpctl status`.}
          - exp_labels: {job: perfcmp, instance: never, severity: warning}
            exp_annotations: {summary: perfcmpd on never is down or losing history; see `perfcmpctl status`.}
          - exp_labels: {job: web, instance: stalling, severity: warning}
            exp_annotations: {summary: perfcmpd on stalling is down or losing history; see `perfcmpctl status`.}

  # `fast` crashes between any two scrapes and `slow` every five minutes; `new` has started once and `tuned` thrice.
  - interval: 1m
    input_series:
      - {series: 'perfcmp_daemon_uptime_seconds{instance="fast"}', values: 2+0x30}
      - {series: 'perfcmp_daemon_uptime_seconds{instance="slow"}', values: 9+60x4 9+60x4 9+60x4 9+60x4 9+60x4 9+60x4 9}
      - {series: 'perfcmp_daemon_uptime_seconds{instance="new"}', values: 0+60x30}
      - {series: 'perfcmp_daemon_uptime_seconds{instance="tuned"}', values: 9000+60x4 30 20 10+60x23}
    alert_rule_test:
      - alertname: PerfcmpRestarting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: fast, severity: warning}
            exp_annotations: {summary: perfcmpd on fast keeps restarting; see `journalctl -u perfcmpd`.}
      - alertname: PerfcmpRestarting
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: fast, severity: warning}
            exp_annotations: {summary: perfcmpd on fast keeps restarting; see `journalctl -u perfcmpd`.}
          - exp_labels: {instance: slow, severity: warning}
            exp_annotations: {summary: perfcmpd on slow keeps restarting; see `journalctl -u perfcmpd`.}

  # Two days. /peaky needed its limit once, /spinning and /bursty have no recommendation, and /new has run for five hours.
  - interval: 2m
    input_series:
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/tight"}', values: 0.5+0x1500}
      - {series: 'perfcmp_cgroup_recommended_limit_cpus{job="web", instance="a", cgroup="/tight"}', values: 1.3+0x1500}
      - {series: 'perfcmp_cgroup_limit_periods_total{job="web", instance="a", cgroup="/tight"}', values: 0+1200x1500}
      - {series: 'perfcmp_cgroup_throttled_periods_total{job="web", instance="a", cgroup="/tight"}', values: 0+120x1500}
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/roomy"}', values: 4+0x1500}
      - {series: 'perfcmp_cgroup_recommended_limit_cpus{job="web", instance="a", cgroup="/roomy"}', values: 0.5+0x1500}
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/peaky"}', values: 4+0x1500}
      - {series: 'perfcmp_cgroup_recommended_limit_cpus{job="web", instance="a", cgroup="/peaky"}', values: 0.5+0x100 3+0x30 0.5+0x1400}
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/spinning"}', values: 4+0x1500}
      - {series: 'perfcmp_cgroup_cpu_seconds_total{job="web", instance="a", cgroup="/spinning"}', values: 0+240x1500}
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/bursty"}', values: 4+0x1500}
      - {series: 'perfcmp_cgroup_cpu_seconds_total{job="web", instance="a", cgroup="/bursty"}', values: 0+24x1500}
      - {series: 'perfcmp_cgroup_throttled_periods_total{job="web", instance="a", cgroup="/bursty"}', values: 0+9x1500}
      - {series: 'perfcmp_cgroup_limit_cpus{job="web", instance="a", cgroup="/new"}', values: _x1290 4+0x210}
      - {series: 'perfcmp_cgroup_recommended_limit_cpus{job="web", instance="a", cgroup="/new"}', values: _x1290 0.5+0x210}
    alert_rule_test:
      - alertname: PerfcmpLimitTooTight
        eval_time: 48h
        exp_alerts:
          - exp_labels: {job: web, instance: a, cgroup: /tight, severity: info}
            exp_annotations: {summary: /tight on a is throttled; 1.3 CPUs would do.}
      - alertname: PerfcmpLimitWasteful
        eval_time: 48h
        exp_alerts:
          - exp_labels: {job: web, instance: a, cgroup: /roomy, severity: info}
            exp_annotations: {summary: /roomy on a has needed under a third of its CPU limit.}

  # The exporter's pod is replaced, so the host has two sets of series for a while.
  - interval: 1m
    input_series:
      - {series: 'perfcmp_blame_seconds_total{job="web", instance="a", pod="old", culprit="hog", victim="web"}', values: 0+30x8}
      - {series: 'perfcmp_measured_seconds_total{job="web", instance="a", pod="old", section="blame"}', values: 0+60x8}
      - {series: 'perfcmp_blame_seconds_total{job="web", instance="a", pod="new", culprit="hog", victim="web"}', values: _x8 0+30x8}
      - {series: 'perfcmp_measured_seconds_total{job="web", instance="a", pod="new", section="blame"}', values: _x8 0+60x8}
    promql_expr_test:
      - expr: culprit:perfcmp_blame_seconds:worst10 + 0
        eval_time: 10m
        exp_samples: [{labels: '{culprit="hog"}', value: 0.5}]
