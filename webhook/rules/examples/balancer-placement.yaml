apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata:
  name: web
spec:
  replicas: 12  # the maximums add up to 10
  selector:
    matchLabels:
      app: web
  targets:
    - name: east
      maxReplicas: 7
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-east
    - name: west
      minReplicas: 1
      maxReplicas: 3
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-west
  policy:
    policyName: priority
    priorities:
      targetOrder:
        - east
        - west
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
      maxReplicas: 7
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-east
    - name: west
      minReplicas: 1
      maxReplicas: 3
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web-west
  policy:
    policyName: priority
    priorities:
      targetOrder:
        - east
        - west
