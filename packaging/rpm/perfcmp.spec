Name:           perfcmp
Version:        0.2.0
Release:        1%{?dist}
Summary:        Flight recorder for CPU contention
# The owner has chosen none.
License:        NOASSERTION
Source0:        %{name}-%{version}.tar.gz
Source1:        perfcmp.sysusers
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  meson >= 0.63
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c) >= 0.14
BuildRequires:  pkgconfig(libbpf) >= 1.1
BuildRequires:  pkgconfig(libcgroup)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libsystemd) >= 247
BuildRequires:  pkgconfig(libxxhash) >= 0.8
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(sqlite3) >= 3.34
BuildRequires:  pkgconfig(zlib)
BuildRequires:  python3
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros
%{?sysusers_requires_compat}
Suggests:       perf

%description
perfcmpd records scheduler statistics, run delay by cgroup, hardware counters
and profiles every second, and keeps a week of history. perfcmpctl compares
any two moments in the layouts of perf, names who caused the waiting, runs
hooks on incidents and exports metrics to Prometheus.

%prep
%autosetup

%build
%meson -Dtests=disabled -Dman=enabled
%meson_build

%install
%meson_install
rm %{buildroot}%{_sysconfdir}/perfcmp/hooks.d/*.example

%check
%{buildroot}%{_sbindir}/perfcmpd --check-config --config conf/perfcmpd.conf

%pre
%sysusers_create_compat %{SOURCE1}

%post
%systemd_post perfcmpd.socket perfcmpd.service perfcmp-hooks.service perfcmp-export.service

%preun
%systemd_preun perfcmpd.socket perfcmpd.service perfcmp-hooks.service perfcmp-export.service

%postun
%systemd_postun_with_restart perfcmpd.service perfcmp-hooks.service perfcmp-export.service

%files
%doc CHANGELOG.md README.md conf/hooks.d/*.example
%{_bindir}/perfcmpctl
%{_sbindir}/perfcmpd
%dir %{_sysconfdir}/perfcmp
%dir %{_sysconfdir}/perfcmp/hooks.d
%config(noreplace) %{_sysconfdir}/perfcmp/perfcmpd.conf
%{_unitdir}/perfcmp*
%{_sysusersdir}/perfcmp.conf
%{_datadir}/perfcmp/
%{_datadir}/bash-completion/completions/perfcmpctl
%{_datadir}/zsh/*/_perfcmpctl
%{_mandir}/man[1578]/perfcmp*

%changelog
* Mon Jan 04 2027 perfcmp maintainers <maintainers@users.noreply.perfcmp.example> - 0.2.0-1
- CHANGELOG.md has the changes
