# Copied into the Dagster instance's folder when that is new.
telemetry:
  enabled: false
nux:
  enabled: false

# Stages that run a model are in the `gpu` pool, so only one holds the device at a time.
concurrency:
  pools:
    granularity: op
    default_limit: 1
  # A waiting run holds its memory, and an inbox can start many.
  runs:
    max_concurrent_runs: 2
run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60

# Capturing stderr would take the terminal from the progress bars. Stages log their progress.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
