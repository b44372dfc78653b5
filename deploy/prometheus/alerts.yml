groups:
  - name: compactd
    rules:
      - alert: CompactdNoWorker
        expr: absent(compactd_backlog)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No worker is both running and connected to NATS.}
      - alert: CompactdLiveJobsWait
        expr: histogram_quantile(0.99, sum by (le, stage) (rate(compactd_queue_wait_seconds_bucket{lane="live"}[5m]))) > 5
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Agents wait over 5 s for the {{ $labels.stage }} stage. Add workers or LLM slots."}
      - alert: CompactdLiveBacklog
        expr: max by (stage) (compactd_backlog{lane="live"}) > 1000
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Live jobs pile up before the {{ $labels.stage }} stage."}
      - alert: CompactdLLMFailing
        expr: sum(rate(compactd_llm_errors_total[10m])) / sum(rate(compactd_llm_calls_total[10m])) > 0.5
        for: 10m
        labels: {severity: page}
        annotations: {summary: Most requests to the summarizer fail. The reason label says why.}
      - alert: CompactdJobsDoNotFit
        expr: sum(rate(compactd_jobs_total{lane="live",status=~"failed|over_threshold"}[15m])) / sum(rate(compactd_jobs_total{lane="live"}[15m])) > 0.05
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: Over 5% of live jobs fail or stay above their threshold. Search traces by compactd.reason.}
      - alert: CompactdDeadLetters
        expr: sum(increase(compactd_dead_letters_total[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: An event was dead-lettered. Run publisher dead.}
      - alert: CompactdLiveJobUnanswered
        expr: max by (stage) (compactd_oldest_job_age_seconds{lane="live"}) > 600
        for: 2m
        labels: {severity: page}
        annotations: {summary: "A live job has been in the {{ $labels.stage }} stage for ten minutes. Run publisher status."}
      - alert: CompactdStorageFilling
        expr: max by (stream) (compactd_storage_used_bytes) / max by (stream) (compactd_storage_limit_bytes) > 0.8
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.stream }} is over 80% full. Raise --max-storage-mib, shorten a TTL or add workers. Batch jobs are paused while COMPACT_RESULT is this full."}
      - alert: CompactdWritesFailing
        expr: sum(compactd_jobs_retrying) > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: Workers cannot store what they have finished. Their logs say why.}
