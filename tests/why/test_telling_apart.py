"""The cause is found among what else a busy cluster says at the same time."""

from datetime import timedelta
from uuid import uuid4

from hack.cluster import identify, wait_until
from tests.versions import not_in_older
from tests.why.build import (
    CLASS,
    READY,
    SETTINGS,
    WITH_DATA,
    WITH_SETTINGS,
    ago,
    claim,
    service,
    waiting,
    workload,
)


def in_state(state, **more):
    return waiting("", phase="Running", state=state, **more)


def test_a_crash_loop_is_one_cause_at_any_moment_and_names_the_probe(team):
    team.create(workload(replicas=3))
    pods = sorted(team.pods(3), key=lambda pod: pod["metadata"]["name"])
    ended = {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": ago(50)}}
    past = {"lastState": ended, "restartCount": 5}
    team.report(pods[:1], in_state({"running": {"startedAt": ago(2)}}, **past))
    team.report(pods[1:2], in_state(ended, **past))
    team.report(pods[2:], waiting("CrashLoopBackOff", "back-off", "Running", **past))
    for container, age in (("main", 20), ("other", 10)):
        said = f"Container {container} failed liveness probe"
        team.warn(pods[2], "Killing", said, age, f"spec.containers{{{container}}}", type="Normal")
    (cause,) = team.causes("deployment/web")
    assert cause["count"] == 3
    assert cause["message"] == (
        'CrashLoopBackOff: container "main" exited with 0 (Completed); '
        "Container main failed liveness probe; back-off"
    )
    team.report(pods, in_state({"running": {"startedAt": ago(3600)}}, **past))
    assert [each["message"] for each in team.causes("deployment/web")] == ["not ready"]


def test_only_progress_makes_a_pods_warning_history(team):
    team.create(workload(replicas=1, imagePullSecrets=[{"name": "registry"}]))
    (pod,) = team.pods(1)

    def message():
        (cause,) = team.causes("deployment/web")
        return cause["message"]

    team.report([pod], waiting("ContainerCreating"))
    team.warn(pod, "FailedMount", 'secret "tls" not found', 60)
    team.warn(pod, "FailedAttachVolume", "in use elsewhere", 55)
    team.warn(pod, "SuccessfulAttachVolume", "attached", 50, type="Normal")
    team.warn(pod, "CostAdvice", "too dear", 45)
    assert message() == 'FailedMount: secret "tls" not found'
    team.warn(pod, "Pulling", "app:1", 30, type="Normal")
    team.warn(pod, "PolicyViolation", "no owner label", 25)
    team.warn(pod, "FailedToRetrieveImagePullSecret", "no secret registry", 20)
    assert team.causes("deployment/web") == []
    team.report([pod], waiting("ImagePullBackOff", "denied"))
    assert message() == "ImagePullBackOff: denied; no secret registry"
    team.warn(pod, "Pulling", "app:1", 10, type="Normal")
    assert message() == "ImagePullBackOff: denied"


def test_a_service_for_one_pod_does_not_answer_for_the_others(team):
    primary = service("primary")
    primary["spec"]["selector"] = {"statefulset.kubernetes.io/pod-name": "db-0"}
    team.create(workload("db", kind="StatefulSet", spec={"podManagementPolicy": "Parallel"}), primary)
    first, second = team.pods(2)
    team.report([first], READY)
    team.report([second], waiting("ImagePullBackOff"))
    assert team.causes("service/primary") == []
    team.report([first], waiting("CrashLoopBackOff", phase="Running"))
    assert [each["name"] for each in team.causes("service/primary")] == ["db-0"]


def test_a_claim_waits_for_a_volume_that_no_event_names(team):
    bound = claim("gp3")
    bound["spec"]["volumeName"] = "gone"
    team.create(bound, workload(volumes=WITH_DATA))
    team.pods(2)
    assert team.cause("deployment/web", 'PersistentVolume "gone"')["kind"] == "PersistentVolumeClaim"


def test_a_class_that_has_arrived_is_no_cause_and_its_provisioners_failure_is(team):
    late = CLASS | {"metadata": {"name": team.namespace}, "volumeBindingMode": "Immediate"}
    team.api.create(late).check()
    try:
        (stored,) = team.create(claim(team.namespace))
        controller = {"component": "persistentvolume-controller"}
        team.warn(stored, "ProvisioningFailed", "class not found", 60, source=controller)
        # Later than any warning of the real controller, whose cache may lack the class for a moment.
        team.warn(stored, "ExternalProvisioning", "waiting", -5, source=controller, type="Normal")
        assert [each["message"] for each in team.causes("pvc/data")] == ["ExternalProvisioning: waiting"]
        team.warn(stored, "ProvisioningFailed", "no disks left", 90, source={"component": "disks"})
        assert [each["message"] for each in team.causes("pvc/data")] == ["ProvisioningFailed: no disks left"]
    finally:
        team.api.delete(late).check()


@not_in_older("such a Job fails at once")
def test_a_job_past_its_deadline_has_failed_before_its_pods_are_gone(team):
    pod = workload(restartPolicy="Never", nodeName="worker")["spec"]["template"]
    (job,) = team.create(identify("batch/v1", "Job", "load") | {"spec": {"template": pod}})
    team.pods(1)
    team.api.patch(job, {"spec": {"activeDeadlineSeconds": 0}}).check()
    wait_until(lambda: "FailureTarget" in team.api.get(job).text, "the deadline")
    assert team.cause("job/load", "DeadlineExceeded")["kind"] == "Job"


def test_a_finding_that_stops_nothing_hides_no_failed_condition(team):
    quota = identify("v1", "ResourceQuota", "team") | {"spec": {"hard": {"count/replicasets.apps": "0"}}}
    (quota,) = team.create(quota)
    wait_until(lambda: team.api.get(quota).body["status"].get("used"), "the quota's status")
    env = [{"name": "A", "value": "$(B)"}, {"name": "B", "value": "b"}]
    (deployment,) = team.create(workload(main={"env": env}))
    wait_until(lambda: "ReplicaSetCreateError" in team.api.get(deployment).text, "the refusal")
    finding, condition = team.causes("deployment/web")
    assert finding["rule"] == "env-reference" and "exceeded quota" in condition["message"]


def test_what_holds_a_workload_or_a_service_back_is_named(team):
    balanced = service()
    balanced["spec"] |= {"type": "LoadBalancer", "clusterIP": ""}
    team.create(workload(spec={"paused": True}), workload("batch", 1, schedulerName="volcano"), balanced)
    assert team.cause("deployment/web", "is paused")
    assert team.cause("deployment/batch", 'by the scheduler "volcano"')
    assert team.answer("service/web")["tree"]["state"].endswith("no external address")


def test_every_failed_condition_is_told_and_a_gateways_listeners_too(team):
    group = "gateway.networking.k8s.io"

    def failed(name, reason, message):
        return {
            "type": name,
            "status": "False",
            "reason": reason,
            "message": message,
            "lastTransitionTime": ago(0),
        }

    status = {
        "conditions": [failed("Ready", "Pending", "not ready"), failed("Programmed", "NoAddress", "no pool")],
        "listeners": [
            {
                "name": "web",
                "attachedRoutes": 0,
                "supportedKinds": [],
                "conditions": [failed("ResolvedRefs", "Invalid", "no certificate")],
            }
        ],
    }
    controller = {"spec": {"controllerName": "example.com/edge"}}
    team.api.create(identify(f"{group}/v1", "GatewayClass", "edge") | controller).check()
    spec = {"gatewayClassName": "edge", "listeners": [{"name": "web", "port": 80, "protocol": "HTTP"}]}
    (gateway,) = team.create(identify(f"{group}/v1", "Gateway", "edge") | {"spec": spec})
    team.api.patch(gateway, {"status": status}, "status").check()
    assert [each["message"] for each in team.causes("gateway/edge")] == [
        'Pending: not ready; NoAddress: no pool; Invalid: listener "web": no certificate'
    ]


def test_a_cron_jobs_finding_accounts_for_its_jobs(team):
    refused = workload(restartPolicy="Never", serviceAccountName="nobody")
    unplaced = workload(restartPolicy="Never", main={"resources": {"requests": {"cpu": "100"}}})
    for name, source, rule in (("refused", refused, "pod-reference"), ("unplaced", unplaced, "pod-fit")):
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": source["spec"]["template"]}}}
        team.create(identify("batch/v1", "CronJob", name) | {"spec": spec})
        team.plane.kubectl("-n", team.namespace, "create", "job", name, f"--from=cronjob/{name}")
        said = "FailedCreate" if source is refused else "Unschedulable"
        wait_until(lambda name=name, said=said: said in team.why(f"cronjob/{name}").stdout, said)
        assert [each["rule"] for each in team.causes(f"cronjob/{name}")] == [rule]


def test_an_operators_object_uses_its_workload(team):
    (widget,) = team.create(identify("example.com/v1", "Widget", "db"))
    owner = {"apiVersion": "example.com/v1", "kind": "Widget", "name": "db", "controller": True}
    made = workload(replicas=0)
    made["metadata"]["ownerReferences"] = [owner | {"uid": widget["metadata"]["uid"]}]
    team.create(made, service())
    users = team.answer("deployment/web")["tree"]["usedBy"]
    assert sorted(each["kind"] for each in users) == ["Service", "Widget"]


def test_a_pod_has_time_to_start(team, monkeypatch):
    team.create(workload(kind="StatefulSet"), service())
    team.report(team.pods(1), waiting("ContainerCreating"))
    assert team.causes("service/web") == []
    assert "waits for pods to start" in team.why("service/web").stdout
    monkeypatch.setattr("webhook.why.pods._TIME_TO_START", timedelta())
    assert [each["message"] for each in team.causes("service/web")] == ["not started yet"]


def test_each_volume_that_still_fails_is_told(team):
    team.create(workload(replicas=1))
    (pod,) = team.pods(1)
    said = [
        'MountVolume.SetUp failed for volume "a" : configmap "settings" not found',
        'MountVolume.SetUp failed for volume "b" : secret "tls" not found',
    ]
    team.warn(pod, "FailedMount", 'MountVolume.SetUp failed for volume "c" : long ago', 3000)
    team.warn(pod, "FailedMount", 'MountVolume.SetUp failed for volume "b" : failed to sync cache', 90)
    team.warn(pod, "FailedMount", said[1], 60)
    team.warn(pod, "FailedMount", said[0], 30)
    team.warn(pod, "FailedMount", "Unable to attach or mount volumes: timed out")
    told = [f"FailedMount: {each}" for each in said]
    assert [each["message"] for each in team.causes("deployment/web")] == told
    team.create(SETTINGS)
    assert [each["message"] for each in team.causes("deployment/web")] == told[1:]


def behind_web(name, replicas, **more):
    made = workload(name, replicas, **more)
    made["spec"]["selector"] = {"matchLabels": {"track": name}}
    made["spec"]["template"]["metadata"]["labels"] = {"app": "web", "track": name}
    return made


def test_each_missing_secret_is_one_cause_whoever_lacks_it(team):
    team.create(behind_web("blue", 2), behind_web("green", 1), service())
    pods = team.pods(3)
    team.report(pods, waiting("CreateContainerConfigError", 'secret "db-1" not found'))
    assert [each["count"] for each in team.causes("service/web")] == [3]
    team.report(pods[:1], waiting("CreateContainerConfigError", 'secret "db-2" not found'))
    assert sorted(each["count"] for each in team.causes("service/web")) == [1, 2]


def test_a_name_with_secret_in_it_doubles_no_cause(team):
    team.create(workload("external-secrets", 1, securityContext={"runAsNonRoot": True, "runAsUser": 0}))
    said = 'runAsUser breaks non-root policy (pod: "external-secrets-0")'
    team.report(team.pods(1), waiting("CreateContainerConfigError", said))
    assert [each["rule"] for each in team.causes("deployment/external-secrets")] == ["container-start"]


def test_a_workload_scaled_to_nothing_matters_only_if_no_other_serves(team):
    team.create(behind_web("blue", 0, main=WITH_SETTINGS), service())
    assert [each["rule"] for each in team.causes("service/web")] == ["pod-reference"]
    team.create(behind_web("green", 1))
    team.report(team.pods(1), READY)
    assert team.causes("service/web") == []


def test_pods_whose_own_volumes_fail_alike_are_one_cause(team):
    team.create(workload(replicas=3))
    for pod in team.pods(3):
        team.warn(pod, "FailedAttachVolume", f'Attach failed for volume "pvc-{uuid4()}" : timed out')
    assert [each["count"] for each in team.causes("deployment/web")] == [3]


def test_a_daemon_sets_rollout_that_is_refused_behind_ready_pods(team):
    surge = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    (agent,) = team.create(workload(kind="DaemonSet", spec=surge, nodeName="worker"))
    team.report(team.pods(1), READY)
    (quota,) = team.create(identify("v1", "ResourceQuota", "team") | {"spec": {"hard": {"pods": "1"}}})
    wait_until(lambda: team.api.get(quota).body["status"].get("used"), "the quota's status")
    team.api.patch(agent, {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}).check()
    wait_until(lambda: "FailedCreate" in team.why("daemonset/web").stdout, "the refusal")
    assert team.cause("daemonset/web", "quota")["kind"] == "DaemonSet"
