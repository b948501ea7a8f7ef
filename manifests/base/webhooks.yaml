# Written by `make generate` from what the rules declare. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: draftmark}
webhooks:
- name: mutate.draftmark.draftmark-system.svc
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: draftmark, namespace: draftmark-system, port: 8443, path: /mutate}
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: [kube-system, kube-node-lease, draftmark-system]
  rules:
  - apiGroups: ['*']
    apiVersions: ['*']
    resources: ['*']
    operations: [CREATE, UPDATE]
    scope: '*'
  matchConditions:
  - name: a-rule-could-patch
    expression: |-
      ((request.operation == 'CREATE' && object.?metadata.?ownerReferences.orValue([]).exists(owner,
        owner.?controller.orValue(false) == true && owner.?blockOwnerDeletion.orValue(false) != true &&
        !(owner.?apiVersion.orValue('') == 'v1' && owner.?kind.orValue('') == 'Node'))) ||
      (request.kind.kind == 'Job' && request.kind.group == 'batch' ? (
        (object.?spec.?completions.orValue(0) >= 1 &&
        object.?spec.?parallelism.orValue(1) > object.spec.completions) &&
        (oldObject == null || [[object, oldObject].map(o, [
          o.?metadata.?annotations[?'argocd.argoproj.io/hook'],
          o.?metadata.?annotations[?'helm.sh/hook'],
          o.?metadata.?annotations[?'kueue.x-k8s.io/job-completions-equal-parallelism'],
          o.?metadata.?annotations[?'kueue.x-k8s.io/job-min-parallelism'],
          o.?spec.?completions,
          o.?spec.?managedBy,
          o.?spec.?parallelism,
          o.?spec.?scheduling,
          o.?spec.?selector,
          o.?spec.?suspend,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'Balancer' && request.kind.group == 'balancer.x-k8s.io' ? (
        oldObject == null || object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?policy,
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?targets])].exists(pair, pair[0] != pair[1]))) :
      false)) &&
      (request.kind.kind == 'Job' && request.kind.group == 'batch' ||
      !('system:nodes' in request.userInfo.?groups.orValue([])) &&
      !(request.userInfo.?username.orValue('') in [
        'system:apiserver',
        'system:kube-controller-manager',
        'system:kube-scheduler',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:endpoint-controller',
        'system:serviceaccount:kube-system:endpointslice-controller',
        'system:serviceaccount:kube-system:endpointslicemirroring-controller',
        'system:serviceaccount:kube-system:ephemeral-volume-controller',
        'system:serviceaccount:kube-system:generic-garbage-collector',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:namespace-controller',
        'system:serviceaccount:kube-system:node-controller',
        'system:serviceaccount:kube-system:pod-garbage-collector',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:resource-claim-controller',
        'system:serviceaccount:kube-system:statefulset-controller']))
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: draftmark}
webhooks:
- name: validate.draftmark.draftmark-system.svc
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: draftmark, namespace: draftmark-system, port: 8443, path: /validate}
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: [kube-system, kube-node-lease, draftmark-system]
  rules:
  - apiGroups: ['*']
    apiVersions: ['*']
    resources: ['*']
    operations: [CREATE, UPDATE]
    scope: '*'
  - apiGroups: ['']
    apiVersions: ['*']
    resources: [replicationcontrollers/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps]
    apiVersions: ['*']
    resources: [deployments/scale, replicasets/scale, statefulsets/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps.kruise.io]
    apiVersions: ['*']
    resources: [clonesets/scale, statefulsets/scale, uniteddeployments/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps.openshift.io]
    apiVersions: ['*']
    resources: [deploymentconfigs/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [argoproj.io]
    apiVersions: ['*']
    resources: [rollouts/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [balancer.x-k8s.io]
    apiVersions: ['*']
    resources: [balancers/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [kubeflow.org]
    apiVersions: ['*']
    resources: [pytorchjobs/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [leaderworkerset.x-k8s.io]
    apiVersions: ['*']
    resources: [leaderworkersets/scale]
    operations: [UPDATE]
    scope: '*'
  matchConditions:
  - name: a-rule-could-object
    expression: |-
      !('system:nodes' in request.userInfo.?groups.orValue([])) &&
      !(request.userInfo.?username.orValue('') in [
        'system:apiserver',
        'system:kube-controller-manager',
        'system:kube-scheduler',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:endpoint-controller',
        'system:serviceaccount:kube-system:endpointslice-controller',
        'system:serviceaccount:kube-system:endpointslicemirroring-controller',
        'system:serviceaccount:kube-system:ephemeral-volume-controller',
        'system:serviceaccount:kube-system:generic-garbage-collector',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:namespace-controller',
        'system:serviceaccount:kube-system:node-controller',
        'system:serviceaccount:kube-system:pod-garbage-collector',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:resource-claim-controller',
        'system:serviceaccount:kube-system:statefulset-controller']) &&
      ((request.kind.group + '/' + request.kind.kind in [
        '/Pod',
        'apps/Deployment',
        'apps/StatefulSet',
        'apps/ReplicaSet',
        '/ReplicationController',
        'apps.kruise.io/CloneSet',
        'apps.kruise.io/StatefulSet',
        'apps/DaemonSet',
        'apps.kruise.io/DaemonSet',
        'batch/Job',
        'apps.kruise.io/BroadcastJob',
        'batch/CronJob',
        'apps.kruise.io/AdvancedCronJob',
        'argoproj.io/Rollout',
        'apps.kruise.io/UnitedDeployment',
        'apps.openshift.io/DeploymentConfig',
        'leaderworkerset.x-k8s.io/LeaderWorkerSet',
        'jobset.x-k8s.io/JobSet',
        'keda.sh/ScaledJob',
        'kubeflow.org/PyTorchJob',
        'kubeflow.org/TFJob',
        'kubeflow.org/MPIJob',
        'ray.io/RayCluster',
        'ray.io/RayJob',
        'ray.io/RayService',
        'batch.volcano.sh/Job',
        'balancer.x-k8s.io/Balancer',
        'apps.kruise.io/ImagePullJob',
        'apps.kruise.io/ImageListPullJob',
        'policy.kruise.io/PodUnavailableBudget',
        'policy/PodDisruptionBudget',
        'autoscaling/Scale',
        'keda.sh/ScaledObject',
        'autoscaling/HorizontalPodAutoscaler',
        'autoscaling.k8s.io/VerticalPodAutoscaler',
        'scheduling.k8s.io/PriorityClass'] && (oldObject == null || (
      request.kind.kind == 'Pod' && request.kind.group == '' ? (
        [[object, oldObject].map(o, [
          o.?metadata.?labels,
          o.?spec.?activeDeadlineSeconds,
          o.?spec.?affinity,
          optional.of(dyn(o.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?nodeName,
          o.?spec.?nodeSelector,
          o.?spec.?overhead,
          o.?spec.?priorityClassName,
          o.?spec.?resources.?limits,
          o.?spec.?resources.?requests,
          o.?spec.?runtimeClassName,
          o.?spec.?schedulingGates,
          o.?spec.?serviceAccount,
          o.?spec.?serviceAccountName,
          o.?spec.?tolerations,
          optional.of(dyn(o.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'Deployment' && request.kind.group == 'apps' ? (
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?strategy.?rollingUpdate.?maxSurge,
          o.?spec.?strategy.?rollingUpdate.?maxUnavailable,
          o.?spec.?strategy.?type,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'StatefulSet' && request.kind.group == 'apps' ? (
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected]))),
          o.?spec.?updateStrategy.?rollingUpdate.?maxUnavailable,
          optional.of(dyn(o.?spec.?volumeClaimTemplates.orValue([]).map(item, [item.?metadata])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'ReplicaSet' && request.kind.group == 'apps' ? (
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'ReplicationController' && request.kind.group == '' ? (
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'CloneSet' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?scaleStrategy,
          o.?spec.?selector,
          o.?spec.?template,
          o.?spec.?updateStrategy,
          o.?spec.?volumeClaimTemplates])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'StatefulSet' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?scaleStrategy,
          o.?spec.?selector,
          o.?spec.?template,
          o.?spec.?updateStrategy,
          o.?spec.?volumeClaimTemplates])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'DaemonSet' && request.kind.group == 'apps' ? (
        [[object, oldObject].map(o, [
          o.?spec.?selector,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected]))),
          o.?spec.?updateStrategy.?rollingUpdate.?maxSurge,
          o.?spec.?updateStrategy.?rollingUpdate.?maxUnavailable,
          o.?spec.?updateStrategy.?type])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'DaemonSet' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?burstReplicas,
          o.?spec.?selector,
          o.?spec.?template,
          o.?spec.?updateStrategy])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'Job' && request.kind.group == 'batch' ? (
        [[object, oldObject].map(o, [
          o.?metadata.?annotations[?'argocd.argoproj.io/hook'],
          o.?metadata.?annotations[?'helm.sh/hook'],
          o.?metadata.?annotations[?'kueue.x-k8s.io/job-completions-equal-parallelism'],
          o.?metadata.?annotations[?'kueue.x-k8s.io/job-min-parallelism'],
          o.?spec.?completions,
          o.?spec.?managedBy,
          o.?spec.?parallelism,
          o.?spec.?scheduling,
          o.?spec.?selector,
          o.?spec.?suspend,
          o.?spec.?template.?metadata.?labels,
          o.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?template.?spec.?nodeName,
          o.?spec.?template.?spec.?nodeSelector,
          o.?spec.?template.?spec.?overhead,
          o.?spec.?template.?spec.?priorityClassName,
          o.?spec.?template.?spec.?resources.?limits,
          o.?spec.?template.?spec.?resources.?requests,
          o.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?template.?spec.?schedulingGates,
          o.?spec.?template.?spec.?serviceAccount,
          o.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected])))])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'BroadcastJob' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?completionPolicy,
          o.?spec.?failurePolicy,
          o.?spec.?parallelism,
          o.?spec.?paused,
          o.?spec.?selector,
          o.?spec.?template])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'CronJob' && request.kind.group == 'batch' ? (
        [[object, oldObject].map(o, [
          o.?spec.?jobTemplate.?metadata.?annotations[?'kueue.x-k8s.io/job-completions-equal-parallelism'],
          o.?spec.?jobTemplate.?metadata.?annotations[?'kueue.x-k8s.io/job-min-parallelism'],
          o.?spec.?jobTemplate.?spec.?completions,
          o.?spec.?jobTemplate.?spec.?managedBy,
          o.?spec.?jobTemplate.?spec.?parallelism,
          o.?spec.?jobTemplate.?spec.?scheduling,
          o.?spec.?jobTemplate.?spec.?suspend,
          o.?spec.?jobTemplate.?spec.?template.?metadata.?labels,
          o.?spec.?jobTemplate.?spec.?template.?spec.?activeDeadlineSeconds,
          o.?spec.?jobTemplate.?spec.?template.?spec.?affinity,
          optional.of(dyn(o.?spec.?jobTemplate.?spec.?template.?spec.?containers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources]))),
          o.?spec.?jobTemplate.?spec.?template.?spec.?hostNetwork,
          optional.of(dyn(o.?spec.?jobTemplate.?spec.?template.?spec.?initContainers.orValue([]).map(item, [item.?env, item.?envFrom, item.?name, item.?ports, item.?resources, item.?restartPolicy]))),
          o.?spec.?jobTemplate.?spec.?template.?spec.?nodeName,
          o.?spec.?jobTemplate.?spec.?template.?spec.?nodeSelector,
          o.?spec.?jobTemplate.?spec.?template.?spec.?overhead,
          o.?spec.?jobTemplate.?spec.?template.?spec.?priorityClassName,
          o.?spec.?jobTemplate.?spec.?template.?spec.?resources.?limits,
          o.?spec.?jobTemplate.?spec.?template.?spec.?resources.?requests,
          o.?spec.?jobTemplate.?spec.?template.?spec.?runtimeClassName,
          o.?spec.?jobTemplate.?spec.?template.?spec.?schedulingGates,
          o.?spec.?jobTemplate.?spec.?template.?spec.?serviceAccount,
          o.?spec.?jobTemplate.?spec.?template.?spec.?serviceAccountName,
          o.?spec.?jobTemplate.?spec.?template.?spec.?tolerations,
          optional.of(dyn(o.?spec.?jobTemplate.?spec.?template.?spec.?topologySpreadConstraints.orValue([]).map(item, [item.?topologyKey, item.?whenUnsatisfiable]))),
          optional.of(dyn(o.?spec.?jobTemplate.?spec.?template.?spec.?volumes.orValue([]).map(item, [item.?configMap, item.?name, item.?persistentVolumeClaim, item.?projected]))),
          o.?spec.?selector,
          o.?spec.?suspend])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'AdvancedCronJob' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?paused,
          o.?spec.?selector,
          o.?spec.?template])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'Rollout' && request.kind.group == 'argoproj.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?strategy,
          o.?spec.?template,
          o.?spec.?workloadRef])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'UnitedDeployment' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?template,
          o.?spec.?topology])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'DeploymentConfig' && request.kind.group == 'apps.openshift.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?strategy,
          o.?spec.?template,
          o.?spec.?test])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'LeaderWorkerSet' && request.kind.group == 'leaderworkerset.x-k8s.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?leaderWorkerTemplate,
          o.?spec.?replicas,
          o.?spec.?rolloutStrategy,
          o.?spec.?selector])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'JobSet' && request.kind.group == 'jobset.x-k8s.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?replicatedJobs,
          o.?spec.?selector,
          o.?spec.?suspend])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'ScaledJob' && request.kind.group == 'keda.sh' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?jobTargetRef,
          o.?spec.?maxReplicaCount,
          o.?spec.?minReplicaCount,
          o.?spec.?selector])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'PyTorchJob' && request.kind.group == 'kubeflow.org' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?elasticPolicy,
          o.?spec.?pytorchReplicaSpecs,
          o.?spec.?runPolicy,
          o.?spec.?selector])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'TFJob' && request.kind.group == 'kubeflow.org' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?runPolicy,
          o.?spec.?selector,
          o.?spec.?tfReplicaSpecs])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'MPIJob' && request.kind.group == 'kubeflow.org' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?mpiReplicaSpecs,
          o.?spec.?runPolicy,
          o.?spec.?selector])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'RayCluster' && request.kind.group == 'ray.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?enableInTreeAutoscaling,
          o.?spec.?headGroupSpec,
          o.?spec.?selector,
          o.?spec.?suspend,
          o.?spec.?workerGroupSpecs])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'RayJob' && request.kind.group == 'ray.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?clusterSelector,
          o.?spec.?rayClusterSpec,
          o.?spec.?selector,
          o.?spec.?shutdownAfterJobFinishes,
          o.?spec.?submissionMode,
          o.?spec.?submitterPodTemplate,
          o.?spec.?suspend])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'RayService' && request.kind.group == 'ray.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?rayClusterConfig,
          o.?spec.?selector])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'Job' && request.kind.group == 'batch.volcano.sh' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?selector,
          o.?spec.?tasks])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'Balancer' && request.kind.group == 'balancer.x-k8s.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?policy,
          o.?spec.?replicas,
          o.?spec.?selector,
          o.?spec.?targets])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'ImagePullJob' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?parallelism])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'ImageListPullJob' && request.kind.group == 'apps.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?parallelism])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'PodUnavailableBudget' && request.kind.group == 'policy.kruise.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?maxUnavailable,
          o.?spec.?minAvailable])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'PodDisruptionBudget' && request.kind.group == 'policy' ? (
        [[object, oldObject].map(o, [
          o.?spec.?maxUnavailable,
          o.?spec.?minAvailable,
          optional.of(dyn(o.?spec.?selector.?matchExpressions.orValue([]).map(item, [item.?key, item.?operator, item.?values]))),
          o.?spec.?selector.?matchLabels])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'Scale' && request.kind.group == 'autoscaling' ? (
        object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)) :
      request.kind.kind == 'ScaledObject' && request.kind.group == 'keda.sh' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?advanced,
          o.?spec.?maxReplicaCount,
          o.?spec.?minReplicaCount,
          o.?spec.?scaleTargetRef,
          o.?spec.?triggers])].exists(pair, pair[0] != pair[1])) ||
        [[object, oldObject].map(o, [
          o.?metadata.?annotations[?'scaledobject.keda.sh/transfer-hpa-ownership']])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'HorizontalPodAutoscaler' && request.kind.group == 'autoscaling' ? (
        [[object, oldObject].map(o, [
          o.?metadata.?annotations[?'autoscaling.alpha.kubernetes.io/metrics'],
          o.?spec.?maxReplicas,
          optional.of(dyn(o.?spec.?metrics.orValue([]).map(item, [item.?containerResource, item.?resource, item.?type]))),
          o.?spec.?minReplicas,
          o.?spec.?scaleTargetRef.?apiVersion,
          o.?spec.?scaleTargetRef.?kind,
          o.?spec.?scaleTargetRef.?name,
          o.?spec.?targetCPUUtilizationPercentage])].exists(pair, pair[0] != pair[1])) :
      request.kind.kind == 'VerticalPodAutoscaler' && request.kind.group == 'autoscaling.k8s.io' ? (
        object.?spec != oldObject.?spec && (
        [object, oldObject].exists(o, has(o.spec) && type(o.spec) == list) ||
        [[object, oldObject].map(o, [
          o.?spec.?resourcePolicy,
          o.?spec.?targetRef,
          o.?spec.?updatePolicy])].exists(pair, pair[0] != pair[1]))) :
      request.kind.kind == 'PriorityClass' && request.kind.group == 'scheduling.k8s.io' ? (
        [[object, oldObject].map(o, [
          o.?globalDefault,
          o.?value])].exists(pair, pair[0] != pair[1])) :
      false))) ||
      (object.?metadata.?ownerReferences.orValue([]) != [] && (
        oldObject == null || !has(oldObject.metadata.ownerReferences) ||
        object.metadata.ownerReferences != oldObject.metadata.ownerReferences && (
          size(object.metadata.ownerReferences) > size(oldObject.metadata.ownerReferences) ||
          size(oldObject.metadata.ownerReferences) > 50 ||
          object.metadata.ownerReferences.exists(a, !oldObject.metadata.ownerReferences.exists(b,
            a.?apiVersion == b.?apiVersion && a.?kind == b.?kind && a.?name == b.?name && a.?uid == b.?uid))))))
- name: advise.draftmark.draftmark-system.svc
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: draftmark, namespace: draftmark-system, port: 8443, path: /validate}
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: [kube-system, kube-node-lease, draftmark-system]
  rules:
  - apiGroups: ['']
    apiVersions: ['*']
    resources: [limitranges, resourcequotas]
    operations: [CREATE, UPDATE]
    scope: '*'
  - apiGroups: ['']
    apiVersions: ['*']
    resources: [replicationcontrollers/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps]
    apiVersions: ['*']
    resources: [deployments/scale, replicasets/scale, statefulsets/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps.kruise.io]
    apiVersions: ['*']
    resources: [clonesets/scale, statefulsets/scale, uniteddeployments/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [apps.openshift.io]
    apiVersions: ['*']
    resources: [deploymentconfigs/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [argoproj.io]
    apiVersions: ['*']
    resources: [rollouts/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [balancer.x-k8s.io]
    apiVersions: ['*']
    resources: [balancers/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [kubeflow.org]
    apiVersions: ['*']
    resources: [pytorchjobs/scale]
    operations: [UPDATE]
    scope: '*'
  - apiGroups: [leaderworkerset.x-k8s.io]
    apiVersions: ['*']
    resources: [leaderworkersets/scale]
    operations: [UPDATE]
    scope: '*'
  matchConditions:
  - name: a-rule-could-warn
    expression: |-
      !('system:nodes' in request.userInfo.?groups.orValue([])) &&
      !(request.userInfo.?username.orValue('') in [
        'system:apiserver',
        'system:kube-controller-manager',
        'system:kube-scheduler',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:endpoint-controller',
        'system:serviceaccount:kube-system:endpointslice-controller',
        'system:serviceaccount:kube-system:endpointslicemirroring-controller',
        'system:serviceaccount:kube-system:ephemeral-volume-controller',
        'system:serviceaccount:kube-system:generic-garbage-collector',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:namespace-controller',
        'system:serviceaccount:kube-system:node-controller',
        'system:serviceaccount:kube-system:pod-garbage-collector',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:resource-claim-controller',
        'system:serviceaccount:kube-system:statefulset-controller']) &&
      (request.kind.kind == 'Scale' && request.kind.group == 'autoscaling' ? (
        object.?spec.?replicas.orValue(0) < oldObject.?spec.?replicas.orValue(0) &&
        !request.userInfo.?username.orValue('').matches('^(system:kube-controller-manager|system:serviceaccount:(kube-system:horizontal-pod-autoscaler|[^:]+:(balancer-controller|keda-operator)))$')) :
      request.kind.kind == 'LimitRange' && request.kind.group == '' ? (
        (oldObject == null || [[object, oldObject].map(o, [
          optional.of(dyn(o.?spec.?limits.orValue([]).map(item, [item.?default, item.?defaultRequest, item.?max, item.?maxLimitRequestRatio, item.?min, item.?type])))])].exists(pair, pair[0] != pair[1])) &&
        !(object.?metadata.?ownerReferences.orValue([]) != [] && (
        oldObject == null || !has(oldObject.metadata.ownerReferences) ||
        object.metadata.ownerReferences != oldObject.metadata.ownerReferences && (
          size(object.metadata.ownerReferences) > size(oldObject.metadata.ownerReferences) ||
          size(oldObject.metadata.ownerReferences) > 50 ||
          object.metadata.ownerReferences.exists(a, !oldObject.metadata.ownerReferences.exists(b,
            a.?apiVersion == b.?apiVersion && a.?kind == b.?kind && a.?name == b.?name && a.?uid == b.?uid)))))) :
      request.kind.kind == 'ResourceQuota' && request.kind.group == '' ? (
        (oldObject == null || [[object, oldObject].map(o, [
          o.?spec.?hard,
          optional.of(dyn(o.?spec.?scopeSelector.?matchExpressions.orValue([]).map(item, [item.?operator, item.?scopeName, item.?values]))),
          o.?spec.?scopes])].exists(pair, pair[0] != pair[1])) &&
        !(object.?metadata.?ownerReferences.orValue([]) != [] && (
        oldObject == null || !has(oldObject.metadata.ownerReferences) ||
        object.metadata.ownerReferences != oldObject.metadata.ownerReferences && (
          size(object.metadata.ownerReferences) > size(oldObject.metadata.ownerReferences) ||
          size(oldObject.metadata.ownerReferences) > 50 ||
          object.metadata.ownerReferences.exists(a, !oldObject.metadata.ownerReferences.exists(b,
            a.?apiVersion == b.?apiVersion && a.?kind == b.?kind && a.?name == b.?name && a.?uid == b.?uid)))))) :
      false)
