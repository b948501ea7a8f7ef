apiVersion: batch/v1
kind: Job
metadata:
  name: report
  ownerReferences:
    - apiVersion: batch/v1
      kind: CronJob
      name: nightly
      uid: 5d1c7e0a-3b52-4c8f-9a61-0e7f2b4d6c93
      controller: false  # owned, but managed by no one
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
--- # good
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  ownerReferences:
    - apiVersion: batch/v1
      kind: CronJob
      name: nightly
      uid: 5d1c7e0a-3b52-4c8f-9a61-0e7f2b4d6c93
      controller: true
      blockOwnerDeletion: true
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
