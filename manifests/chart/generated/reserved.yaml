# Written by `make generate` from what the rules declare. Do not edit.
groups: ['', admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch,
  certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, events.k8s.io, flowcontrol.apiserver.k8s.io, networking.k8s.io,
  node.k8s.io, policy, rbac.authorization.k8s.io, scheduling.k8s.io, storage.k8s.io]
kinds: [apps.kruise.io/AdvancedCronJob, apps.kruise.io/BroadcastJob, apps.kruise.io/CloneSet, apps.kruise.io/DaemonSet,
  apps.kruise.io/StatefulSet]
