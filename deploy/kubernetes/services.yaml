# For a mesh or a gateway, which balances each call. Without one, a connection stays with one
# replica until it reaches its maximum age.
apiVersion: v1
kind: Service
metadata:
  name: tensorwire
spec:
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
---
# For clients that balance by themselves: this name resolves to every ready replica.
apiVersion: v1
kind: Service
metadata:
  name: tensorwire-headless
spec:
  clusterIP: None
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
