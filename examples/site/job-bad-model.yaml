# This Job can never start on the cluster in lab.json, because no node has its GPU model.
apiVersion: batch/v1
kind: Job
metadata: { name: train, namespace: vision }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { nvidia.com/gpu.product: H200 }
      containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: { nvidia.com/gpu: 2, memory: 64Gi }
