apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 120
      containers:
      - name: worker
        resources:
          requests: {cpu: 500m}
          limits: {cpu: 1}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  annotations:
    mrsim/counts: ready_tasks
spec:
  scaleTargetRef:
    name: worker
  idleReplicaCount: 0
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
  - type: aws-sqs-queue
    useCachedMetrics: true
    metadata: {queueLength: "2"}
  - type: cpu
    metricType: Utilization
    metadata: {value: "120"}
  - type: cron
    metadata: {timezone: UTC, start: 30 0 * * *, end: 0 1 * * *, desiredReplicas: "6"}
