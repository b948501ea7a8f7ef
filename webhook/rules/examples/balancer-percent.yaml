apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata:
  name: web
spec:
  replicas: 10
  selector:
    matchLabels:
      app: web
  targets:
    - name: east
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-east
    - name: west
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-west
  policy:
    policyName: proportional
    proportions:
      targetProportions:
        east: "70%"  # weights are integers
        west: "30%"
--- # good
apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata:
  name: web
spec:
  replicas: 10
  selector:
    matchLabels:
      app: web
  targets:
    - name: east
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-east
    - name: west
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-west
  policy:
    policyName: proportional
    proportions:
      targetProportions:
        east: 70
        west: 30
