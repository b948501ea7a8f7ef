# Written by `make generate` from what the rules declare. Do not edit.
groups: ['', admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch,
  certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, events.k8s.io, flowcontrol.apiserver.k8s.io, networking.k8s.io,
  node.k8s.io, policy, rbac.authorization.k8s.io, scheduling.k8s.io, storage.k8s.io]
kinds: [apps.kruise.io/AdvancedCronJob, apps.kruise.io/BroadcastJob, apps.kruise.io/CloneSet, apps.kruise.io/DaemonSet,
  apps.kruise.io/StatefulSet]
coreKinds: [ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod,
  PodTemplate, ReplicationController, ResourceQuota, Secret, Service, ServiceAccount]
knownNames: [APIService, CSIDriver, CSINode, CSIStorageCapacity, CertificateSigningRequest, ClusterRole, ClusterRoleBinding,
  ConfigMap, ControllerRevision, CronJob, CustomResourceDefinition, DaemonSet, Deployment, EndpointSlice, Endpoints,
  Event, FlowSchema, HorizontalPodAutoscaler, Ingress, IngressClass, Job, Lease, LimitRange, MutatingWebhookConfiguration,
  Namespace, NetworkPolicy, Node, PersistentVolume, PersistentVolumeClaim, Pod, PodDisruptionBudget, PodTemplate,
  PriorityClass, PriorityLevelConfiguration, ReplicaSet, ReplicationController, ResourceQuota, Role, RoleBinding,
  RuntimeClass, Secret, Service, ServiceAccount, StatefulSet, StorageClass, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
  ValidatingWebhookConfiguration, VolumeAttachment]
lookalikes: [APIS, APISERVICE, CERTIFICATESIGNINGREQUEST, CJ, CLUSTERROLE, CLUSTERROLEBINDING, CM, CONFIGMAP, CONTROLLERREVISION,
  CR, CRB, CRD, CRONJOB, CSID, CSIDRIVER, CSIN, CSINODE, CSISC, CSISTORAGECAPACITY, CSR, CUSTOMRESOURCEDEFINITION,
  D, DAEMONSET, DEPLOYMENT, DS, E, ENDPOINTS, ENDPOINTSLICE, ES, EVENT, FLOWSCHEMA, FS, HORIZONTALPODAUTOSCALER,
  HPA, I, IC, INGRESS, INGRESSCLASS, J, JOB, L, LEASE, LIMITRANGE, LR, MUTATINGWEBHOOKCONFIGURATION, MWC, N, NAMESPACE,
  NETWORKPOLICY, NODE, NP, P, PC, PDB, PERSISTENTVOLUME, PERSISTENTVOLUMECLAIM, PLC, POD, PODDISRUPTIONBUDGET, PODTEMPLATE,
  PRIORITYCLASS, PRIORITYLEVELCONFIGURATION, PT, PV, PVC, R, RB, RC, REPLICASET, REPLICATIONCONTROLLER, RESOURCEQUOTA,
  ROLE, ROLEBINDING, RQ, RS, RUNTIMECLASS, S, SA, SC, SECRET, SERVICE, SERVICEACCOUNT, SS, STATEFULSET, STORAGECLASS,
  VA, VALIDATINGADMISSIONPOLICY, VALIDATINGADMISSIONPOLICYBINDING, VALIDATINGWEBHOOKCONFIGURATION, VAP, VAPB, VOLUMEATTACHMENT,
  VWC]
