{{/* What the webhook would refuse in a config, and values.schema.json cannot say. */}}

{{/* The ids that an id or a shell-style pattern names, as JSON. Takes (list MODES PATH PATTERN). */}}
{{- define "draftmark.ruleIds" -}}
{{- $regex := last . | regexQuoteMeta | replace "\\*" ".*" | replace "\\?" "." | replace "\\[!" "[^" | replace "\\[" "[" | replace "\\]" "]" }}
{{- $ids := list }}
{{- range keys (first .) | sortAlpha }}
{{- if regexMatch (print "^" $regex "$") . }}
{{- $ids = append $ids . }}
{{- end }}
{{- end }}
{{- if not (or $ids (hasPrefix "policy:" (last .))) }}
{{- fail (printf "%s: unknown rule %q; `draftmark rules` lists them" (index . 1) (last .)) }}
{{- end }}
{{- toJson $ids }}
{{- end }}

{{/* Takes (list MODES PATH RULES). */}}
{{- define "draftmark.checkRules" -}}
{{- $modes := first . }}
{{- $path := index . 1 }}
{{- $rules := last . | default dict }}
{{- $earlier := list }}
{{- range $key, $written := $rules }}
{{- $ids := include "draftmark.ruleIds" (list $modes $path $key) | fromJsonArray }}
{{- /* YAML reads an unquoted off as false. */}}
{{- $mode := eq (toJson $written) "false" | ternary "off" $written }}
{{- $allowed := get $modes $key | default (list "off" "warn" "deny" "fix") }}
{{- if hasPrefix "policy:" $key }}
{{- $allowed = without $allowed "fix" }}
{{- end }}
{{- if not (has $mode $allowed) }}
{{- fail (printf "%s.%s: unknown mode %s; use one of %s" $path $key (toJson $mode) (join ", " $allowed)) }}
{{- end }}
{{- if not (hasKey $modes $key) }}
{{- $set := list }}
{{- range $ids }}
{{- if and (has $mode (get $modes .)) (not (hasKey $rules .)) }}
{{- $set = append $set . }}
{{- end }}
{{- end }}
{{- /* The order in which they were written is lost. A narrower pattern after a wider one can mean only one thing. */}}
{{- range $other := $earlier }}
{{- $isNarrower := and (lt (len $ids) (len $other.ids)) (eq (concat $ids $other.ids | uniq | len) (len $other.ids)) }}
{{- range $set }}
{{- if and (has . $other.set) (ne $mode $other.mode) (not $isNarrower) }}
{{- fail (printf "%s: %q and %q both set %s, and Helm loses their order; name that rule by its id" $path $other.key $key .) }}
{{- end }}
{{- end }}
{{- end }}
{{- $earlier = append $earlier (dict "key" $key "mode" $mode "ids" $ids "set" $set) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list PATH NAMES). */}}
{{- define "draftmark.checkDistinct" -}}
{{- $seen := dict }}
{{- range $name := last . }}
{{- if hasKey $seen $name }}
{{- fail (printf "%s: %s is there twice; keep one" (first $) $name) }}
{{- end }}
{{- $_ := set $seen $name true }}
{{- end }}
{{- end }}

{{/* The checked config, as YAML. */}}
{{- define "draftmark.config" -}}
{{- $config := .Values.config | default dict | deepCopy }}
{{- $modes := .Files.Get "generated/modes.yaml" | fromYaml }}
{{- $reserved := .Files.Get "generated/reserved.yaml" | fromYaml }}
{{- /* Null takes back what an earlier values file set. */}}
{{- range $key, $mode := $config.rules }}
{{- if kindIs "invalid" $mode }}
{{- $_ := unset $config.rules $key }}
{{- end }}
{{- end }}
{{- include "draftmark.checkRules" (list $modes "config.rules" $config.rules) }}
{{- range $index, $override := $config.overrides }}
{{- $path := printf "config.overrides[%d]" $index }}
{{- if not (or (hasKey $override "namespaces") $override.namespaceLabels) }}
{{- fail (print $path ": it matches every namespace; give namespaces or namespaceLabels") }}
{{- end }}
{{- include "draftmark.checkRules" (list $modes (print $path ".rules") $override.rules) }}
{{- end }}
{{- range $index, $exception := $config.exceptions }}
{{- $path := printf "config.exceptions[%d]" $index }}
{{- $_ := include "draftmark.ruleIds" (list $modes (print $path ".rule") $exception.rule) }}
{{- with $exception.kind }}
{{- if and (has (upper .) $reserved.lookalikes) (not (has . $reserved.knownNames)) }}
{{- fail (printf "%s.kind: %q is not a kind; write one as in a manifest, such as PodDisruptionBudget" $path .) }}
{{- end }}
{{- end }}
{{- with $exception.until }}
{{- /* Some tools turn an unquoted date into a time on its way here. */}}
{{- $day := trunc 10 . }}
{{- if ne (toDate "2006-01-02" $day | date "2006-01-02") $day }}
{{- fail (printf "%s.until: %q is not a date; write one such as 2027-03-31" $path $day) }}
{{- end }}
{{- $_ := set $exception "until" $day }}
{{- end }}
{{- end }}
{{- range $index, $declared := $config.workloads }}
{{- include "draftmark.checkDeclared" (list $ (printf "config.workloads[%d]" $index) $declared) }}
{{- end }}
{{- range $index, $reference := $config.references }}
{{- if has (splitList "/" $reference.apiVersion | first) $reserved.groups }}
{{- fail (printf "config.references[%d]: %s is Kubernetes' own; only custom kinds can be declared" $index $reference.apiVersion) }}
{{- end }}
{{- if and (eq $reference.to.apiVersion "v1") (not (has $reference.to.kind $reserved.coreKinds)) }}
{{- fail (printf "config.references[%d].to: v1 has no kind %s; use one of %s" $index $reference.to.kind (join ", " $reserved.coreKinds)) }}
{{- end }}
{{- end }}
{{- $kinds := list }}
{{- range include "draftmark.declared" . | fromJsonArray }}
{{- $kinds = append $kinds (print .kind " of " .group) }}
{{- end }}
{{- include "draftmark.checkDistinct" (list "config.workloads" $kinds) }}
{{- $shapes := list }}
{{- range $index, $node := ($config.capacity).nodes }}
{{- $shapes = append $shapes ($node.name | default (print "node-" (add1 $index)) | toString) }}
{{- end }}
{{- include "draftmark.checkDistinct" (list "config.capacity.nodes" $shapes) }}
{{- toYaml $config }}
{{- end }}
