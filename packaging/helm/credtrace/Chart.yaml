apiVersion: v2
name: credtrace
description: Reports each credential that leaves a pod, and can keep credentials out of pods.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
