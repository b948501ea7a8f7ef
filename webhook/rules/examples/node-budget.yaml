apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 1200  # 300 nodes with 4 cores each, where the budget is 50
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
        - name: main
          image: storefront:1
          resources:
            requests:
              cpu: 1
--- # good
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 120
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
        - name: main
          image: storefront:1
          resources:
            requests:
              cpu: 1
