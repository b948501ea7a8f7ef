{{- if (.Values.networkPolicy).enabled }}
{{- if not .Values.networkPolicy.from }}
{{- fail "networkPolicy.from is empty, which would let everyone in; list the control plane's addresses" }}
{{- end }}
{{- if .Values.hostNetwork }}
{{- fail "networkPolicy does not hold for a pod on the host's network; use clientCA or the node's firewall" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "draftmark.metadata" (list . "draftmark") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "draftmark.selector" "webhook" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: {{ .Values.port | default 8443 | int }}}
      from:
        {{- toYaml .Values.networkPolicy.from | nindent 8 }}
{{- end }}
