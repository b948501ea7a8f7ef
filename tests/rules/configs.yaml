# The configurations that cases name. They are few and shared, since each costs the live replays a reload.

default: {}

strict: {profile: strict}

all-off:
  rules:
    owner-fields: "off"
    owner-controller: "off"
    owner-block-deletion: "off"
    job-parallelism: "off"
    balancer-bounds: "off"
    balancer-targets: "off"
    balancer-policy: "off"
    balancer-percent: "off"
    balancer-placement: "off"
    int-or-percent: "off"
    broadcastjob-policy: "off"
    field-type: "off"

# Strict as well, to show that a rule's own mode beats the profile.
all-warn:
  profile: strict
  rules:
    owner-fields: warn
    owner-controller: warn
    owner-block-deletion: warn
    job-parallelism: warn
    balancer-bounds: warn
    balancer-targets: warn
    balancer-policy: warn
    balancer-percent: warn
    int-or-percent: warn
    broadcastjob-policy: warn
    field-type: warn

all-deny:
  rules: {owner-controller: deny, owner-block-deletion: deny, job-parallelism: deny, balancer-percent: deny}

all-fix:
  rules: {owner-block-deletion: fix}

exemptions:
  exempt:
    namespaces: ["sandbox-*"]
    users: ["system:serviceaccount:velero:*"]
    groups: ["restore-?"]

capacity:
  capacity: &capacity
    maxNodesPerWorkload: 50
    nodes:
      - name: general
        allocatable: {cpu: 4, memory: 16Gi, pods: 20}
        labels: {zone: a, generation: "5"}
      - name: gpu
        allocatable: {cpu: 8, memory: 32Gi, pods: 20, nvidia.com/gpu: 2}
        labels: {zone: b}
        taints: [{key: gpu, value: "yes", effect: NoSchedule}]

capacity-deny:
  profile: strict
  rules: {balancer-placement: deny, owner-controller: "off", owner-block-deletion: "off"}
  capacity: *capacity

# The rules about several objects only warn by default, which would hide where admission is lenient.
between-deny:
  rules:
    pdb-blocks-drain: deny
    pdb-overlap: deny
    scale-target: deny
    scale-conflict: deny
    scale-metrics: deny
    limit-range: deny
    quota-fit: deny
    pod-reference: deny
    pod-spread: deny
    rollout-stuck: deny
    quantity-unit: deny
