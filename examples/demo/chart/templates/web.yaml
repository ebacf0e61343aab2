apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      # For the demo's simulated node. A real one ignores them.
      annotations:
        simulate/start: 5s
        simulate/stop: 8s
    spec:
      containers:
        - name: web
          image: nginx
