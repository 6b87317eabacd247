# Every pod reads these, and the Secret of the same name, which is also the place for Kafka's login.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nexturl
data:
  NEXTURL_BROKERS: kafka:9092
  NEXTURL_MODEL: /var/lib/nexturl/models
  NEXTURL_METRICS_HOST: 0.0.0.0
  # The warmer is a dry run until it has both of these.
  NEXTURL_CACHE: ""
  NEXTURL_ALLOW_HOST: ""
