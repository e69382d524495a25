{{/* Each of these takes a list: the chart's context, and "monitor" or "broker". */}}

{{- define "credtrace.name" -}}
{{ (first .).Release.Name | trunc 54 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "credtrace.selector" -}}
app.kubernetes.io/name: credtrace
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "credtrace.metadata" -}}
name: {{ include "credtrace.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "credtrace.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "credtrace.rules" -}}
{{ merge (dict "version" 1) (get (first .).Values (last .)).rules | toRawJson }}
{{- end }}

{{- define "credtrace.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "credtrace.metadata" . | nindent 2 }}
data:
  rules.json: {{ include "credtrace.rules" . | quote }}
{{- end }}

{{/* The checksum makes a change of the rules replace the pods. */}}
{{- define "credtrace.podMetadata" -}}
labels:
  {{- include "credtrace.selector" . | nindent 2 }}
annotations:
  checksum/rules: {{ include "credtrace.rules" . | sha256sum | quote }}
{{- end }}

{{/* These two take the chart's context alone. */}}

{{- define "credtrace.podBasics" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "credtrace.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}
