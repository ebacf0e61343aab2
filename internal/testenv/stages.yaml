# How the simulated node treats a pod, by its annotations:
#
#   simulate/state   run (the default; a pod that is not restarted completes),
#                    fail, or the reason that its containers wait for:
#                    ContainerCreating, CrashLoopBackOff, ImagePullBackOff, ...
#   simulate/start   how long it takes to reach that state, such as 3s
#   simulate/stop    how long it takes to stop, or "never"
#   simulate/log     its log
#
# status.message remembers the state reached, so a new annotation takes effect.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-state
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
      - key: '(.metadata.annotations["simulate/state"] // "run") == .status.message | tostring'
        operator: In
        values: ["false"]
  delay:
    durationMilliseconds: 0
    durationFrom:
      expressionFrom: '.metadata.annotations["simulate/start"]'
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $state := or (index (or .metadata.annotations dict) "simulate/state") "run" }}
      {{ $ready := and (eq $state "run") (eq .spec.restartPolicy "Always") }}
      {{ $crashing := eq $state "CrashLoopBackOff" }}
      message: {{ $state }}
      startTime: {{ $now }}
      hostIP: 127.0.0.1
      podIP: 127.0.0.1
      phase: {{ if or $ready $crashing }}Running{{ else if eq $state "run" }}Succeeded{{ else if eq $state "fail" }}Failed{{ else }}Pending{{ end }}
      conditions:
      - {type: Ready, status: "{{ if $ready }}True{{ else }}False{{ end }}", lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: {{ $ready }}
        restartCount: {{ if $crashing }}3{{ else }}0{{ end }}
        {{ if $crashing }}
        lastState: {terminated: {exitCode: 1, reason: Error}}
        {{ end }}
        {{ if $ready }}
        state: {running: {startedAt: {{ $now }} }}
        {{ else if eq $state "run" }}
        state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ $now }} }}
        {{ else if eq $state "fail" }}
        state: {terminated: {exitCode: 1, reason: Error, finishedAt: {{ $now }} }}
        {{ else }}
        state: {waiting: {reason: {{ $state }} }}
        {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-stop
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: '.metadata.annotations["simulate/stop"]', operator: NotIn, values: [never]}
  delay:
    durationMilliseconds: 0
    durationFrom:
      expressionFrom: '.metadata.annotations["simulate/stop"]'
  next:
    delete: true
---
# kwok installs node stages of its own unless it is given one.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-unchanged
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchLabels: {matches: nothing}
  next: {}
