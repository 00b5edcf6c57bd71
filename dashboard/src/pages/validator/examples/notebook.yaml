description: explore
idle_timeout: 2h
resources:
  slots: 0
