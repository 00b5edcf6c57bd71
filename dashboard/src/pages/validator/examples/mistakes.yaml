name: train
entrypoint: python3 train.py
searcher:
  name: single
  metric: loss
resources:
  resource_pool: POOL
  slots_per_trail: 2
environment:
  pod_spec:
    spec:
      containers:
        - name: determined-container
          resources:
            requests:
              memory: 16GB
