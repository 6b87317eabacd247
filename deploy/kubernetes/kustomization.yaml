# Set the image below and the brokers in settings.yaml. Then:
#   kubectl create secret generic nexturl --from-literal=NEXTURL_PSEUDONYM_KEY="$(openssl rand -hex 32)"
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [settings.yaml, models.yaml, worker.yaml, refresh.yaml, warmer.yaml, retrain.yaml]
images:
  - {name: nexturl, newName: registry.example.com/nexturl, newTag: cpu}
