# Prometheus rules, for a job named tensorwire.
groups:
  - name: tensorwire
    rules:
      - alert: TensorwireDown
        expr: up{job="tensorwire"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer on its admin port"
      - alert: TensorwireInternalErrors
        expr: sum by (job, instance) (increase(tensorwire_calls_total{code="INTERNAL"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.instance }} end with INTERNAL; its log has the reason"
      - alert: TensorwireOverloaded
        expr: >
          sum by (job) (rate(tensorwire_refusals_total{reason=~"OVERLOADED|TOO_MANY_CONNECTIONS"}[5m]))
          / sum by (job) (rate(tensorwire_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are refused; add replicas or memory"
      - alert: TensorwireBadRows
        expr: >
          sum by (job) (rate(tensorwire_rows_total{outcome="failed"}[5m]))
          / sum by (job) (rate(tensorwire_rows_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of rows fail; their callers have the causes"
      - alert: TensorwireMappingsStale
        expr: tensorwire_mappings_stale == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses its changed mappings, and would not start with them"
      - alert: TensorwireMappingsDiffer
        expr: count by (job, name) (count by (job, name, digest) (tensorwire_mapping)) > 1
        # A ConfigMap takes a minute or two to reach all nodes.
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Replicas apply different versions of the mapping {{ $labels.name }}"
