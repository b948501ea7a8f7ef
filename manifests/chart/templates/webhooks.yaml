{{- $namespace := .Release.Namespace }}
{{- $excluded := append (.Values.excludedNamespaces | default list) $namespace | uniq }}
{{- $matching := .Files.Get "generated/matching.yaml" | fromYaml }}
{{- range $phase, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
# There is no caBundle here, so an upgrade keeps the one in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "draftmark.clusterMetadata" "draftmark" | nindent 2 }}
  {{- if $.Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $namespace }}/draftmark
  {{- end }}
webhooks:
  {{- range $hook := eq $phase "mutate" | ternary (list "mutate") (list "validate" "advise") }}
  - name: {{ $hook }}.draftmark.{{ $namespace }}.svc
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: draftmark, namespace: {{ quote $namespace }}, port: 8443, path: /{{ $phase }}}
    {{- /* `advise` gets the writes that are only ever warned of, so it always fails open. */}}
    failurePolicy: {{ eq $hook "advise" | ternary "Ignore" $.Values.failurePolicy }}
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
    {{- get $matching $hook | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
