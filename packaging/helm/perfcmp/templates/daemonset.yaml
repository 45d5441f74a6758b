apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  {{- include "perfcmp.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "perfcmp.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "perfcmp.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        kubectl.kubernetes.io/default-container: perfcmpd
        checksum/config: {{ .Values.config | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      # To name the host's processes and their code.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      containers:
        - name: perfcmpd
          {{- include "perfcmp.image" . | nindent 10 }}
          command: [perfcmpd]
          env:
            - name: PERFCMP_HOSTNAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- if .Values.schedstats }}
            - {name: PERFCMP_SYSCTL_FILE, value: /run/sched_schedstats}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The default profiles keep a container from reading other processes' programs.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            # Only the opener keeps any of these; see perfcmpd(8).
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN        # BPF, perf events and the sysctl
                - SYS_PTRACE       # other processes' memory maps
                - DAC_READ_SEARCH  # and their programs
                - SYSLOG           # the kernel's symbols
                - CHOWN            # to hand the history and the socket to the user perfcmp
                - SETUID           # and become that user
                - SETGID
          # It stands in for systemd's watchdog.
          livenessProbe:
            exec: {command: [perfcmpctl, status]}
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 30
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: socket, mountPath: /run/perfcmp}
            - {name: state, mountPath: /var/lib/perfcmp}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            # The names of pods and containers are those of these folders' entries.
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            {{- if .Values.schedstats }}
            - {name: schedstats, mountPath: /run/sched_schedstats}
            {{- end }}
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/perfcmp, readOnly: true}
            {{- end }}
        {{- if .Values.exporter.enabled }}
        - name: exporter
          {{- include "perfcmp.client" . | nindent 10 }}
          command: [perfcmpctl, export, "--listen=[$(POD_IP)]:{{ .Values.exporter.port }}"]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: metrics, containerPort: {{ .Values.exporter.port }}}
          resources: {{ toJson .Values.exporter.resources }}
          volumeMounts:
            - {name: socket, mountPath: /run/perfcmp, readOnly: true}
        {{- end }}
        {{- if .Values.hooks.scripts }}
        - name: hooks
          {{- include "perfcmp.client" . | nindent 10 }}
          command: [perfcmpctl, alerts, --follow, --hooks, /etc/perfcmp/hooks.d]
          env:
            - {name: STATE_DIRECTORY, value: /var/lib/perfcmp-hooks}
            - {name: CREDENTIALS_DIRECTORY, value: /run/credentials}
          resources: {{ toJson .Values.hooks.resources }}
          volumeMounts:
            - {name: socket, mountPath: /run/perfcmp, readOnly: true}
            - {name: hooks, mountPath: /etc/perfcmp/hooks.d, readOnly: true}
            - {name: hooks-state, mountPath: /var/lib/perfcmp-hooks}
            {{- if .Values.hooks.credentials }}
            - {name: credentials, mountPath: /run/credentials, readOnly: true}
            {{- end }}
        {{- end }}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: state, hostPath: {path: {{ .Values.stateDir | quote }}, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
        - {name: container-logs, hostPath: {path: /var/log/containers, type: Directory}}
        {{- if .Values.schedstats }}
        - {name: schedstats, hostPath: {path: /proc/sys/kernel/sched_schedstats, type: File}}
        {{- end }}
        {{- if .Values.config }}
        - {name: config, configMap: {name: {{ .Release.Name }}-config}}
        {{- end }}
        {{- if .Values.hooks.scripts }}
        - {name: hooks, configMap: {name: {{ .Release.Name }}-hooks, defaultMode: 0555}}
        - {name: hooks-state, emptyDir: {}}
        {{- if .Values.hooks.credentials }}
        - {name: credentials, secret: {secretName: {{ .Values.hooks.credentials | quote }}}}
        {{- end }}
        {{- end }}
