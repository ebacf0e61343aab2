apiVersion: module.example.com/v1
kind: Queue
metadata:
  name: orders
spec:
  partitions: {{ .Values.partitions }}
