# The retrain job writes models here, and the workers and the refresh job read them.
# Name a storage class that several nodes can mount at once, if the default cannot.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nexturl-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 2Gi}
