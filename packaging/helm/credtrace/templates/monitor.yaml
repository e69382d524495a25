{{- if .Values.monitor.enabled }}
{{- $part := list . "monitor" }}
{{- $monitor := .Values.monitor }}
{{- include "credtrace.configMap" $part }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "credtrace.metadata" $part | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "credtrace.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "credtrace.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "credtrace.podBasics" . | nindent 6 }}
      hostPID: true
      nodeSelector: {{ toJson $monitor.nodeSelector }}
      tolerations: {{ toJson $monitor.tolerations }}
      priorityClassName: {{ $monitor.priorityClassName | quote }}
      containers:
        - name: monitor
          {{- include "credtrace.image" . | nindent 10 }}
          args:
            - monitor
            - --json=-
            - --host-name=$(NODE_NAME)
            - --rules=/etc/credtrace/rules.json
            - --state-dir=/var/lib/credtrace
            {{- with $monitor.metricsPort }}
            - --metrics=0.0.0.0:{{ . }}
            {{- end }}
            {{- range $monitor.args }}
            - {{ . | quote }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          {{- with $monitor.metricsPort }}
          ports:
            - {name: metrics, containerPort: {{ . }}}
          {{- end }}
          resources: {{ toJson $monitor.resources }}
          # docs/containers.md says what each of these is for.
          securityContext:
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, NET_ADMIN, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID,
                    SETPCAP, KILL, SYS_NICE]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: rules, mountPath: /etc/credtrace, readOnly: true}
            - {name: state, mountPath: /var/lib/credtrace}
            - {name: run, mountPath: /run}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: rules
          configMap: {name: {{ include "credtrace.name" $part }}}
        - name: state
          hostPath: {path: {{ $monitor.stateDirectory | quote }}, type: DirectoryOrCreate}
        - name: run
          emptyDir: {medium: Memory}
{{- end }}
