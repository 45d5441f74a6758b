image:
  # Where you have pushed the result of `./dev image`.
  repository: localhost/perfcmp
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of perfcmpd.conf(5).
config: ""

# Where history stays on each node. It outlasts the pod, and the chart.
stateDir: /var/lib/perfcmp

# Turns kernel.sched_schedstats on while the daemon runs. Set it to false for nodes that lack that sysctl.
schedstats: true

# No CPU limit: a throttled recorder would miss what it is there for.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 1Gi}

exporter:
  enabled: true
  port: 9871
  # For the Prometheus Operator. The label `instance` becomes the node's name.
  podMonitor: false
  resources:
    requests: {cpu: 1m, memory: 16Mi}
    limits: {memory: 256Mi}

hooks:
  # Names and texts of scripts to run for each incident; see perfcmpctl-alerts(1). The image has sh and curl.
  scripts: {}
  # A Secret whose keys they find as files in $CREDENTIALS_DIRECTORY, such as perfcmp.webhook-url.
  credentials: ""
  resources:
    requests: {cpu: 1m, memory: 16Mi}
    limits: {memory: 512Mi}

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: ""
podLabels: {}
podAnnotations: {}
