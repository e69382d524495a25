image:
  # Where you have pushed the release's credtrace-VERSION.oci.tar. The default leads nowhere, since
  # a name on a public registry could belong to anyone.
  repository: credtrace.invalid/credtrace
  tag: ""  # the default is the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

monitor:
  enabled: true
  rules: {}  # a rule file, without its "version"
  args: []  # more options for 'credtrace monitor'
  metricsPort: 0  # 0 serves no metrics
  stateDirectory: /var/lib/credtrace  # on each node: the fingerprint key, and the traces of alerts
  resources:
    requests: {cpu: 50m, memory: 192Mi}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  priorityClassName: ""

broker:
  enabled: false
  rules: {}  # its grants and sources
  args: []  # more options for 'credtrace broker'
  port: 3128
  credentialsSecret: ""  # a Secret whose keys become the broker's variables
  filesSecret: ""  # a Secret whose keys become files in /etc/credtrace-files, for sources and CAs
  stateClaim: ""  # a PersistentVolumeClaim for the CA and the leases, which otherwise end with the pod
  resources:
    requests: {cpu: 50m, memory: 64Mi}
