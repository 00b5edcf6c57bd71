apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        pool: h100
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists }
        - { key: reserved, value: training }
      containers:
        - name: main
          image: trainer
          resources:
            limits:
              nvidia.com/gpu: 8
