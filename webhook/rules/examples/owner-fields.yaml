apiVersion: v1
kind: ConfigMap
metadata:
  name: report
  ownerReferences:
    - apiVersion: batch/v1
      kind: CronJob
      name: nightly
      uid: ""  # the template left it empty
--- # good
apiVersion: v1
kind: ConfigMap
metadata:
  name: report
  ownerReferences:
    - apiVersion: batch/v1
      kind: CronJob
      name: nightly
      uid: 5d1c7e0a-3b52-4c8f-9a61-0e7f2b4d6c93
