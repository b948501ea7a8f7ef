apiVersion: batch/v1
kind: Job
metadata:
  name: load
spec:
  completions: 3
  parallelism: 10  # at most 3 pods can ever run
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
  name: load
spec:
  completions: 3
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: app:1
