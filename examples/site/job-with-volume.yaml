# This Job mounts a PersistentVolumeClaim, and lab.json does not say which claims exist.
apiVersion: batch/v1
kind: Job
metadata: { name: train, namespace: vision }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { nvidia.com/gpu.product: H100 }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: datasets } }
      containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: { nvidia.com/gpu: 2, memory: 64Gi }
