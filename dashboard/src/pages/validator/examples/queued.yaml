apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: speech
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            limits:
              nvidia.com/gpu: 4
