# A Deployment held against its budgets, its autoscaler and its namespace's CPU quota.
# The objects are in data.kubernetes, by resource, namespace and name, as kube-mgmt loads them.
package draftmark

deployment := input.request.object

pod := deployment.spec.template

namespace := input.request.namespace

validate := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": true, "warnings": warnings},
}

autoscalers contains autoscaler if {
	some autoscaler in data.kubernetes.horizontalpodautoscalers[namespace]
	autoscaler.spec.scaleTargetRef.name == deployment.metadata.name
	autoscaler.spec.scaleTargetRef.kind == "Deployment"
}

budgets contains budget if {
	some budget in data.kubernetes.poddisruptionbudgets[namespace]
	object.subset(pod.metadata.labels, budget.spec.selector.matchLabels)
}

fewest := min([each.spec.minReplicas | some each in autoscalers]) if {
	count(autoscalers) > 0
} else := deployment.spec.replicas

must_stay(budget) := budget.spec.minAvailable if {
	is_number(budget.spec.minAvailable)
} else := ceil((to_number(trim_suffix(budget.spec.minAvailable, "%")) * fewest) / 100)

cpu_of(spec) := sum([units.parse(each.resources.requests.cpu) | some each in spec.containers])

warnings contains sprintf("%s keeps all %d pods [pdb-blocks-drain]", [budget.metadata.name, fewest]) if {
	some budget in budgets
	must_stay(budget) >= fewest
}

warnings contains "two budgets select these pods [pdb-overlap]" if count(budgets) > 1

warnings contains sprintf("%s has no %s request [scale-metrics]", [container.name, metric.resource.name]) if {
	some autoscaler in autoscalers
	some metric in autoscaler.spec.metrics
	metric.resource.target.type == "Utilization"
	some container in pod.spec.containers
	not container.resources.requests[metric.resource.name]
}

warnings contains sprintf("%s demands a request of %s [quota-fit]", [quota.metadata.name, container.name]) if {
	some quota in data.kubernetes.resourcequotas[namespace]
	quota.spec.hard["requests.cpu"]
	some container in pod.spec.containers
	not container.resources.requests.cpu
}

warnings contains sprintf("%d replicas do not fit %s [quota-fit]", [replicas, quota.metadata.name]) if {
	some quota in data.kubernetes.resourcequotas[namespace]
	old := input.request.oldObject.spec
	others := units.parse(quota.status.used["requests.cpu"]) - (old.replicas * cpu_of(old.template.spec))
	replicas := max([fewest, deployment.spec.replicas])
	others + (replicas * cpu_of(pod.spec)) > units.parse(quota.spec.hard["requests.cpu"])
}
