name: train
entrypoint: python3 train.py
searcher:
  name: single
  metric: loss
resources:
  resource_pool: POOL
  slots_per_trial: 2
