apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata:
  name: warm-cache
spec:
  failurePolicy:
    type: Failfast  # a typo acts as Continue
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
--- # good
apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata:
  name: warm-cache
spec:
  failurePolicy:
    type: FailFast
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
