apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata:
  name: warm-cache
spec:
  completionPolicy:
    activeDeadlineSeconds: 600  # long past, and the job has not finished
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: app:1}
status:
  startTime: "2025-01-01T00:00:00Z"
--- # good
apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata:
  name: warm-cache
spec:
  completionPolicy:
    activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: app:1}
status:
  startTime: "2025-01-01T00:00:00Z"
  conditions:
    - {type: Complete, status: "True"}
