apiVersion: batch/v1
kind: CronJob
metadata:
  name: nexturl-retrain
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 14400
      template:
        metadata:
          labels: {app: nexturl-retrain}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false # their variables would start with NEXTURL_
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: retrain
              image: nexturl:cpu
              args: [retrain]
              envFrom: [{configMapRef: {name: nexturl}}, {secretRef: {name: nexturl}}]
              resources:
                requests: {cpu: 2, memory: 3Gi}
                limits: {memory: 6Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: models, mountPath: /var/lib/nexturl/models}
                - {name: cache, mountPath: /var/lib/nexturl/cache}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: models, persistentVolumeClaim: {claimName: nexturl-models}}
            - {name: cache, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
