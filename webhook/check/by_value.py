"""Which rules can judge an object that is known only in part."""

# A finding of these rests on the field where it is reported, and at most on the fields beside it.
# Any other rule, a new one too, says nothing of a patch, or of an object with a variable that it reads.
JUDGED_BY_VALUE = frozenset(
    (
        "balancer-bounds",
        "balancer-percent",
        "balancer-targets",
        "field-type",
        "int-or-percent",
        "job-parallelism",
        "manifest-typo",
        "owner-block-deletion",
        "owner-fields",
        "owner-kind",
        "owner-scope",
        "quantity-unit",
        "scale-target",
    )
)
# What these find holds for any number of pods.
IGNORE_COUNTS = frozenset(
    (
        "limit-range",
        "pdb-overlap",
        "pod-fit",
        "pod-reference",
        "scale-conflict",
        "scale-metrics",
        "scale-target",
    )
)
