perfcmp-install(7)

# NAME

perfcmp-install - packages, Kubernetes, and what older hosts lack

# PACKAGES

In the source, *./dev package* builds a .deb and an RPM into _build/package/_, and checks them; *./dev package deb* or *rpm* builds one. Each
needs the library versions of the machine that built it.

*Debian and Ubuntu*
	Build on the release that you run. Installing starts the daemon and the hooks, and an upgrade
	keeps history and settings. Tested on Debian 12 and 13. Ubuntu is untested, and 22.04 needs a newer
	libbpf and meson than its own.

*RHEL and Fedora*
	Build there: *dnf builddep packaging/rpm/perfcmp.spec*, then *./dev package*; or give the source RPM
	from any machine to *rpmbuild --rebuild*. After installing, run *systemctl enable --now perfcmpd
	perfcmp-hooks*. The example hooks are in _/usr/share/doc_. The RPM has been built, installed and run only on Debian 12, with stand-ins for
	Fedora's macros. Its build dependencies are untested, and RHEL 9 needs CRB and EPEL for some.

The build needs at least glibc 2.31, libsystemd 247, json-c 0.14, SQLite 3.34, libbpf 1.1, meson 0.63, clang 13
and a bpftool that has *gen object*. It is tested in Debian 11, with the libbpf, meson and bpftool of Debian 12;
json-c 0.14 and meson 0.63 are checked only by the symbols and features used.

# KUBERNETES

*./dev image* writes an OCI archive, on Debian and without a container engine. It holds the two programs,
and busybox and curl for hooks. The chart needs Kubernetes 1.30 or later, and a namespace that admits
privileged pods.

```
sudo ./dev image
skopeo copy oci-archive:build/package/perfcmp-image.tar docker://REGISTRY/perfcmp:0.2.0
kubectl create namespace perfcmp
kubectl label namespace perfcmp pod-security.kubernetes.io/enforce=privileged
helm install perfcmp packaging/helm/perfcmp -n perfcmp --set image.repository=REGISTRY/perfcmp
```

Then ask the pod on the node that is in trouble:

```
pod=$(kubectl get pod -n perfcmp --field-selector spec.nodeName=NODE -o name)
kubectl exec -n perfcmp "$pod" -- perfcmpctl why
```

The chart's _values.yaml_ explains each value. Its DaemonSet has three containers:

*perfcmpd*
	Not privileged, but it has the host's PID namespace, seven capabilities that only the opener keeps, and no
	AppArmor profile. It mounts the host's cgroups and the kubelet's log folders read-only, and can write to its
	history in _/var/lib/perfcmp_ and to kernel.sched\_schedstats. Whoever can *exec* into it has those
	capabilities, which amount to root on the node. It has no token for the API server.

*exporter*
	Serves Prometheus on the pod's address, port 9871, without authentication.

*hooks*
	Only if *hooks.scripts* has any. What they keep in _$STATE\_DIRECTORY_ goes with the pod.

The last two run without root or capabilities. The pod has run as a static pod under kubelet 1.34 with containerd,
and an API server accepts the chart. It has not run in a cluster, or with CRI-O or SELinux, and the optional
PodMonitor has met no Prometheus Operator.

In any other container, give the daemon the same. In a PID namespace of its own, other processes are *[unknown]* in
profiles; without the host's _/sys/fs/cgroup_, other cgroups are *(outside)*. *perfcmpctl status* tells of both.

# KERNELS

The daemon tries its BPF programs rather than comparing versions. They are tested on Linux 6.1, 6.12 and 7.3. On
x86, 5.15 and RHEL 9 should have all that they need, and on arm64 5.18, but these are untested.

Without them, as on 5.10 or without privileges, there remain:

- scheduler statistics, and alerts on the host's run delay;
- CPU time and throttling by cgroup, from the cgroups' own files;
- counters by CPU, and profiles without call stacks, if it has the privileges for those.

A cgroup's run delay, its causes, threads and recommended limits are then *n/a*. What a cgroup used in the epoch of its
removal counts as its parent's, and the root's own CPU time is exact only to the kernel's tick.

# CGROUPS

Figures are by the cgroups of v2, also on a hybrid host. A host with only v1 is measured by those of the cpu
controller; without the BPF programs, that takes cpuacct in the same hierarchy. A cgroup2 mount that has no controller
is found only at _/sys/fs/cgroup_ or _/sys/fs/cgroup/unified_.

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmpctl-export*(1)
