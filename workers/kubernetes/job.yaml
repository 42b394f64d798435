# Fans tasks out, one a pod. docs/workers.md has the commands that make what this names.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tiller-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tiller
spec:
  completionMode: Indexed
  completions: 3 # the number of tasks
  parallelism: 3
  # A pod that runs out of steps fails, and the next goes on from its bundle.
  backoffLimitPerIndex: 4
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Bad input, or it needs a person: another try would end the same way.
      - action: FailIndex
        onExitCodes:
          operator: In
          values: [2, 3]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: tiller # Tiller's Dockerfile, with your project's tools added
          command: [tini, --, sh, /worker/worker.sh]
          args: [--model, $(MODEL), --max-steps, "50"]
          envFrom:
            - secretRef:
                name: tiller # REPOSITORY, MODEL and the provider's key
          env:
            - { name: TASKS, value: /tasks }
            - { name: RESULTS, value: /results }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: worker, mountPath: /worker }
            - { name: tasks, mountPath: /tasks }
            - { name: results, mountPath: /results }
      volumes:
        - { name: worker, configMap: { name: tiller-worker } }
        - { name: tasks, configMap: { name: tiller-tasks } }
        - { name: results, persistentVolumeClaim: { claimName: tiller-results } }
