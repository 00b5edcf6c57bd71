# Prometheus rules for the metrics of `slotwise serve`. A cluster whose feed is behind has no counts, so only the
# first alerts can fire for it.
groups:
  - name: slotwise
    rules:
      - alert: SlotwiseFeedStale
        expr: slotwise_feed_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Slotwise has no current {{ $labels.kind }} of {{ $labels.manager }}."
      - alert: SlotwiseConfigRefused
        expr: slotwise_config_error == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The last edit of the pool config has an error, and is not in use.
      - alert: SlotwisePodsNeverStart
        expr: slotwise_pending_pods{cause="never"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} Pending pods of {{ $labels.manager }} will never start as they are."
      - alert: SlotwiseSlotsLost
        expr: |
          sum without (state) (slotwise_pool_slots{state=~"stranded|offline"})
            / sum without (state) (slotwise_pool_slots) > 0.25
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the slots of {{ $labels.pool }} are stranded or offline."
