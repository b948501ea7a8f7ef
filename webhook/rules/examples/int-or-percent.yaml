apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata:
  name: warm-cache
spec:
  parallelism: "12.5%"  # read as 0, so no pod ever starts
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
  parallelism: "13%"
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
