# This Job waits on the cluster in lab.json, because no node has 8 free GPUs.
apiVersion: batch/v1
kind: Job
metadata: { name: big, namespace: vision }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { nvidia.com/gpu.product: H100 }
      containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: { nvidia.com/gpu: 8, memory: 64Gi }
