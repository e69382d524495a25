{{- if .Values.broker.enabled }}
{{- $part := list . "broker" }}
{{- $broker := .Values.broker }}
{{- include "credtrace.configMap" $part }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "credtrace.metadata" $part | nindent 2 }}
spec:
  selector:
    {{- include "credtrace.selector" $part | nindent 4 }}
  ports:
    - {name: proxy, port: {{ $broker.port }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "credtrace.metadata" $part | nindent 2 }}
spec:
  # Two brokers must not have one state directory.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "credtrace.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "credtrace.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "credtrace.podBasics" . | nindent 6 }}
      containers:
        - name: broker
          {{- include "credtrace.image" . | nindent 10 }}
          args:
            - broker
            - --json=-
            - --listen=0.0.0.0:{{ $broker.port }}
            - --url=http://{{ include "credtrace.name" $part }}.{{ .Release.Namespace }}.svc:{{ $broker.port }}
            - --rules=/etc/credtrace/rules.json
            - --state-dir=/var/lib/credtrace/broker
            {{- range $broker.args }}
            - {{ . | quote }}
            {{- end }}
          {{- with $broker.credentialsSecret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          ports:
            - {name: proxy, containerPort: {{ $broker.port }}}
          readinessProbe:
            tcpSocket: {port: proxy}
          resources: {{ toJson $broker.resources }}
          # These start the proxy as a user who cannot read the broker's variables.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SETUID, SETGID, SETPCAP, KILL]
          volumeMounts:
            - {name: rules, mountPath: /etc/credtrace, readOnly: true}
            - {name: state, mountPath: /var/lib/credtrace}
            - {name: run, mountPath: /run}
            {{- if $broker.filesSecret }}
            - {name: files, mountPath: /etc/credtrace-files, readOnly: true}
            {{- end }}
      volumes:
        {{- with $broker.filesSecret }}
        - name: files
          secret: {secretName: {{ . | quote }}, defaultMode: 0400}
        {{- end }}
        - name: rules
          configMap: {name: {{ include "credtrace.name" $part }}}
        - name: state
          {{- if $broker.stateClaim }}
          persistentVolumeClaim: {claimName: {{ $broker.stateClaim | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: run
          emptyDir: {medium: Memory}
{{- end }}
