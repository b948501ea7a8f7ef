# Objects as people write them, with much left for the API server to fill in or drop.
apiVersion: v1
kind: Pod
metadata: {name: rich, annotations: {a: "", container.apparmor.security.beta.kubernetes.io/a: localhost/x}, labels: {}, creationTimestamp: null, finalizers: []}
spec:
  serviceAccountName: default
  hostUsers: false
  nodeSelector: {}
  resources: {limits: {cpu: 2, memory: 2048Mi}}
  tolerations: [{key: a, value: "", operator: Equal}]
  affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: a, labelSelector: {matchLabels: {}}}}]}}
  securityContext: {runAsUser: 0, seLinuxOptions: {level: ""}}
  containers:
  - name: a
    image: "a:1"
    env: [{name: A, value: ""}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}, {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}]
    resources: {limits: {cpu: 0.5, memory: 1e9, ephemeral-storage: 1.5Gi}, requests: {memory: "129e6"}}
    securityContext: {capabilities: {add: [], drop: [ALL]}, procMount: Default}
    lifecycle: {preStop: {sleep: {seconds: 0}}}
    volumeMounts: [{name: a, mountPath: /a, readOnly: false, subPath: ""}]
  volumes:
  - {name: a, emptyDir: {sizeLimit: 1024Mi, medium: ""}}
  - {name: a2, emptyDir: {sizeLimit: 1000000}}
  - {name: b, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: x, fieldRef: {fieldPath: metadata.name}}]}}]}}
  - {name: c, downwardAPI: {items: [{path: x, fieldRef: {fieldPath: metadata.name}}]}}
  - {name: e, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}}}
  - {name: f, iscsi: {targetPortal: 127.0.0.1, iqn: "iqn.2001-04.com.example:s", lun: 0}}
  - {name: g, emptyDir: null}
  - {name: h, csi: {driver: example.com, readOnly: false}}
  - {name: i, nfs: {server: 127.0.0.1, path: /, readOnly: false}}
  - {name: j, azureDisk: {diskName: a, diskURI: "https://127.0.0.1/a.vhd"}}
---
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec: {serviceAccountName: default, automountServiceAccountToken: false, containers: [{name: a, image: a}]}
status: {}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dep}
spec: {selector: {matchLabels: {a: dep}}, strategy: {}, template: {metadata: {creationTimestamp: null, finalizers: [a.b/c], labels: {a: dep}}, spec: {serviceAccountName: default, containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ds}
spec: {selector: {matchLabels: {a: ds}}, template: {metadata: {labels: {a: ds}}, spec: {serviceAccountName: default, hostNetwork: true, containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sts}
spec: {serviceName: s, updateStrategy: {type: OnDelete}, selector: {matchLabels: {a: sts}}, volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], template: {metadata: {labels: {a: sts}}, spec: {serviceAccountName: default, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {spec: {serviceAccountName: default, restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cj}
spec: {schedule: "* * * * *", jobTemplate: {spec: {template: {spec: {serviceAccountName: default, restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: rc}
spec: {template: {metadata: {labels: {a: rc}}, spec: {serviceAccountName: default, containers: [{name: a, image: a}]}}}
---
apiVersion: v1
kind: Service
metadata: {name: s1}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, selector: {}, ports: [{port: 80, targetPort: 0}]}
---
apiVersion: v1
kind: Service
metadata: {name: s2}
spec: {clusterIP: None, selector: {}}
---
apiVersion: v1
kind: Service
metadata: {name: s3}
spec: {selector: {a: "", readOnly: ""}, ports: [{port: 80}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: h}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: h1}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: l}
spec: {limits: [{type: Container, max: {cpu: 2, memory: 1024Mi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: l}
spec: {hard: {pods: 10}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: c}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}, limits: {storage: 2048Mi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: c}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", capacity: {storage: 1Gi}, hostPath: {path: /a}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: c}
spec: {maxUnavailable: 0, selector: {}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: c}
spec: {rules: [], tls: [], defaultBackend: {service: {name: a, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: c}
spec: {podSelector: {}, ingress: [], egress: [{to: [], ports: [{port: 53}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: c}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: c}
roleRef: {kind: ClusterRole, name: c, apiGroup: ""}
subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a, apiGroup: ""}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: c}
data: {a: ""}
---
apiVersion: v1
kind: Namespace
metadata: {name: c, labels: {kubernetes.io/metadata.name: other}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: c}
value: 0
globalDefault: false
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: c}
webhooks: [{name: a.b.c, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: b}}, rules: [{apiGroups: [none.invalid], apiVersions: [v1], operations: [CREATE], resources: [x]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: c}
spec: {}
