# This Job starts now on the cluster in lab.json.
apiVersion: batch/v1
kind: Job
metadata: { name: train, namespace: llm }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { nvidia.com/gpu.product: H100 }
      containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: { nvidia.com/gpu: 2, memory: 64Gi }
