apiVersion: batch/v1
kind: Job
metadata:
  name: load
spec:
  completions: 3
  paralelism: 3  # an l is missing, so the field has no effect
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
