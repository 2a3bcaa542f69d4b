"""Several volunteers on one project: hand-outs, a shared server, conflicts and agreement."""
