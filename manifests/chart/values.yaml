image:
  repository: draftmark
  # A string. Empty: the chart's appVersion.
  tag: ""
  # sha256:..., used in place of the tag.
  digest: ""
  # Empty: the cluster's default.
  pullPolicy: ""
# As in a pod: [{name: registry-login}].
imagePullSecrets: []

replicaCount: 2
# Processes in each replica.
workers: 2
# No CPU limit: a throttled webhook delays the writes that wait for it.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  # Allow 256Mi for each worker, and 128Mi more.
  limits: {memory: 640Mi}

# The pod's port, from 1024, which the control plane must be able to reach. The Service's stays 8443.
port: 8443
# For a control plane that has no route to pod addresses. Each replica then needs a node of its own.
hostNetwork: false

# The configuration file. The webhook reloads it without a restart. `workloads` also extends the
# registration and the RBAC. Helm sorts keys, so of two patterns in `rules` the later in the alphabet wins.
config:
  profile: default

# This long after a write with a held or told warning, the webhook judges again.
settleSeconds: 60
# A fault that still stands becomes a Warning Event. Off: the webhook has no right to post one.
events: true

# Fail refuses a write that needs a verdict while no replica answers.
failurePolicy: Ignore
timeoutSeconds: 3
# Exact names, and your list replaces this one.
# The release's own namespace is always added, so that the webhook can never block its own repair.
excludedNamespaces: [kube-system, kube-node-lease]
# On both webhook configurations. This one keeps AKS from editing them.
webhookAnnotations:
  admissions.enforcer/disabled: "true"
namedResources:
  # Register for a list of resources in place of every one, as GKE Autopilot demands.
  enabled: false
  # More kinds whose owner references are checked: [{apiGroups: [example.com], resources: [widgets]}].
  extra: []

flowSchema:
  # A priority level of its own in the API server, for the webhook's lookups.
  enabled: true
  shares: 10

# A ConfigMap or a Secret in the release's namespace. Only callers with a certificate from its CA get a review.
clientCA:
  configMap: ""
  secret: ""
  key: ca.crt

networkPolicy:
  # Let in only the peers under `from`. Not with hostNetwork.
  enabled: false
  # As in a NetworkPolicy: the control plane, and Prometheus if it scrapes the webhook.
  from: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # On all three, for the selectors of Prometheus.
  labels: {}

certManager:
  # Off: the webhook keeps its own CA and the caBundles.
  enabled: false
  # An issuer of yours, which must fill in ca.crt. Empty: the chart makes a CA.
  issuerRef: {}

audit:
  enabled: true
  schedule: "17 */6 * * *"
  # Also hold stored objects against the installed ValidatingAdmissionPolicies.
  policies: false
  resources:
    requests: {cpu: 100m, memory: 160Mi}
    limits: {memory: 1Gi}
  # Added to the audit's ClusterRole: `get` and `list` on more kinds.
  extraRules: []

# Added to the webhook's ClusterRole: `get` on more kinds of owner.
extraRules: []

# For the webhook's pods only. Empty: the cluster's default.
priorityClassName: system-cluster-critical
# The rest are for the audit's pods too. Of affinity, those take only nodeAffinity.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
