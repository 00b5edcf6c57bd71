apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            limits: { cpu: "8", nvidia.com/gpu: 7 }
