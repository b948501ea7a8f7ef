{{- $namespace := .Release.Namespace }}
{{- $excluded := append (.Values.excludedNamespaces | default list) $namespace | uniq }}
{{- $matching := .Files.Get "generated/matching.yaml" | fromYaml }}
{{- $closed := eq .Values.failurePolicy "Fail" }}
{{- $validating := $closed | ternary (list "validate" "advise" "nodes") (list "validate" "advise") }}
{{- $annotations := .Values.webhookAnnotations | default dict | deepCopy }}
{{- if .Values.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print $namespace "/draftmark") }}
{{- end }}
{{- range $phase, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
# There is no caBundle here, so an upgrade keeps the one in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "draftmark.clusterMetadata" "draftmark" | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- range $hook := eq $phase "mutate" | ternary (list "mutate") $validating }}
  - name: {{ $hook }}.draftmark.{{ $namespace }}.svc
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: draftmark, namespace: {{ quote $namespace }}, port: 8443, path: /{{ $phase }}}
    {{- /* `advise` gets what is only warned of, and `nodes` what a new node may wait for: both stay open. */}}
    failurePolicy: {{ eq $hook $phase | ternary $.Values.failurePolicy "Ignore" }}
    timeoutSeconds: {{ int $.Values.timeoutSeconds }}
    sideEffects: None
    {{- if eq $phase "mutate" }}
    reinvocationPolicy: Never
    {{- end }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ toJson $excluded }}
    {{- $generated := get $matching $hook }}
    {{- $rules := ($.Values.namedResources).enabled | default false | ternary $generated.namedRules $generated.rules }}
    rules:
      {{- include "draftmark.rules" (list $ $rules) | fromJsonArray | toYaml | nindent 6 }}
    {{- /* A second condition leaves to `nodes` what a closed hook must not hold up. */}}
    {{- $conditions := $closed | ternary $generated.conditions (slice $generated.conditions 0 1) }}
    matchConditions:
      {{- include "draftmark.conditions" (list $ $conditions) | fromJsonArray | toYaml | nindent 6 }}
  {{- end }}
{{- end }}
