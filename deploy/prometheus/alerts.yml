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
  # These stay silent where no gateway runs.
  - name: compactd-gateway
    rules:
      - alert: CompactdGatewayGone
        expr: absent(compactd_gateway_connected) and on () count(last_over_time(compactd_gateway_connected[1d]))
        for: 2m
        labels: {severity: page}
        annotations: {summary: "A gateway ran in the last day, and none does now. Its agents cannot reach their provider."}
      - alert: CompactdGatewayDisconnected
        expr: compactd_gateway_connected == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} has no connection to NATS. It serves, but gets no summaries and shares no prefixes."}
      - alert: CompactdGatewayStandsIn
        expr: sum(rate(compactd_gateway_compactions_total{by="gateway",mode="on"}[30m])) / sum(rate(compactd_gateway_compactions_total{mode="on"}[30m])) > 0.5
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Gateways make most cuts themselves, with no summary. The workers are late or away."}
      - alert: CompactdGatewayCutsRefused
        expr: sum by (tenant, model) (increase(compactd_gateway_refusals_total{rewritten="true"}[15m])) > 5
        labels: {severity: page}
        annotations: {summary: "Providers refuse compacted prompts of {{ $labels.tenant }} for {{ $labels.model }}. The cause label says why; a policy's share can leave new sessions out."}
      - alert: CompactdGatewayOverflows
        expr: sum(increase(compactd_gateway_overflows_total[30m])) > 10
        labels: {severity: ticket}
        annotations: {summary: Providers keep refusing prompts as too long. Lower --threshold or --max-upstream-mib.}
      - alert: CompactdGatewayReloadLoops
        expr: sum(increase(compactd_gateway_reload_loops_total[30m])) > 10
        labels: {severity: ticket}
        annotations: {summary: An agent keeps loading the same skill or file. The gateway's log names the session and the tool.}
