# Prometheus rules for the metrics of `perfcmpctl export`. Hosts of one job are each other's peers.
groups:
  - name: perfcmp
    rules:
      # Seconds of waiting for each second that a CPU was online: 1 means one task always waiting on every CPU.
      # Throttling is a cgroup's own limit and sleep is not waiting, so neither says that the host is short of CPU.
      - record: instance:perfcmp_waiting_per_cpu:ratio_rate5m
        expr: |
          sum by (job, instance) (rate(perfcmp_run_delay_cause_seconds_total{cause!~"throttled|asleep"}[5m]))
            / sum by (job, instance) (rate(perfcmp_cpu_online_seconds_total[5m]) > 0)
          or
          sum by (job, instance) (rate(perfcmp_cpu_run_delay_seconds_total[5m]))
            / sum by (job, instance) (rate(perfcmp_cpu_online_seconds_total[5m]) > 0)

      - record: job:perfcmp_waiting_per_cpu:median5m
        expr: quantile by (job) (0.5, instance:perfcmp_waiting_per_cpu:ratio_rate5m)

      - record: instance:perfcmp_waiting_per_cpu:worst10
        expr: topk by (job) (10, instance:perfcmp_waiting_per_cpu:ratio_rate5m)

      - record: cgroup:perfcmp_wait_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(perfcmp_cgroup_wait_seconds_bucket[5m])) >= 0

      - alert: PerfcmpHostContended
        expr: instance:perfcmp_waiting_per_cpu:ratio_rate5m > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tasks on {{ $labels.instance }} queue for a CPU; run `perfcmpctl why --last 15m` there.

      - alert: PerfcmpHostUnlikeItsPeers
        expr: |
          instance:perfcmp_waiting_per_cpu:ratio_rate5m > 0.1
            > on (job) group_left () 4 * job:perfcmp_waiting_per_cpu:median5m
          and on (job) count by (job) (instance:perfcmp_waiting_per_cpu:ratio_rate5m) >= 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tasks on {{ $labels.instance }} wait over four times as much as on its median peer.

      - alert: PerfcmpCgroupThrottled
        expr: rate(perfcmp_cgroup_throttled_periods_total[5m]) / rate(perfcmp_cgroup_limit_periods_total[5m]) > 0.25
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} hits its CPU limit in over a quarter of its periods."

      # A target that cannot be scraped is known as ours by its job's name, or by what it served in the last day.
      - alert: PerfcmpNotRecording
        expr: |
          perfcmp_up == 0 or avg_over_time(perfcmp_up[5m]) < 0.5
          or rate(perfcmp_epochs_total[5m]) == 0 or perfcmp_history_problems > 0
          or up{job=~".*perfcmp.*"} == 0
          or (up == 0 and on (job, instance) count_over_time(perfcmp_up[1d]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: perfcmpd on {{ $labels.instance }} is down or losing history; see `perfcmpctl status`.

      # In a loop that is faster than the scrapes, the uptime need not be seen to fall, but it stays low.
      - alert: PerfcmpRestarting
        expr: resets(perfcmp_daemon_uptime_seconds[1h]) > 3 or max_over_time(perfcmp_daemon_uptime_seconds[5m]) < 120
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: perfcmpd on {{ $labels.instance }} keeps restarting; see `journalctl -u perfcmpd`.

  - name: perfcmp-neighbours
    rules:
      # Seconds that others waited behind a workload, in each second.
      - record: instance_culprit:perfcmp_blame_seconds:rate5m
        expr: |
          sum by (job, instance, culprit) (rate(perfcmp_blame_seconds_total{culprit!="(other)"}[5m]))
            / on (job, instance) group_left ()
              (sum by (job, instance) (rate(perfcmp_measured_seconds_total{section="blame"}[5m])) > 0)

      - record: culprit:perfcmp_blame_seconds:worst10
        expr: topk(10, sum by (culprit) (instance_culprit:perfcmp_blame_seconds:rate5m))

      - alert: PerfcmpNoisyNeighbour
        expr: instance_culprit:perfcmp_blame_seconds:rate5m > 0.25
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Others on {{ $labels.instance }} wait behind {{ $labels.culprit }}; run `perfcmpctl why` there.

  # A canary is a target with the label canary="true". It should get the same work as the rest of its job.
  - name: perfcmp-canaries
    rules:
      - record: instance_workload:perfcmp_cpu_seconds:rate5m
        expr: |
          avg by (job, instance, canary, workload) (
            sum by (job, instance, canary, cgroup) (rate(perfcmp_cgroup_cpu_seconds_total[5m]))
              * on (job, instance, cgroup) group_left (workload)
                max by (job, instance, cgroup, workload) (perfcmp_cgroup_info{workload!=""})
              / on (job, instance) group_left ()
                (sum by (job, instance) (rate(perfcmp_measured_seconds_total{section="cgroups"}[5m])) > 0))

      - record: instance_workload:perfcmp_run_delay_seconds:rate5m
        expr: |
          avg by (job, instance, canary, workload) (
            sum by (job, instance, canary, cgroup) (rate(perfcmp_cgroup_run_delay_seconds_total[5m]))
              * on (job, instance, cgroup) group_left (workload)
                max by (job, instance, cgroup, workload) (perfcmp_cgroup_info{workload!=""})
              / on (job, instance) group_left ()
                (sum by (job, instance) (rate(perfcmp_measured_seconds_total{section="cgroups"}[5m])) > 0))

      # Against the ninth decile of the rest, so that the usual spread between hosts raises nothing.
      - alert: PerfcmpCanaryUsesMoreCpu
        expr: |
          (instance_workload:perfcmp_cpu_seconds:rate5m{canary="true"} > 0.05)
            / on (job, workload) group_left ()
              quantile by (job, workload) (0.9, instance_workload:perfcmp_cpu_seconds:rate5m{canary!="true"}) > 1.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} takes more CPU time on the canary {{ $labels.instance }} than elsewhere."

      - alert: PerfcmpCanaryWaitsMore
        expr: |
          (instance_workload:perfcmp_run_delay_seconds:rate5m{canary="true"} > 0.02)
            / on (job, workload) group_left ()
              quantile by (job, workload) (0.9, instance_workload:perfcmp_run_delay_seconds:rate5m{canary!="true"}) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} waits more for a CPU on the canary {{ $labels.instance }} than elsewhere."

  - name: perfcmp-limits
    interval: 2m
    rules:
      # Where demand is unbounded there is no recommendation, and its use stands in.
      - record: cgroup:perfcmp_needed_cpus:hour
        expr: |
          (perfcmp_cgroup_recommended_limit_cpus or rate(perfcmp_cgroup_cpu_seconds_total[5m]))
          and perfcmp_cgroup_limit_cpus

      - alert: PerfcmpLimitTooTight
        expr: |
          perfcmp_cgroup_recommended_limit_cpus > perfcmp_cgroup_limit_cpus
          and rate(perfcmp_cgroup_throttled_periods_total[1h]) / rate(perfcmp_cgroup_limit_periods_total[1h]) > 0.05
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} is throttled; {{ $value }} CPUs would do."

      # Only after a day, so that the busiest hour has been seen.
      - alert: PerfcmpLimitWasteful
        expr: |
          clamp_min(max_over_time(cgroup:perfcmp_needed_cpus:hour[7d]), 0.25) < perfcmp_cgroup_limit_cpus / 3
          and cgroup:perfcmp_needed_cpus:hour offset 1d
          unless increase(perfcmp_cgroup_throttled_periods_total[7d]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} has needed under a third of its CPU limit."
