apiVersion: v1
kind: Namespace
metadata:
  name: greeter
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
  namespace: greeter
data:
  text: hello
  cluster: ${CLUSTER}
